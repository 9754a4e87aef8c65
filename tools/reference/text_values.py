"""Write tests/tokenize/expected and tests/metrics/expected.json: what sacreBLEU and Hugging Face make of a few lines.

    ninja -C build tools/reference/print-tokens && python3 tools/reference/text_values.py

The text is synthetic. Needs sacrebleu, sentencepiece, tokenizers and transformers.
"""

import io
import json
import random
import subprocess
import tempfile
from pathlib import Path

import numpy as np
import sentencepiece
import tokenizers
import transformers
from sacrebleu import significance
from sacrebleu.metrics import BLEU, CHRF
from sacrebleu.metrics.base import Metric

ROOT = Path(__file__).resolve().parents[2]
OUT = ROOT / "tests/tokenize/expected"

TRAINING = [
    "The dog, they say, isn't \"old\"; it's 3.5 years (or so).",
    "Der Hund läuft über die Straße – schön, nicht wahr?",
    "snake_case e-mail l'été ... 1,000 ½ x² </s> <unk> <pad> [EOS]",
    "कुत्ता दौड़ता है। می\u200cخواهم 狗在跑。 👩\u200d🔬",
]
LINES = [
    *TRAINING,
    "",
    "  The\u00a0dog\tla\u0308uft,\u2028scho\u0308n  ",
    "A zebra?! It's not old, they say...",
    "dog.Hund(3.5)x²_e Ⅳ Ⓐ ﬁ",
]


def save(name: str, value: list) -> None:
    rows = ",\n".join(json.dumps(row, ensure_ascii=False) for row in value)
    (OUT / name).write_text(f"[\n{rows}\n]\n", encoding="utf-8")


WESTERN = "the The dog runs, über 3.5 1,000 7-9 e-mail it's (so) &amp; &quot;a&quot; end. ... 狗 在 跑。 $5 a/b .5"
WORLDWIDE = (
    "狗在 跑。 “好”， ＡＢ1 𠀀𠀁 いぬ 2020. .5 3,5% a—b €5 «Да» ДА ΟΔΟΣ. οδος. Σ σ İz i̇z ẞ ß क्या। ٣٫٥ (a) ! &lt;"
)


def noisy_corpus(words: str, sets: int) -> list[list[str]]:
    """Hypotheses, and then each set of references."""
    chance = random.Random(1)
    references = [chance.choices(words.split(), k=chance.randint(1, 12)) for _ in range(20)]
    noisy = [
        [[chance.choice(words.split()) if chance.random() < 0.2 else w for w in line[:length]] for line in references]
        for length in (10, 9, 7)[:sets]
    ]
    return [[" ".join(line) for line in lines] for lines in (noisy[0], references, *noisy[1:])]


def metric_values(metric: Metric, hypotheses: list[str], references: list[list[str]]) -> list:
    """The score, and the mean and the margin of its bootstrap."""
    # The steps of `corpus_score(n_bootstrap=1000)`, which fails when some samples score 0 and others do not.
    _, samples = significance._bootstrap_resample(metric._extract_corpus_statistics(hypotheses, references), metric)
    interval = significance.estimate_ci(np.array([float(sample.score) for sample in samples]))
    return [round(float(value), 5) for value in (metric.corpus_score(hypotheses, references).score, *interval)]


def write_metrics() -> None:
    corpora = {
        "noisy": noisy_corpus(WESTERN, 1),
        "three references": noisy_corpus(WESTERN, 3),
        "many scripts": noisy_corpus(WORLDWIDE, 2),
        "equal": [["a dog runs in the park ."], ["a dog runs in the park ."]],
        "short": [["the dog runs far"], ["the dog runs far into the dark wood today"]],
        "lengths as close": [["a b c d e"], ["a b c d e f"], ["a b c d"]],
        "smoothed": [["dog the runs a far away"], ["the dog runs far from a cat"]],
        "no four-grams": [["a dog", "cats"], ["a dog", "cat"]],
        "nothing shared": [["x y z w"], ["a b c d"]],
        "empty lines": [["one two three four", "stray words", ""], ["one two three four", "", "five six"]],
        "all empty": [["", ""], ["a b", "c"]],
        "odd spaces": [[" .5 a\u00a0b\u2003c\x1cd  e\tf 1. "], [".5 a b c d e\u3000f 1 ."]],
    }
    rows = []
    for name, (hypotheses, *references) in corpora.items():
        for lower in (False, True) if len(hypotheses) > 3 else (False,):
            metrics = {
                **{kind: BLEU(lowercase=lower, tokenize=kind) for kind in ("13a", "none", "char", "zh", "intl")},
                "chrf": CHRF(lowercase=lower),
                "chrf++": CHRF(lowercase=lower, word_order=2),
            }
            row = {"name": name, "lowercase": lower, "hypotheses": hypotheses, "references": references}
            rows.append(row | {key: metric_values(metric, hypotheses, references) for key, metric in metrics.items()})
    save("../../metrics/expected.json", rows)


def write_word_level(kind: str) -> None:
    """Keeps heed's own file beside the ids, so that a test notices when it writes another."""
    (OUT / "training.txt").write_text("\n".join(TRAINING * 2) + "\n", encoding="utf-8")
    program = ROOT / "build/tools/reference/print-tokens"
    subprocess.check_call([program, "learn", kind, OUT / "training.txt", OUT / kind])
    tokenizer = tokenizers.Tokenizer.from_file(str(OUT / kind / "tokenizer.json"))
    save(f"{kind}/lines.json", [{"line": line, "ids": tokenizer.encode(line).ids} for line in LINES])


def piece_model(lines: list[str], **ids: int) -> bytes:
    model = io.BytesIO()
    sentencepiece.SentencePieceTrainer.train(
        sentence_iterator=iter(lines * 3),
        model_writer=model,
        vocab_size=70,
        hard_vocab_limit=False,
        normalization_rule_name="identity",  # the usual rules take 230 kB
        minloglevel=2,
        **ids,
    )
    return model.getvalue()


def write_pretrained(name: str, files: dict[str, bytes], tokenizer_class: type, lines: list[str]) -> None:
    (OUT / name).mkdir(exist_ok=True)
    for file, content in files.items():
        (OUT / name / file).write_bytes(content)
    tokenizer = tokenizer_class.from_pretrained(OUT / name)  # type: ignore[attr-defined]
    rows = []
    for line in lines:
        ids, target = tokenizer(line).input_ids, tokenizer(text_target=line).input_ids
        skipped = (tokenizer.eos_token_id, tokenizer.pad_token_id, tokenizer.unk_token_id)
        text = tokenizer.decode([token for token in target if token not in skipped])
        rows.append({"line": line, "ids": ids, "target_ids": target, "text": text})
    save(f"{name}/lines.json", rows)
    if name == "t5":
        with tempfile.TemporaryDirectory() as scratch:
            tokenizer.save_pretrained(scratch)
            description = json.loads((Path(scratch) / "tokenizer.json").read_bytes())
        (OUT / name / "tokenizer.json").write_text(json.dumps(description, ensure_ascii=False) + "\n", encoding="utf-8")


def main() -> None:
    OUT.mkdir(exist_ok=True)
    write_metrics()
    write_word_level("word")
    write_word_level("char")

    lines = [*TRAINING[:2], "", " they  say 狗 runs "]
    source, target = piece_model(TRAINING[:1]), piece_model(TRAINING[1:2])
    pieces = set()
    for model in (source, target):
        processor = sentencepiece.SentencePieceProcessor(model_proto=model)
        pieces |= {processor.id_to_piece(i) for i in range(3, len(processor))}
    vocabulary = {piece: i for i, piece in enumerate(["</s>", "<unk>", ">>de<<", *sorted(pieces), "<pad>"])}
    files = {"source.spm": source, "target.spm": target, "vocab.json": json.dumps(vocabulary).encode()}
    write_pretrained("marian", files, transformers.MarianTokenizer, [*lines, ">>de<< The dog", ">>xx<< The dog"])

    (OUT / "t5/tokenizer.json").unlink(missing_ok=True)
    files = {
        "spiece.model": piece_model(
            [*TRAINING[:2], "hmm amm emmy ommo summ mmh"], pad_id=0, eos_id=1, unk_id=2, bos_id=-1
        ),
        "tokenizer_config.json": b'{"extra_ids": 3}\n',
    }
    ties = " ".join(f"{letter}mmm" for letter in "Tdgyloiw")
    write_pretrained("t5", files, transformers.T5Tokenizer, [*lines, ties, "The <extra_id_0> is <extra_id_2> old"])


if __name__ == "__main__":
    main()
