"""Compares the links and the speed of `heed align` with those of the same method in PyTorch.

    alignment.py google-bert/bert-base-multilingual-cased test.en test.de

PyTorch also runs just the layers that it needs, on batches sorted by length. Its time leaves out starting Python and
loading the model, and heed's leaves out nothing.
"""

import argparse
import subprocess
import time
from pathlib import Path

import torch
import transformers


class Aligner:
    def __init__(self, folder: str, layers: int, threshold: float = 0.001) -> None:
        self.model = transformers.AutoModel.from_pretrained(folder, num_hidden_layers=layers).eval()
        self.tokenizer = transformers.AutoTokenizer.from_pretrained(folder)
        self.threshold = threshold

    @torch.inference_mode()
    def lines(self, sources: list[str], targets: list[str]) -> list[str]:
        encoded = self.tokenizer([line.split() for line in sources + targets], is_split_into_words=True)
        order = sorted(range(len(encoded.input_ids)), key=lambda i: len(encoded.input_ids[i]))
        states, words = {}, {}
        for first in range(0, len(order), 32):
            rows = order[first : first + 32]
            batch = self.tokenizer.pad({"input_ids": [encoded.input_ids[i] for i in rows]}, return_tensors="pt")
            for i, row in zip(rows, self.model(**batch).last_hidden_state, strict=True):
                words[i] = encoded.word_ids(i)[1:-1]
                states[i] = row[1 : 1 + len(words[i])]
        lines = []
        for source in range(len(sources)):
            target = source + len(sources)
            scores = states[source] @ states[target].T
            mutual = (scores.softmax(0) > self.threshold) & (scores.softmax(1) > self.threshold)
            links = {(words[source][i], words[target][j]) for i, j in mutual.nonzero().tolist()}
            lines.append(" ".join(f"{i}-{j}" for i, j in sorted(links)))
        return lines


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("model")
    parser.add_argument("source", type=Path)
    parser.add_argument("target", type=Path)
    parser.add_argument("--layer", type=int, default=8)
    parser.add_argument("--threads", type=int, default=2)
    parser.add_argument("--encoding", default="utf-8")
    parser.add_argument("--heed", type=Path, default=Path(__file__).parents[2] / "build/tools/heed/heed")
    arguments = parser.parse_args()

    torch.set_num_threads(arguments.threads)
    peer = Aligner(arguments.model, arguments.layer)
    sides = [
        file.read_text(arguments.encoding).rstrip("\n").split("\n") for file in (arguments.source, arguments.target)
    ]
    start = time.perf_counter()
    theirs = peer.lines(*sides)
    their_seconds = time.perf_counter() - start
    print(f"PyTorch: {their_seconds:.1f} s")
    for precision in ("float32", "int8"):
        options = [f"--{name}={getattr(arguments, name)}" for name in ("model", "source", "target", "layer", "threads")]
        start = time.perf_counter()
        output = subprocess.check_output([arguments.heed, "align", *options, f"--precision={precision}"], text=True)
        seconds = time.perf_counter() - start
        same = sum(a == b for a, b in zip(output.splitlines(), theirs, strict=True))
        print(
            f"heed, {precision}: {seconds:.1f} s, {their_seconds / seconds:.2f} times the speed; "
            f"{same} of {len(theirs)} lines equal"
        )


if __name__ == "__main__":
    main()
