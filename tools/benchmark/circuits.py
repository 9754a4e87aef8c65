"""Finds two known circuits of GPT-2 on synthetic prompts, and times that against a plain pass over them.

    circuits.py FOLDER [--prompts 200]

It leaves the tables of prompts, `years.csv` and `names.csv`, in the folder.
"""

import argparse
import csv
import json
import random
import subprocess
import time
from collections.abc import Iterator
from pathlib import Path
from typing import Any

MODEL = "openai-community/gpt2"
NOUNS = """abduction accord affair agreement assault attempt campaign conflict construction contract crisis decline
dispute dynasty effort expansion expedition famine feud fight friendship investigation journey marriage occupation
plague project raids rebellion reign relationship rivalry rule siege slump strike study trial truce war work"""
NAMES = """Mary John Tom James Dan Martin Amy Joseph Jim Peter Paul Bob Alice Sarah Kate Mark David Anna Laura
Michael Susan Steve Rachel Kevin Emily Brian Lisa Eric"""
TEMPLATES = (
    "When {} and {} went to the {place}, {} gave a {thing} to",
    "Then, {} and {} had a long day at the {place}. {} gave a {thing} to",
    "After {} and {} left the {place}, {} handed a {thing} to",
    "While {} and {} were working at the {place}, {} passed the {thing} to",
)
# Wang et al. 2022, figure 2.
KNOWN_HEADS = {
    "name movers": "9.9 9.6 10.0",
    "negative name movers": "10.7 11.10",
    "subject inhibition": "7.3 7.9 8.6 8.10",
    "induction": "5.5 5.8 5.9 6.9",
    "duplicate token": "0.1 0.10 3.0",
    "previous token": "2.2 4.11",
    "backup name movers": "9.0 9.7 10.1 10.2 10.6 10.10 11.2 11.9",
}


def run(heed: Path, *words: str | Path, text: str = "") -> tuple[list[Any], float]:
    start = time.perf_counter()
    command: list[str | Path] = [heed, *words, "--model", MODEL, "--format=json"]
    output = subprocess.run(command, input=text, check=True, stdout=subprocess.PIPE, text=True).stdout
    return [json.loads(line) for line in output.splitlines()], time.perf_counter() - start


def greater_than(heed: Path, draw: random.Random) -> Iterator[list[str]]:
    """Hanna et al. 2023. A year must be two tokens, its century and the rest."""
    years = [f"{century}{year:02}" for century in range(11, 18) for year in range(1, 99)]
    scored, _ = run(heed, "score", "--tokens", text="".join(f"year {year}\n" for year in years))
    usable = [year for year, line in zip(years, scored, strict=True) if line["each"][-1]["text"] == year[2:]]
    usable = [year for year in usable if year[2:] != "01" and year[:2] + "01" in usable]
    while True:
        noun, year = draw.choice(NOUNS.split()), draw.choice(usable)
        text, against = (
            f"The {noun} lasted from the year {year[:2]}{end} to the year {year[:2]}" for end in (year[2:], "01")
        )
        endings = [f"{end:02}" for end in range(100)]
        yield [text, against, "|".join(endings[int(year[2:]) + 1 :]), "|".join(endings[: int(year[2:]) + 1])]


def indirect_objects(draw: random.Random) -> Iterator[list[str]]:
    """The corrupted prompt has the other name as its subject."""
    while True:
        receiver, giver = draw.sample(NAMES.split(), 2)
        template, both = draw.choice(TEMPLATES), draw.sample([receiver, giver], 2)
        words = {
            "place": draw.choice(["store", "garden", "office", "school"]),
            "thing": draw.choice(["drink", "ring", "book"]),
        }
        yield [template.format(*both, giver, **words), template.format(*both, receiver, **words), receiver, giver]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--prompts", type=int, default=200)
    parser.add_argument("--heed", type=Path, default=Path(__file__).parents[2] / "build/tools/heed/heed")
    arguments = parser.parse_args()
    heed, draw = arguments.heed, random.Random(1)
    arguments.folder.mkdir(parents=True, exist_ok=True)
    for name, made in {"years": greater_than(heed, draw), "names": indirect_objects(draw)}.items():
        rows, table = [next(made) for _ in range(arguments.prompts)], arguments.folder / f"{name}.csv"
        with table.open("w", newline="") as file:
            csv.writer(file).writerows([["text", "against", "answer", "versus"], *rows])
        plain, loading = (
            run(heed, "predict", text="".join(row[0] + "\n" for row in some))[1] for some in (rows, rows[:1])
        )
        (found,), seconds = run(heed, "circuit", "--prompts", table)
        print(
            f"{name}: full {found['full']:.3f}, corrupted {found['corrupted']:.3f}, {len(found['edges'])} edges "
            f"{found['circuit']:.3f}; {seconds:.1f} s, which is {seconds / plain:.1f} plain passes, "
            f"or {(seconds - loading) / (plain - loading):.1f} without loading"
        )
    heads = {f"{head['layer']}.{head['head']}" for head in found["heads"]}
    for role, known in KNOWN_HEADS.items():
        print(f"  {role}: found {sorted(heads & set(known.split()))}, missed {sorted(set(known.split()) - heads)}")


if __name__ == "__main__":
    main()
