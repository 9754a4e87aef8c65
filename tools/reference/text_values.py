"""Write tests/text/expected: what sacreBLEU and Hugging Face make of a few lines.

    ninja -C build tools/reference/print-tokens && python3 tools/reference/text_values.py

The text is synthetic. Needs sacrebleu, sentencepiece, tokenizers and transformers.
"""

import io
import json
import random
import subprocess
import tempfile
from pathlib import Path

import sacrebleu
import sentencepiece
import tokenizers
import transformers

ROOT = Path(__file__).resolve().parents[2]
OUT = ROOT / "tests/text/expected"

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


def noisy_corpus() -> tuple[list[str], list[str]]:
    chance = random.Random(1)
    words = "the The dog runs, über 3.5 1,000 7-9 e-mail it's (so) &amp; &quot;a&quot; end. ... 狗 在 跑。 $5 a/b .5"
    references = [chance.choices(words.split(), k=chance.randint(1, 12)) for _ in range(20)]
    hypotheses = [
        [chance.choice(words.split()) if chance.random() < 0.2 else w for w in line[:10]] for line in references
    ]
    return [" ".join(line) for line in hypotheses], [" ".join(line) for line in references]


def write_metrics() -> None:
    corpora = {
        "noisy": noisy_corpus(),
        "equal": (["a dog runs in the park ."], ["a dog runs in the park ."]),
        "short": (["the dog runs far"], ["the dog runs far into the dark wood today"]),
        "smoothed": (["dog the runs a far away"], ["the dog runs far from a cat"]),
        "no four-grams": (["a dog", "cats"], ["a dog", "cat"]),
        "nothing shared": (["x y z w"], ["a b c d"]),
        "empty lines": (["one two three four", "stray words", ""], ["one two three four", "", "five six"]),
        "all empty": (["", ""], ["a b", "c"]),
        "odd spaces": (["a\u00a0b\u2003c\x1cd  e\tf. "], ["a b c d e\u3000f ."]),
    }
    rows = []
    for name, (hypotheses, references) in corpora.items():
        bleu = {
            kind: round(sacrebleu.corpus_bleu(hypotheses, [references], tokenize=kind).score, 5)
            for kind in ("13a", "none", "char")
        }
        chrf = round(sacrebleu.corpus_chrf(hypotheses, [references]).score, 5)
        rows.append({"name": name, "bleu": bleu, "chrf": chrf, "hypotheses": hypotheses, "references": references})
    save("metrics.json", rows)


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
        text = tokenizer.decode(target, skip_special_tokens=True)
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
