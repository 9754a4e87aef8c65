#!/usr/bin/env python3
"""Count the lines on which heed's tokenizers agree with Hugging Face's and SentencePiece's.

    ninja -C build tools/reference/print-tokens
    tools/reference/compare_tokenizers.py --learn train.txt --text test.txt --pretrained FOLDER...

Needs tokenizers, sentencepiece and transformers. Exits 1 if any line differs.
"""

import argparse
import subprocess
import sys
import tempfile
from collections.abc import Callable
from pathlib import Path

import sentencepiece
import tokenizers
import transformers


def agrees(name: str, ours: list, theirs: list, lines: list[str]) -> bool:
    wrong = [(line, a, b) for line, a, b in zip(lines, ours, theirs, strict=True) if a != b]
    print(f"{name}: {len(lines) - len(wrong)} of {len(lines)} lines equal")
    for line, a, b in wrong[:3]:
        print(f"  line {line!r}\n  heed {a!r}\n  peer {b!r}")
    return not wrong


def peer_of_learned(kind: str, folder: Path) -> Callable[[str], list[int]]:
    if kind in ("word", "char"):
        tokenizer = tokenizers.Tokenizer.from_file(str(folder / "tokenizer.json"))
        return lambda line: tokenizer.encode(line).ids
    pieces = sentencepiece.SentencePieceProcessor(model_file=str(folder / f"{kind}.spm"))
    return lambda line: [*pieces.encode(line), pieces.eos_id()]


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--program", default="build/tools/reference/print-tokens")
    parser.add_argument("--text", type=Path, required=True, help="the lines to compare on, in plain UTF-8")
    parser.add_argument("--learn", type=Path, help="text to learn each kind of vocabulary from")
    parser.add_argument("--pretrained", type=Path, nargs="*", default=[], help="MarianMT or T5 folders")
    options = parser.parse_args()
    lines = options.text.read_bytes().decode().removesuffix("\n").split("\n")

    def encode(folder: Path) -> tuple[list[list[int]], list[str]]:
        output = subprocess.check_output([options.program, "encode", options.text, folder]).decode()
        rows = [row.split("\t", 1) for row in output.split("\n")[:-1]]
        return [[int(token) for token in row[0].split()] for row in rows], [row[1] for row in rows]

    results = []
    for kind in ("word", "char", "bpe", "unigram") if options.learn else ():
        with tempfile.TemporaryDirectory() as scratch:
            subprocess.check_call([options.program, "learn", kind, options.learn, scratch])
            peer = peer_of_learned(kind, Path(scratch))
            results.append(agrees(f"{kind} ids", encode(Path(scratch))[0], [peer(line) for line in lines], lines))
    for folder in options.pretrained:
        tokenizer = transformers.AutoTokenizer.from_pretrained(folder)
        ids, texts = encode(folder)
        results.append(agrees(f"{folder} ids", ids, tokenizer(lines).input_ids, lines))
        results.append(agrees(f"{folder} text", texts, tokenizer.batch_decode(ids, skip_special_tokens=True), lines))
    return 0 if results and all(results) else 1


if __name__ == "__main__":
    sys.exit(main())
