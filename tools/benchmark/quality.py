"""Trains a translator with the defaults for each budget of minutes, and prints and plots its BLEU.

    quality.py FOLDER --minutes 1 3 10 10 10 60 --work runs --plot quality.svg

FOLDER has train, val and test as NAME.en and NAME.de. A budget that is repeated gets the next seed.
A run that --work already holds is scored again, not trained again. The plot needs matplotlib.
"""

import argparse
import json
from dataclasses import dataclass
from pathlib import Path
from statistics import mean

from measure import print_header, print_row, run


@dataclass
class Result:
    minutes: float
    validation: float
    test: float


def train_and_score(arguments: argparse.Namespace, minutes: float, seed: int) -> Result:
    heed, data, out = arguments.build / "tools/heed/heed", arguments.data, arguments.work / f"{minutes:g}-{seed}"
    files = ("--source", data / "train.en", "--target", data / "train.de")
    validation = ("--valid-source", data / "val.en", "--valid-target", data / "val.de")
    run(heed, "train", *files, *validation, f"--minutes={minutes}", f"--seed={seed}", "--out", out, "--resume")

    def bleu(name: str) -> float:
        sides = ("--source", data / f"{name}.en", "--reference", data / f"{name}.de")
        scores = run(heed, "eval", "--model", out, *sides, "--tokenize", arguments.tokenize, "--format=json")
        return float(json.loads(scores.output)["bleu"])

    result = Result(minutes, bleu("val"), bleu("test"))
    epochs = json.loads((out / "log.jsonl").read_text().splitlines()[-1])["epoch"]
    print_row(f"{minutes:g}", seed, f"{epochs:.0f}", f"{result.validation:.1f}", f"{result.test:.1f}")
    return result


def plot(results: list[Result], published: float | None, title: str, file: Path) -> None:
    import matplotlib.pyplot as plt

    plt.rcParams.update({"svg.fonttype": "none", "svg.hashsalt": "heed", "font.family": "sans-serif"})
    figure, axes = plt.subplots(figsize=(6, 2.8), layout="constrained")
    budgets = sorted({result.minutes for result in results})
    means = [mean(result.test for result in results if result.minutes == budget) for budget in budgets]
    axes.plot(budgets, means, color="C0", label="heed, mean")
    axes.scatter(
        [result.minutes for result in results], [result.test for result in results], s=14, color="C0", label="one run"
    )
    for budget, score in zip(budgets, means, strict=True):
        axes.annotate(f"{score:.1f}", (budget, score), xytext=(4, -14), textcoords="offset points")
    if published:
        axes.axhline(published, color="grey", linestyle="--", linewidth=1, label=f"published: {published}")
    axes.set(xscale="log", xlabel="Minutes of training", ylabel="BLEU on the test set", title=title)
    axes.legend(loc="lower right", frameon=False)
    axes.set_xticks(budgets, [f"{budget:g}" for budget in budgets])
    axes.minorticks_off()
    axes.margins(0.08, 0.15)
    axes.spines[["top", "right"]].set_visible(False)
    figure.savefig(file, metadata={"Date": None})


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("data", type=Path)
    parser.add_argument("--minutes", type=float, nargs="+", required=True)
    parser.add_argument("--work", type=Path, required=True, help="a folder for the models")
    parser.add_argument("--tokenize", default="none", help="as for heed eval")
    parser.add_argument("--plot", type=Path)
    parser.add_argument("--title", default="Multi30k English to German, lower-cased and tokenized")
    parser.add_argument("--published", type=float, help="a score to draw as a line")
    parser.add_argument("--build", type=Path, default=Path("build"), help="heed's build folder")
    arguments = parser.parse_args()
    print_header("Minutes", "Seed", "Epochs", "Validation", "Test")
    budgets = arguments.minutes
    results = [train_and_score(arguments, each, budgets[: i + 1].count(each)) for i, each in enumerate(budgets)]
    if arguments.plot:
        plot(results, arguments.published, arguments.title, arguments.plot)


if __name__ == "__main__":
    main()
