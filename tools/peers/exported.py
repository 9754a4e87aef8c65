"""Exports a heed model, and exits with 1 unless `transformers` and CTranslate2 then agree with heed.

exported.py en-de --source val.en --target val.de
"""

import sys
import tempfile
from pathlib import Path

import ctranslate2
import torch
from hugging_face import (
    MAX_LENGTH,
    Peer,
    heed_greedy,
    output_of,
    parser_with_text,
    read_lines,
    report_close,
    report_same,
)


def ctranslate2_greedy(exported: Path, converted: Path, peer: Peer, sources: list[str], threads: int) -> list[str]:
    ctranslate2.converters.TransformersConverter(str(exported)).convert(str(converted))
    translator = ctranslate2.Translator(str(converted), intra_threads=threads)
    tokenizer = peer.tokenizer
    pieces = [tokenizer.convert_ids_to_tokens(tokenizer.encode(line)) for line in sources]
    results = translator.translate_batch(pieces, beam_size=1, max_batch_size=48, max_decoding_length=MAX_LENGTH)
    ids = [tokenizer.convert_tokens_to_ids(result.hypotheses[0]) for result in results]
    return tokenizer.batch_decode(ids, skip_special_tokens=True)


def main() -> int:
    arguments = parser_with_text(__doc__).parse_args()
    sources, targets = read_lines(arguments.source), read_lines(arguments.target)
    heed = arguments.build / "tools/heed/heed"
    sides = ["--source", arguments.source, "--target", arguments.target]
    scores = output_of(heed, "score", "--model", arguments.model, *sides, f"--threads={arguments.threads}", "--quiet")
    greedy = heed_greedy(arguments, arguments.source)
    with tempfile.TemporaryDirectory() as name:
        exported, converted = Path(name, "exported"), Path(name, "converted")
        output_of(heed, "export", "--model", arguments.model, "--format=huggingface", "--output", exported)
        peer = Peer(str(exported), arguments.threads)
        differences = torch.tensor([float(score) for score in scores]) - torch.tensor(peer.scores(sources, targets))
        by_ctranslate2 = ctranslate2_greedy(exported, converted, peer, sources, arguments.threads)
        passed = [
            report_close("sentence scores in transformers", [differences], 1e-3),
            report_same("greedy text in transformers", greedy, peer.greedy(sources), 0.99),
            report_same("greedy text in CTranslate2", greedy, by_ctranslate2, 0.99),
        ]
    return 0 if all(passed) else 1


if __name__ == "__main__":
    sys.exit(main())
