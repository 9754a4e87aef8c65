"""Trains one shape on one corpus with heed and with PyTorch in turn, and prints their speeds.

    training.py train.en train.de --preset tiny

Needs torch and sentencepiece. The work is a joint BPE vocabulary, dropout 0.1, label smoothing, clipping and Adam, in
float32. The first steps of each run are not timed.
"""

import argparse
import json
import shutil
import sys
import tempfile
from pathlib import Path

import sentencepiece
from measure import KEEP_FREED_MEMORY, print_header, print_row, run

PEERS = {"eager": "PyTorch", "compile": "PyTorch, `torch.compile`", "ddp": "PyTorch, a process for each core (DDP)"}


def heed(arguments: argparse.Namespace, folder: Path, threads: int) -> tuple[float, float]:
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
        "dropout": 0.1,
        "holdout": 10,
        "log-every": 1,
        "max-length": 1024,
    }
    flags = [f"--{name}={value}" for name, value in settings.items()]
    megabytes = run(arguments.build / "tools/heed/heed", "train", *flags).megabytes
    lines = [json.loads(line) for line in (folder / "log.jsonl").read_text().splitlines()]
    steps = {line["step"]: line for line in lines if "loss" in line}
    first, last = steps[arguments.warm_up], steps[max(steps)]
    return (last["target_tokens"] - first["target_tokens"]) / (last["seconds"] - first["seconds"]), megabytes


def flops_per_token(arguments: argparse.Namespace, folder: Path) -> float:
    """Of the matrix products, forward and back, for each real target token."""
    pieces = sentencepiece.SentencePieceProcessor(str(folder / "bpe.spm"))
    files = arguments.source, arguments.target
    lengths = [[len(pieces.encode(line)) + 1 for line in file.read_text().splitlines()] for file in files]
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
    parser.add_argument("--rows", nargs="*", choices=[*PEERS, "one-thread"], default=[*PEERS, "one-thread"])
    for name, default in {"threads": 2, "steps": 60, "warm-up": 5, "vocab-size": 10_000, "batch-tokens": 2048}.items():
        parser.add_argument(f"--{name}", type=int, default=default)
    arguments = parser.parse_args()

    run("ninja", "-C", arguments.build, "tools/heed/heed", "tools/benchmark/products")
    limit = json.loads(run(arguments.build / "tools/benchmark/products", "--limit").output)["limit"]
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name, "model")
        speed, megabytes = heed(arguments, folder, arguments.threads)
        flops = flops_per_token(arguments, folder)
        print(f"{flops / 1e6:.1f} MFLOP a target token; one core's limit is {limit} GFLOP/s\n")
        print_header(arguments.preset, "target tokens/s", "heed's speed over it", "of the FMA limit", "peak MB")

        def report(label: str, theirs: float, memory: float, threads: int = arguments.threads) -> None:
            share = theirs * flops / (threads * limit * 1e9)
            print_row(label, f"{theirs:,.0f}", f"{speed / theirs:.2f}", f"{share:.0%}", f"{memory:,.0f}")

        report("heed", speed, megabytes)
        for row in arguments.rows:
            if row == "one-thread":
                report("heed, one thread", *heed(arguments, folder, 1), threads=1)
                continue
            names = "threads", "steps", "warm-up", "batch-tokens"
            flags = [f"--{name}={getattr(arguments, name.replace('-', '_'))}" for name in names]
            script = Path(__file__).with_name("torch_training.py")
            command = sys.executable, script, folder, arguments.source, arguments.target, f"--mode={row}", *flags
            peer = json.loads(run(*command, environment=KEEP_FREED_MEMORY).output)
            report(PEERS[row].replace("PyTorch", f"PyTorch {peer['version']}"), peer["speed"], peer["megabytes"])


if __name__ == "__main__":
    main()
