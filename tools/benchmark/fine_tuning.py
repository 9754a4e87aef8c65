"""Fine-tunes or embeds with heed and then with the Python libraries, and prints a table.

    python tools/benchmark/fine_tuning.py classify MODEL TRAIN.csv TEST.csv --heed=--minutes=3 --epochs 3
    python tools/benchmark/fine_tuning.py tag MODEL TRAIN.conll TEST.conll --heed=--epochs=1
    python tools/benchmark/fine_tuning.py chat MODEL TRAIN.jsonl TEST.jsonl --heed="--epochs=1 --lora=8"
    python tools/benchmark/fine_tuning.py embed MODEL SENTENCES.txt

Other options go to the peer, torch_fine_tuning.py. A table has a text and its label; a conversation has two `messages`.
Needs torch, transformers, peft, seqeval, sentence-transformers and onnxruntime.
"""

import argparse
import json
import re
import subprocess
import sys
import tempfile
from pathlib import Path

from measure import KEEP_FREED_MEMORY, print_header, print_row, run

HERE = Path(__file__).resolve().parent


def train(options: argparse.Namespace, folder: Path) -> tuple[float, float, float, float]:
    """heed's quality, seconds of updates, tokens a second and peak memory."""
    command = [options.program, "train", "--init", options.model, "--data", options.files[0], *options.heed.split()]
    megabytes = run(*command, "--out", folder / "model").megabytes
    last = json.loads((folder / "model/log.jsonl").read_text().splitlines()[-1])
    # The log counts a conversation's targets, and the summary all its tokens.
    summary = subprocess.run([*command, "--resume", "--out", folder / "model"], capture_output=True, text=True).stderr
    epoch_tokens = int(re.findall(r"^training .*?(\d+) tokens", summary, re.MULTILINE)[0])
    scores = json.loads(
        run(options.program, "eval", "-m", folder / "model", "--data", options.files[1], "--format=json").output
    )
    key = {"classify": "accuracy", "tag": "f1", "chat": "loss"}[options.task]
    return scores[key], last["seconds"], epoch_tokens * last["epoch"] / last["seconds"], megabytes


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("task", choices=["classify", "tag", "chat", "embed"])
    parser.add_argument("model")
    parser.add_argument("files", nargs="+")
    parser.add_argument("--heed", default="", help="flags for heed")
    parser.add_argument("--program", default=HERE.parents[1] / "build/tools/heed/heed")
    options, for_peer = parser.parse_known_args()
    peer_command = [
        sys.executable,
        HERE / "torch_fine_tuning.py",
        options.task,
        options.model,
        *options.files,
        *for_peer,
    ]

    with tempfile.TemporaryDirectory() as folder:
        if options.task == "embed":
            own = run(
                options.program,
                "embed",
                "-m",
                options.model,
                "-i",
                options.files[0],
                "-o",
                f"{folder}/all.npy",
                *options.heed.split(),
            )
            print_header("Program", "Seconds", "heed's speed over it")
            print_row("heed, with loading", f"{own.seconds:.1f}", "")
            for name, seconds in json.loads(run(*peer_command, environment=KEEP_FREED_MEMORY).output).items():
                print_row(name, f"{seconds:.1f}", f"{seconds / own.seconds:.2f}")
            return
        quality, seconds, speed, megabytes = train(options, Path(folder))
    print_header("Program", "Quality", "Seconds of updates", "Tokens/s", "heed's speed over it", "Peak MB")
    print_row("heed", f"{quality:.4g}", f"{seconds:.0f}", f"{speed:.0f}", "", f"{megabytes:.0f}")
    peer = run(*peer_command, environment=KEEP_FREED_MEMORY)
    result = json.loads(peer.output)
    theirs = result["tokens"] / result["seconds"]
    print_row(
        "transformers",
        f"{result['quality']:.4g}",
        f"{result['seconds']:.0f}",
        f"{theirs:.0f}",
        f"{speed / theirs:.2f}",
        f"{peer.megabytes:.0f}",
    )


if __name__ == "__main__":
    main()
