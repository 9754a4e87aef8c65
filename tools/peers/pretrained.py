"""Compares heed with `transformers` on a MarianMT or T5 model, and exits with 1 if they disagree.

    meson compile -C build heed pretrained-probe
    pretrained.py google-t5/t5-small --source val.en --target val.de --prefix "translate English to German: "

Token ids and greedy text are compared on every line. The log probability of every token at every step, and every
attention weight, are compared on the first pairs and on one long pair made by joining lines.
"""

import argparse
import json
import sys
import tempfile
from pathlib import Path

from hugging_face import (
    Peer,
    heed_greedy,
    output_of,
    parser_with_text,
    read_lines,
    report_close,
    report_same,
    write_lines,
)
from safetensors.torch import load_file


def probe(arguments: argparse.Namespace, scratch: Path, pairs: list[tuple[str, str]], *out: Path) -> list[str]:
    files = [write_lines(scratch / f"side{side}", [pair[side] for pair in pairs]) for side in (0, 1)]
    return output_of(arguments.build / "tools/peers/pretrained-probe", arguments.model, *files, *out)


def compare_numbers(arguments: argparse.Namespace, scratch: Path, peer: Peer, pairs: list[tuple[str, str]]) -> bool:
    probe(arguments, scratch, pairs, scratch / "numbers")
    ours = load_file(scratch / "numbers")
    outputs, weights = [], []
    for i, pair in enumerate(pairs):
        theirs = peer.run(*pair)
        outputs.append(ours[f"{i}.log_probabilities"] - theirs.logits[0].log_softmax(-1))
        for kind in ("encoder", "decoder", "cross"):
            weights += [ours[f"{i}.{kind}.{n}"] - layer[0] for n, layer in enumerate(theirs[f"{kind}_attentions"])]
    print(f"{len(pairs)} pairs, the longest of {max(len(output) for output in outputs)} target tokens")
    return all([report_close("log-softmax of the logits", outputs, 1e-3), report_close("attention", weights, 1e-4)])


def main() -> int:
    parser = parser_with_text(__doc__)
    parser.add_argument("--prefix", default="", help="text to put before each source")
    parser.add_argument("--pairs", type=int, default=32, help="how many pairs to compare number by number")
    parser.add_argument("--twin", help="the same model as safetensors, for transformers to load instead")
    parser.add_argument("--keep", type=Path, help="a file for this model's greedy text from transformers, to reuse")
    arguments = parser.parse_args()
    plain, targets = read_lines(arguments.source), read_lines(arguments.target)
    sources = [arguments.prefix + line for line in plain]
    pairs = list(zip(sources, targets, strict=True))
    long_pair = (arguments.prefix + " ".join(plain[:12]), " ".join(targets[:12]))

    peer = Peer(arguments.twin or arguments.model, arguments.threads)
    greedy = peer.greedy(sources, arguments.keep)
    with tempfile.TemporaryDirectory() as name:
        scratch = Path(name)
        ids = [tuple(json.loads(line)) for line in probe(arguments, scratch, pairs)]
        passed = [
            report_same("token ids of both sides", ids, [peer.ids(*pair) for pair in pairs], 1),
            compare_numbers(arguments, scratch, peer, [*pairs[: arguments.pairs], long_pair]),
            report_same("greedy text", heed_greedy(arguments, write_lines(scratch / "source", sources)), greedy, 0.99),
        ]
    return 0 if all(passed) else 1


if __name__ == "__main__":
    sys.exit(main())
