"""Prints what the checksums of its weights add to the start of a model that heed saved.

    checksums.py MODEL

It times a translation of one token, in turns with and without the checksums, from the page cache.
"""

import argparse
import shutil
import statistics
import tempfile
from pathlib import Path

from measure import print_header, print_row, run


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("model", type=Path)
    parser.add_argument("--runs", type=int, default=21)
    parser.add_argument("--build", type=Path, default=Path("build"))
    arguments = parser.parse_args()
    weights = (arguments.model / "model.safetensors").read_bytes()
    if b"heed.checksums" not in weights:
        raise SystemExit("these weights have no checksums")
    print_header("Threads", "With checksums", "Without", "Ratio")
    with tempfile.TemporaryDirectory() as scratch:
        folders = [Path(scratch, key) for key in ("heed.checksums", "heed.unchecked")]
        for folder in folders:
            shutil.copytree(arguments.model, folder, ignore=shutil.ignore_patterns("checkpoint", "model.safetensors"))
            (folder / "model.safetensors").write_bytes(weights.replace(b"heed.checksums", folder.name.encode(), 1))
        for threads in (1, 2):
            translate = [arguments.build / "tools/heed/heed", "translate", "--beam=1", "--max-length=1", "A dog."]
            rounds = [
                [run(*translate, "--threads", threads, "--model", folder).seconds for folder in folders]
                for _ in range(arguments.runs)
            ]
            checked, plain = (statistics.median(seconds) for seconds in zip(*rounds, strict=True))
            print_row(threads, f"{1000 * checked:.0f} ms", f"{1000 * plain:.0f} ms", f"{checked / plain:.2f}")


if __name__ == "__main__":
    main()
