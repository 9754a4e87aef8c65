"""Trains one shape on one corpus with heed and with PyTorch in turn, and prints their speeds.

    training.py train.en train.de --preset tiny

Needs torch and sentencepiece. The work is a joint BPE vocabulary, dropout 0.1, label smoothing, clipping and Adam. A
row that ends in -bfloat16 is PyTorch under autocast. The first steps of each run are not timed.
"""

import argparse
import json
import shutil
import statistics
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import NamedTuple

import sentencepiece
from measure import KEEP_FREED_MEMORY, print_header, print_row, read_lines, run, training_speed

PEERS = {"eager": "eager", "compile": "`torch.compile`", "ddp": "a process for each core (DDP)"}
ROWS = ["float32", "int16", "one-thread", "apart", *PEERS, *(f"{peer}-bfloat16" for peer in PEERS)]


class Result(NamedTuple):
    name: str
    speed: float
    megabytes: float


def heed(arguments: argparse.Namespace, folder: Path, threads: int, precision: str = "auto") -> tuple[float, float]:
    shutil.rmtree(folder, ignore_errors=True)
    settings = {
        "source": arguments.source,
        "target": arguments.target,
        "out": folder,
        "preset": arguments.preset,
        "vocab-size": arguments.vocab_size,
        "batch-tokens": arguments.batch_tokens,
        "steps": arguments.warm_up + arguments.steps,
        "threads": threads,
        "precision": precision,
        "blocks": "original",
        "optimizer": "adamw",
        "dropout": 0.1,
        "token-dropout": 0,
        "r-drop": 0,
        "bidirectional": 0,
        "holdout": 10,
        "log-every": 1,
        "max-length": 1024,
    }
    flags = [f"--{name}={value}" for name, value in settings.items()]
    megabytes = run(arguments.build / "tools/heed/heed", "train", *flags).megabytes
    return training_speed(folder, arguments.warm_up), megabytes


def measure(row: str, arguments: argparse.Namespace, folder: Path) -> Result:
    if row == "heed":
        return Result("heed", *heed(arguments, folder, arguments.threads))
    if row in ("float32", "int16"):
        return Result(f"heed, {row}", *heed(arguments, folder, arguments.threads, row))
    if row == "one-thread":
        return Result("heed, one thread", *heed(arguments, folder, 1))
    if row == "apart":
        # Nothing is shared or summed, so this is what the cores can give together.
        with ThreadPoolExecutor(arguments.threads) as pool:
            runs = list(pool.map(lambda i: heed(arguments, folder.with_name(str(i)), 1), range(arguments.threads)))
        return Result("heed, a separate run on each core", sum(one[0] for one in runs), sum(one[1] for one in runs))
    names = "threads", "steps", "warm-up", "batch-tokens"
    flags = [f"--{name}={getattr(arguments, name.replace('-', '_'))}" for name in names]
    mode, _, precision = row.partition("-")
    flags += [f"--mode={mode}", f"--precision={precision or 'float32'}"]
    script = Path(__file__).with_name("torch_training.py")
    command = sys.executable, script, folder, arguments.source, arguments.target, *flags
    peer = json.loads(run(*command, environment=KEEP_FREED_MEMORY).output)
    name = f"PyTorch {peer['version'].split('+')[0]}, {precision or 'float32'}, {PEERS[mode]}"
    return Result(name, peer["speed"], peer["megabytes"])


def flops_per_token(arguments: argparse.Namespace, folder: Path) -> float:
    """Of the matrix products, forward and back, for each real target token."""
    pieces = sentencepiece.SentencePieceProcessor(str(folder / "bpe.spm"))
    files = arguments.source, arguments.target
    lengths = [[len(pieces.encode(line)) + 1 for line in read_lines(file)] for file in files]
    shape = json.loads((folder / "config.json").read_text())["model"]
    width, encoders, decoders = shape["width"], shape["encoder_layers"], shape["decoder_layers"]
    block = 4 * width * width + 2 * width * shape["feed_forward"]
    total = 0
    for s, t in zip(*lengths, strict=True):
        total += encoders * (s * block + 2 * width * s * s) + t * width * shape["target_vocabulary"]
        total += decoders * (t * block + 2 * width * width * (s + t) + width * t * (t + 2 * s))
    return 6 * total / sum(lengths[1])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("source", type=Path)
    parser.add_argument("target", type=Path)
    parser.add_argument("--preset", default="tiny")
    parser.add_argument("--build", type=Path, default=Path("build"), help="heed's build folder")
    parser.add_argument("--rows", nargs="*", choices=ROWS, default=ROWS)
    for name, default in {"threads": 2, "steps": 40, "warm-up": 4, "vocab-size": 10_000, "batch-tokens": 2048}.items():
        parser.add_argument(f"--{name}", type=int, default=default)
    parser.add_argument("--rounds", type=int, default=3, help="times to run all rows in turn; medians are printed")
    arguments = parser.parse_args()
    if arguments.warm_up < 1:
        parser.error("--warm-up must be at least 1")

    run("ninja", "-C", arguments.build, "tools/heed/heed", "tools/benchmark/products")
    rows = ["heed", *arguments.rows]
    rounds: list[dict[str, Result]] = []
    limit = 0.0
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name, "model")
        for _ in range(arguments.rounds):
            products = run(arguments.build / "tools/benchmark/products", "--limit")
            limit = max(limit, json.loads(products.output)["limit"])
            rounds.append({row: measure(row, arguments, folder) for row in rows})
            print({row: round(result.speed) for row, result in rounds[-1].items()}, file=sys.stderr)
        flops = flops_per_token(arguments, folder)

    print(f"{flops / 1e6:.1f} MFLOP a target token; one core's limit is {limit} GFLOP/s\n")
    print_header(arguments.preset, "target tokens/s", "heed's speed over it", "of the FMA limit", "peak MB")
    for row in rows:
        speed = statistics.median(one[row].speed for one in rounds)
        ratio = statistics.median(one["heed"].speed / one[row].speed for one in rounds)
        share = speed * flops / ((1 if row == "one-thread" else arguments.threads) * limit * 1e9)
        megabytes = max(one[row].megabytes for one in rounds)
        print_row(rounds[0][row].name, f"{speed:,.0f}", f"{ratio:.2f}", f"{share:.0%}", f"{megabytes:,.0f}")


if __name__ == "__main__":
    main()
