"""Trains small character models with heed and with eager PyTorch in turn, and prints their speeds.

    gpt.py shakespeare.txt                   heed train --text with AdamW, beside nanoGPT's model
    gpt.py shakespeare.txt --prefix PREFIX   tools/examples/gpt.cpp, beside the same model

Needs torch. With --prefix, heed must be installed there; the example is compiled as a user would, and timed.
The first fifth of each run is not timed.
"""

import argparse
import re
import shutil
import statistics
import sys
import tempfile
from collections.abc import Callable
from functools import partial
from pathlib import Path

from measure import KEEP_FREED_MEMORY, print_header, print_row, run, training_speed

TOOLS = Path(__file__).resolve().parents[1]
Measure = Callable[[], tuple[float, float]]  # tokens a second, and peak megabytes


def from_printed_steps(tokens: int, steps: int, *command: object) -> tuple[float, float]:
    result = run(*command, environment=KEEP_FREED_MEMORY if command[0] == sys.executable else None)
    times = {int(step): float(at) for step, at in re.findall(r"step (\d+) loss \S+ seconds (\S+)", result.output)}
    return tokens * (steps - steps // 5) / (times[steps] - times[steps // 5]), result.megabytes


def pytorch(text: Path, steps: int, threads: int, windows: int, context: int, bias: bool) -> Measure:
    command = sys.executable, TOOLS / "benchmark/torch_gpt.py", text, steps, threads, windows, context, int(bias)
    return partial(from_printed_steps, windows * context, steps, *command)


def heed_train(heed: Path, text: Path, out: Path, steps: int, *flags: str) -> tuple[float, float]:
    shutil.rmtree(out, ignore_errors=True)
    fixed = "--tokenizer=char --layers=4 --heads=4 --width=128 --optimizer=adamw --dropout=0 --threads=2 --log-every=1"
    result = run(heed, "train", "--text", text, "--out", out, f"--steps={steps}", *fixed.split(), *flags)
    return training_speed(out, steps // 5), result.megabytes


def compare(label: object, programs: dict[str, Measure], rounds: int) -> None:
    results = [[measure() for measure in programs.values()] for _ in range(rounds)]
    for i, name in enumerate(programs):
        ratios = sorted(one[0][0] / one[i][0] for one in results)
        ratio = f"{statistics.median(ratios):.2f} ({ratios[0]:.2f} to {ratios[-1]:.2f})" if i else ""
        speed, megabytes = (statistics.median(one[i][part] for one in results) for part in (0, 1))
        print_row("" if i else label, name, f"{speed:,.0f}", ratio, f"{megabytes:,.0f}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("text", type=Path)
    parser.add_argument("--prefix", type=Path)
    parser.add_argument("--build", type=Path, default=Path("build"), help="heed's build folder")
    parser.add_argument("--rounds", type=int, default=3)
    arguments = parser.parse_args()
    text, columns = arguments.text, ("Program", "Tokens/s", "heed's speed over it", "Peak MB")

    with tempfile.TemporaryDirectory() as name:
        program, out = Path(name, "gpt"), Path(name, "model")
        if arguments.prefix:
            search = {"PKG_CONFIG_PATH": str(arguments.prefix / "lib/pkgconfig")}
            flags = run("pkg-config", "--cflags", "--libs", "heed", environment=search).output.split()
            compiled = run("g++", "-std=c++20", "-O2", TOOLS / "examples/gpt.cpp", *flags, "-o", program)
            print(f"Compiled in {compiled.seconds:.1f} s\n")
            print_header("Threads", *columns)
            for threads in 1, 2:
                example = partial(from_printed_steps, 12 * 64, 100, program, text, 100, threads, out)
                compare(
                    threads, {"heed": example, "PyTorch": pytorch(text, 100, threads, 12, 64, True)}, arguments.rounds
                )
            return
        print_header("Context", *columns)
        for steps, windows, context in (100, 12, 64), (10, 20, 256), (5, 2, 2560):
            shape = f"--context={context}", f"--batch-tokens={windows * context}"
            ours = partial(heed_train, arguments.build / "tools/heed/heed", text, out, steps, *shape)
            programs: dict[str, Measure] = {"heed": ours, "heed, float32": partial(ours, "--precision=float32")}
            compare(context, programs | {"PyTorch": pytorch(text, steps, 2, windows, context, False)}, arguments.rounds)


if __name__ == "__main__":
    main()
