"""Translates one file with the same weights in heed, CTranslate2 and transformers, and prints their speeds.

    translation.py en-de val.en val.de
    translation.py google-t5/t5-small val.en val.de --prefix "translate English to German: "

A heed model must be exportable. Needs ctranslate2, transformers, torch, sentencepiece and sacrebleu.
"""

import argparse
import gzip
import json
import statistics
import sys
import tempfile
from pathlib import Path
from typing import Any

from measure import KEEP_FREED_MEMORY, print_header, print_row, run

Job = dict[str, Any]
PEER = Path(__file__).with_name("peer_translation.py")


def read_lines(file: Path) -> list[str]:
    return (gzip.decompress(file.read_bytes()) if file.suffix == ".gz" else file.read_bytes()).decode().splitlines()


class Benchmark:
    def __init__(self, arguments: argparse.Namespace, folder: Path) -> None:
        self.arguments, self.folder = arguments, folder
        self.tool = arguments.build / "tools/heed/heed"
        exported = arguments.model
        if Path(arguments.model, "log.jsonl").exists():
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
        """At its best: a trial on the sentences of middling length picks its threads and batch size."""
        command: list[object] = [sys.executable, PEER, "ctranslate2"]
        threads, beam = self.arguments.threads, settings["beam"]
        layouts = [{"workers": threads, "batch": rows // beam} for rows in (32, 64, 128)]
        layouts.append({"workers": 1, "batch": 128 // beam})
        by_length = sorted(self.job["pieces"], key=len)
        count = self.arguments.trial_rows // beam
        sample = {"pieces": by_length[max(0, len(by_length) - count) // 2 :][:count], "singles": 0}
        best = min(layouts, key=lambda layout: self.launch(command, settings | layout | sample)["seconds"])
        print(f"CTranslate2 runs with {best}", file=sys.stderr)
        singles = {"pieces": self.job["pieces"][: self.job["singles"]], "workers": 1, "batch": 128}
        latency = self.launch(command, settings | singles)["latency"]
        result = self.launch(command, settings | best)
        return result | {"latency": min(latency, result["latency"])}

    def transformers(self, settings: Job) -> Job:
        batch = {"batch": 128 // settings["beam"]}
        return self.launch([sys.executable, PEER, "transformers"], settings | batch, KEEP_FREED_MEMORY)

    def bleu(self, texts: list[str]) -> str:
        (self.folder / "output").write_text("\n".join(texts) + "\n")
        options = "--tokenize", self.arguments.tokenize, "--score-only", "--width=2", "--force"
        files = self.folder / "reference", "--input", self.folder / "output"
        return run(sys.executable, "-m", "sacrebleu", *files, *options).output.strip()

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
    parser.add_argument("--beams", type=int, nargs="+", default=[1, 4])
    parser.add_argument("--peers", nargs="*", default=["ctranslate2", "transformers"])
    arguments = parser.parse_args()

    run("ninja", "-C", arguments.build, "tools/heed/heed", "tools/benchmark/translate")
    with tempfile.TemporaryDirectory() as folder:
        benchmark = Benchmark(arguments, Path(folder))
        print_header(
            "", "beam", "target tokens/s", "heed's speed over it", "one sentence, ms", "load, ms", "peak MB", "BLEU"
        )
        for beam in arguments.beams:
            for precision in "float32", "int8":
                ours = 0.0
                for program in "heed", *arguments.peers:
                    if (program, precision) == ("transformers", "int8"):
                        continue
                    result = getattr(benchmark, program)({"beam": beam, "precision": precision})
                    speed = result["tokens"] / result["seconds"]
                    ours = ours or speed
                    times = f"{1e3 * result['latency']:.1f}", f"{1e3 * result['load']:.0f}"
                    rest = f"{result['megabytes']:.0f}", benchmark.bleu(result["texts"])
                    print_row(
                        f"{result['name']}, {precision}", beam, f"{speed:,.0f}", f"{ours / speed:.2f}", *times, *rest
                    )
        for precision in "float32", "int8":
            seconds = benchmark.first_translation(precision)
            print(f"\nProcess start to first translation, {precision}: {1e3 * seconds:.0f} ms")


if __name__ == "__main__":
    main()
