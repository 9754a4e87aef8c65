"""Translates one file with the same weights in heed, CTranslate2 and transformers, and prints their speeds.

    translation.py en-de val.en val.de
    translation.py google-t5/t5-small val.en val.de --prefix "translate English to German: "

A heed model must be exportable. Needs ctranslate2, transformers, torch, sentencepiece and sacrebleu.
"""

import argparse
import json
import statistics
import sys
import tempfile
from pathlib import Path
from typing import Any

from measure import KEEP_FREED_MEMORY, print_header, print_row, read_lines, run

Job = dict[str, Any]
PEER = Path(__file__).with_name("peer_translation.py")
CTRANSLATE2: list[object] = [sys.executable, PEER, "ctranslate2"]


class Benchmark:
    def __init__(self, arguments: argparse.Namespace, folder: Path) -> None:
        self.arguments, self.folder = arguments, folder
        self.tool = arguments.build / "tools/heed/heed"
        self.layouts: dict[tuple[int, str], Job] = {}
        exported = arguments.model
        config = Path(arguments.model, "config.json")
        if config.exists() and "format_version" in json.loads(config.read_text()):
            exported = str(folder / "exported")
            run(self.tool, "export", "--model", arguments.model, "--format=huggingface", "--output", exported)
        (folder / "reference").write_text("\n".join(read_lines(arguments.reference)[: arguments.lines]) + "\n")
        self.job = {
            "model": arguments.model,
            "exported": exported,
            "converted": str(folder / "converted"),
            "sources": [arguments.prefix + line for line in read_lines(arguments.source)[: arguments.lines]],
            "threads": arguments.threads,
            "singles": arguments.singles,
            "max_length": 80,
        }
        self.job |= self.launch([sys.executable, PEER, "prepare"], {})

    def launch(self, command: list[object], settings: Job, environment: dict[str, str] | None = None) -> Job:
        (self.folder / "job.json").write_text(json.dumps(self.job | settings))
        done = run(*command, self.folder / "job.json", environment=environment)
        return json.loads(done.output) | {"megabytes": done.megabytes}

    def heed(self, settings: Job) -> Job:
        return self.launch([self.arguments.build / "tools/benchmark/translate"], settings) | {"name": "heed"}

    def ctranslate2(self, settings: Job) -> Job:
        """At its best, for the file and for single sentences."""
        singles = {"pieces": self.job["pieces"][: self.job["singles"]], "workers": 1, "batch": 128}
        latency = self.launch(CTRANSLATE2, settings | singles)["latency"]
        result = self.launch(CTRANSLATE2, settings | self.best_layout(settings))
        return result | {"latency": min(latency, result["latency"])}

    def best_layout(self, settings: Job) -> Job:
        """A trial on sentences of middling length picks the workers' batch size. It is too short to tell them from one
        worker with all the threads, so those two layouts then meet on the whole file."""
        threads, beam = self.arguments.threads, settings["beam"]
        key = beam, settings["precision"]

        def fastest(layouts: list[Job], pieces: list[list[str]]) -> Job:
            trial = settings | {"pieces": pieces, "singles": 0}
            return min(layouts, key=lambda layout: self.launch(CTRANSLATE2, trial | layout)["seconds"])

        if key not in self.layouts:
            by_length = sorted(self.job["pieces"], key=len)
            count = self.arguments.trial_rows // beam
            sample = by_length[max(0, len(by_length) - count) // 2 :][:count]
            workers = fastest([{"workers": threads, "batch": rows // beam} for rows in (32, 64, 128)], sample)
            self.layouts[key] = fastest([workers, {"workers": 1, "batch": 128 // beam}], self.job["pieces"])
            print(f"CTranslate2 runs with {self.layouts[key]}", file=sys.stderr)
        return self.layouts[key]

    def transformers(self, settings: Job) -> Job:
        batch = {"batch": 128 // settings["beam"]}
        return self.launch([sys.executable, PEER, "transformers"], settings | batch, KEEP_FREED_MEMORY)

    def bleu(self, texts: list[str]) -> str:
        (self.folder / "output").write_text("\n".join(texts) + "\n")
        options = "--tokenize", self.arguments.tokenize, "--score-only", "--width=2", "--force"
        files = self.folder / "reference", "--input", self.folder / "output"
        return run(sys.executable, "-m", "sacrebleu", *files, *options).output.strip()

    def compare(self, beam: int, precision: str) -> None:
        """Prints medians over rounds in which the programs take turns. transformers is slow, and runs once."""
        runs: dict[str, list[Job]] = {}
        for turn in range(self.arguments.rounds):
            for program in "heed", *self.arguments.peers:
                if program != "transformers" or (turn, precision) == (0, "float32"):
                    result = getattr(self, program)({"beam": beam, "precision": precision})
                    runs.setdefault(program, []).append(result | {"speed": result["tokens"] / result["seconds"]})
        for results in runs.values():
            speed, latency, load = (
                statistics.median(one[key] for one in results) for key in ("speed", "latency", "load")
            )
            ratios = [ours["speed"] / one["speed"] for ours, one in zip(runs["heed"], results, strict=False)]
            name, megabytes = f"{results[0]['name']}, {precision}", max(one["megabytes"] for one in results)
            print(name, "ratios:", *(f"{ratio:.2f}" for ratio in ratios), file=sys.stderr)
            times = f"{speed:,.0f}", f"{statistics.median(ratios):.2f}", f"{1e3 * latency:.1f}", f"{1e3 * load:.0f}"
            print_row(name, beam, *times, f"{megabytes:.0f}", self.bleu(results[0]["texts"]))

    def first_translation(self, precision: str) -> float:
        options = f"--model={self.arguments.model}", f"--precision={precision}", f"--threads={self.arguments.threads}"
        return statistics.median(
            run(self.tool, "translate", *options, line).seconds for line in self.job["sources"][:7]
        )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("model", help="a folder, or a hub name that is in the cache")
    parser.add_argument("source", type=Path)
    parser.add_argument("reference", type=Path)
    parser.add_argument("--prefix", default="")
    parser.add_argument("--tokenize", default="13a", help="for BLEU")
    parser.add_argument("--build", type=Path, default=Path("build"), help="heed's build folder")
    parser.add_argument("--threads", type=int, default=2)
    parser.add_argument("--lines", type=int, help="use just so many")
    parser.add_argument("--singles", type=int, default=10, help="sentences to translate one at a time")
    parser.add_argument("--trial-rows", type=int, default=256, help="sentences × beam in CTranslate2's trials")
    parser.add_argument("--rounds", type=int, default=3, help="times to run the programs in turn")
    parser.add_argument("--beams", type=int, nargs="+", default=[1, 4])
    parser.add_argument("--precisions", nargs="+", default=["float32", "int8"])
    parser.add_argument("--peers", nargs="*", default=["ctranslate2", "transformers"])
    arguments = parser.parse_args()

    run("ninja", "-C", arguments.build, "tools/heed/heed", "tools/benchmark/translate")
    with tempfile.TemporaryDirectory() as folder:
        benchmark = Benchmark(arguments, Path(folder))
        print_header(
            "", "beam", "target tokens/s", "heed's speed over it", "one sentence, ms", "load, ms", "peak MB", "BLEU"
        )
        for beam in arguments.beams:
            for precision in arguments.precisions:
                benchmark.compare(beam, precision)
        for precision in arguments.precisions:
            seconds = benchmark.first_translation(precision)
            print(f"\nProcess start to first translation, {precision}: {1e3 * seconds:.0f} ms")


if __name__ == "__main__":
    main()
