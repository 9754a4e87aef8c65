"""Sets heed's 4-bit weights and its reading of GGUF against llama.cpp, and times drafts from the prompt.

    quantized.py TEXT --llama LLAMA_CPP/bin --work FOLDER

The text is ASCII. As in llama-perplexity, a perplexity is that of the second halves of a few pieces of 512 tokens.
"""

import argparse
import json
import math
import re
import statistics
import subprocess
import time
import timeit
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

from measure import print_header, print_row, run
from running import SMOL, Row, call, gguf_file, llama_file_seconds

LARGER = "HuggingFaceTB/SmolLM2-360M-Instruct"
PIECES, THREADS, NEW_TOKENS = 4, 2, 49
PASSAGE = (
    "The town library will close for repairs on the first of March, and it is expected to open again in the middle "
    "of June. During that time, readers can return there books at the post office on Mill Street. Fines will not be "
    "charged while the building is closed. The childrens reading hour will move to the school hall, where it will "
    "be held every Saturday morning. The council says that the roof has leaked for three winters, and that the "
    "heating is to old to mend."
)
REQUESTS = {
    "rewriting": "Correct the spelling of this text, and change nothing else:",
    "summarising": "Summarise this text:",
}


class Benchmark:
    def __init__(self, arguments: argparse.Namespace) -> None:
        self.arguments = arguments
        self.text, self.pieces = arguments.work / "text.txt", arguments.work / "pieces.jsonl"
        self.text.write_text(arguments.text.read_text()[: 6 * 512 * PIECES])
        scored = self.heed("score", "-m", SMOL, "--precision=int8", "--whole", "--tokens", "--input", self.text)
        tokens = [token["text"] for token in scored[0]["each"]]
        lines = [json.dumps({"text": "".join(tokens[512 * i : 512 * (i + 1)])}) + "\n" for i in range(PIECES)]
        self.pieces.write_text("".join(lines))

    def heed(self, *words: object) -> list[Any]:
        output = run(self.arguments.build / "tools/heed/heed", *words, "--format=json").output
        return [json.loads(line) for line in output.splitlines()]

    def our_perplexity(self, *model: object) -> float:
        scored = self.heed("score", "-m", *model, "--tokens", "--input", self.pieces)
        return math.exp(-statistics.mean(token["log_probability"] for piece in scored for token in piece["each"][257:]))

    def their_perplexity(self, file: Path) -> float:
        words = f"-m {file} -f {self.text} -c 512 --chunks {PIECES} -t {THREADS} --no-warmup".split()
        done = subprocess.run(
            [self.arguments.llama / "llama-perplexity", *words], capture_output=True, text=True, check=True
        )
        return float(re.findall(r"PPL = ([\d.]+)", done.stderr + done.stdout)[-1])

    def our_speed(self, model: object, precision: str) -> float:
        job = {"work": str(self.arguments.work), "threads": THREADS, "model": str(model), "precision": precision}
        job |= {"texts": ["The first thing that she saw there was"], "tokens": NEW_TOKENS, "warm_up": "A dog runs."}
        return (NEW_TOKENS - 1) / float(call(job, self.arguments.build / "tools/benchmark/generate")["seconds"])

    def their_speed(self, file: Path) -> float:
        return (NEW_TOKENS - 1) / llama_file_seconds(file, THREADS, Row("", 8, 1, NEW_TOKENS), self.arguments)

    def four_bits(self) -> None:
        files = {kind: gguf_file(LARGER, kind, self.arguments) for kind in ("q4_0", "iq4_nl", "q4_k_m")}
        rounds = [
            {"heed": self.our_speed(LARGER, "int4")} | {kind: self.their_speed(file) for kind, file in files.items()}
            for _ in range(3)
        ]
        speeds = {name: statistics.median(each[name] for each in rounds) for name in rounds[0]}
        best = max(files, key=lambda kind: speeds[kind])
        print(f"{LARGER}, tokens a second:", {name: round(speed, 1) for name, speed in speeds.items()})
        print(f"  heed over {best}: {statistics.median(each['heed'] / each[best] for each in rounds):.2f}")
        ours, theirs = self.our_perplexity(LARGER, "--precision=int4"), self.their_perplexity(files[best])
        print(f"  perplexity {ours:.3f} against {theirs:.3f}; in float32 {self.our_perplexity(LARGER):.3f}\n")

    def files(self) -> None:
        print_header(
            "SmolLM2-135M in", "MB on disk", "heed's peak MB", "Seconds to a token", "Perplexity", "llama.cpp's"
        )
        for kind in "q8_0", "q4_k_m", "q4_0":
            file = gguf_file(SMOL, kind, self.arguments)
            start = time.perf_counter()
            used = run(self.arguments.build / "tools/heed/heed", "generate", "-m", file, "--max-length=1", "A dog")
            figures = time.perf_counter() - start, self.our_perplexity(file), self.their_perplexity(file)
            print_row(
                kind, f"{file.stat().st_size / 1e6:.0f}", f"{used.megabytes:.0f}", *(f"{each:.2f}" for each in figures)
            )

    def loading(self) -> None:
        """From files that are quantized already, up to the first token. heed's time includes its tokenizer."""
        import ctranslate2

        work = self.arguments.work

        def median_seconds(action: Callable[[], object]) -> str:
            return f"{statistics.median(timeit.repeat(action, number=1, repeat=7)):.2f}"

        print_header("Loading", "Seconds to the first token")
        for precision in "int8", "int4":
            file = work / f"exported-{precision}.gguf"
            if not file.exists():
                run(
                    self.arguments.build / "tools/heed/heed", "export", "-m", SMOL, "--precision", precision, "-o", file
                )
            first_token = partial(self.heed, "generate", "--model", file, "--max-length=1", "A")
            print_row(f"heed, {precision}", median_seconds(first_token))
        converted = str(work / "exported-ct2")
        ctranslate2.converters.TransformersConverter(SMOL).convert(converted, quantization="int8", force=True)
        load = partial(ctranslate2.Generator, converted, compute_type="int8", intra_threads=THREADS)
        print_row("CTranslate2, int8", median_seconds(lambda: load().generate_batch([["A"]], max_length=2)))

    def drafts(self) -> None:
        for name, request in REQUESTS.items():
            words = ["generate", "-m", LARGER, "--chat", "--temperature=0", f"{request}\n\n{PASSAGE}"]
            seconds, texts = [], []
            for more in ["--max-length=1"], ["--max-length=100"], ["--max-length=100", "--no-draft"]:
                texts.append(self.heed(*words, *more)[0]["ids"])
                seconds.append(min(timeit.repeat(partial(self.heed, *words, *more), number=1, repeat=3)))
            ratio = (seconds[2] - seconds[0]) / (seconds[1] - seconds[0])
            print(f"{name}: {len(texts[1])} tokens, {ratio:.2f} times as fast; same text: {texts[1] == texts[2]}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("text", type=Path)
    parser.add_argument("--llama", type=Path, required=True, help="the folder of llama.cpp's programs")
    parser.add_argument("--work", type=Path, required=True)
    parser.add_argument("--build", type=Path, default=Path("build"), help="heed's build folder")
    parser.add_argument("--parts", nargs="*", default=["four_bits", "files", "loading", "drafts"])
    arguments = parser.parse_args()
    arguments.work.mkdir(exist_ok=True)
    benchmark = Benchmark(arguments)
    for part in arguments.parts:
        getattr(benchmark, part)()


if __name__ == "__main__":
    main()
