"""Trains with one thread, with two MPI ranks and with two threads in turn, and prints their speeds.

    ranks.py train.en train.de --preset tiny

From the bytes of a gradient and the one thread's speed, it then estimates where a network would stop the scaling.
"""

import argparse
import statistics
import tempfile
from pathlib import Path

from measure import print_header, print_row, run, training_speed

WAYS = {"one thread": (1, 1), "two ranks": (2, 1), "two threads": (1, 2)}  # ranks, and threads for each


def train(arguments: argparse.Namespace, ranks: int, threads: int) -> tuple[float, int]:
    """Target tokens a second, and the bytes of the weights."""
    with tempfile.TemporaryDirectory() as folder:
        command = ["mpirun", "-np", ranks] if ranks > 1 else []
        command += [arguments.build / "tools/heed/heed", "train", "--out", folder, "--threads", threads]
        command += ["--source", arguments.source, "--target", arguments.target, "--preset", arguments.preset]
        command += ["--vocab-size", arguments.vocab_size, "--batch-tokens", arguments.batch_tokens]
        command += ["--blocks=original", "--optimizer=adamw"]
        run(*command, "--steps", 1 + arguments.steps, "--dropout=0.1", "--holdout=0", "--log-every=1")
        return training_speed(Path(folder), 1), Path(folder, "model.safetensors").stat().st_size


def print_estimate(speed: float, gradient_bytes: int) -> None:
    print(f"\nAn estimate, not a measurement, for a gradient of {gradient_bytes / 1e6:.1f} MB:\n")
    batches = 8192, 32768
    print_header("Link", "Exchange", *(f"Cores that compute {tokens:,} tokens in that time" for tokens in batches))
    for gigabits in 10, 100:
        # In a ring, each machine sends and receives the gradient twice.
        seconds = 2 * 8 * gradient_bytes / (gigabits * 1e9)
        print_row(f"{gigabits} Gbit/s", f"{1000 * seconds:.1f} ms", *(round(n / speed / seconds) for n in batches))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("source", type=Path)
    parser.add_argument("target", type=Path)
    parser.add_argument("--preset", default="tiny")
    parser.add_argument("--vocab-size", type=int, default=10000)
    parser.add_argument("--batch-tokens", type=int, default=2048)
    parser.add_argument("--steps", type=int, default=12, help="to time, after one that is not")
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--build", type=Path, default=Path("build"))
    arguments = parser.parse_args()

    rounds = [{name: train(arguments, *way) for name, way in WAYS.items()} for _ in range(arguments.rounds)]
    speeds = {name: [results[name][0] for results in rounds] for name in WAYS}
    alone = statistics.median(speeds["one thread"])
    print_header("", "Target tokens/s", "Range", "Speed-up")
    for name, found in speeds.items():
        median = statistics.median(found)
        print_row(name, f"{median:,.0f}", f"{min(found):,.0f} to {max(found):,.0f}", f"{median / alone:.2f}×")
    print_estimate(alone, rounds[0]["one thread"][1])


if __name__ == "__main__":
    main()
