"""Write tests/tokenize/expected/pipelines: tiny tokenizers of each kind, and what `tokenizers` makes of a few lines.

    python3 tools/reference/pipeline_values.py

The text is synthetic. Needs tokenizers.
"""

import json
import shutil
from pathlib import Path

from tokenizers import AddedToken, Regex, Tokenizer, decoders, models, normalizers, pre_tokenizers, processors, trainers

OUT = Path(__file__).resolve().parents[2] / "tests/tokenize/expected/pipelines"
TRAINING = ["The cat's hat isn't there, and the other cat sat on 1234 mats.", "Grüße aus der Straße: 犬 и кот!"] * 3
LINES = [
    "",
    "The cat isn't there.",
    "  THE  Straße,\tGru\u0308ße\n\n ﬁ 12345 ",
    "犬猫 кот 👩‍🔬\u00a0a\u200b\x00 ▁the",
    "<s>the <mask> hat</s> [X] cathat a[X]  ",
]
WORDS = r"(?i:'s|'t)|[^\r\n\p{L}\p{N}]?\p{L}+|\p{N}{1,3}| ?[^\s\p{L}\p{N}]+|\s+(?!\S)|\s+"
SPECIAL = ["<s>", "</s>", "<unk>", AddedToken("<mask>", lstrip=True, special=True)]
BYTES = pre_tokenizers.ByteLevel.alphabet()


def trained(model: models.Model, trainer: trainers.Trainer, **parts: object) -> Tokenizer:
    tokenizer = Tokenizer(model)
    for name, part in parts.items():
        setattr(tokenizer, name, part)
    tokenizer.train_from_iterator(TRAINING, trainer)
    tokenizer.add_tokens([AddedToken("[X]", single_word=True, rstrip=True, normalized=False), "cathat"])
    return tokenizer


def template(single: str, pair: str) -> processors.PostProcessor:
    return processors.TemplateProcessing(single=single, pair=pair, special_tokens=[("<s>", 0), ("</s>", 1)])


TOKENIZERS = {
    "roberta": trained(
        models.BPE(),
        trainers.BpeTrainer(vocab_size=290, special_tokens=SPECIAL, initial_alphabet=BYTES),
        pre_tokenizer=pre_tokenizers.ByteLevel(add_prefix_space=False),
        post_processor=processors.RobertaProcessing(("</s>", 1), ("<s>", 0), add_prefix_space=False),
        decoder=decoders.ByteLevel(),
    ),
    "llama3": trained(
        models.BPE(ignore_merges=True),
        trainers.BpeTrainer(vocab_size=290, special_tokens=SPECIAL, initial_alphabet=BYTES),
        normalizer=normalizers.NFC(),
        pre_tokenizer=pre_tokenizers.Sequence(
            [pre_tokenizers.Split(Regex(WORDS), "isolated"), pre_tokenizers.ByteLevel(False, use_regex=False)]
        ),
        post_processor=template("<s> $A", "<s> $A <s>:1 $B:1"),
        decoder=decoders.ByteLevel(),
    ),
    "mistral": trained(
        models.BPE(unk_token="<unk>", byte_fallback=True, fuse_unk=True),
        trainers.BpeTrainer(vocab_size=330, special_tokens=SPECIAL + [f"<0x{byte:02X}>" for byte in range(256)]),
        normalizer=normalizers.Sequence([normalizers.Prepend("▁"), normalizers.Replace(" ", "▁")]),
        post_processor=template("<s> $A", "<s> $A <s>:1 $B:1"),
        decoder=decoders.Sequence(
            [decoders.Replace("▁", " "), decoders.ByteFallback(), decoders.Fuse(), decoders.Strip(" ", 1, 0)]
        ),
    ),
    "bert": trained(
        models.WordPiece(unk_token="<unk>"),
        trainers.WordPieceTrainer(vocab_size=80, special_tokens=SPECIAL),
        normalizer=normalizers.BertNormalizer(),
        pre_tokenizer=pre_tokenizers.BertPreTokenizer(),
        post_processor=processors.BertProcessing(("</s>", 1), ("<s>", 0)),
        decoder=decoders.WordPiece(),
    ),
    "unigram": trained(
        models.Unigram(),
        trainers.UnigramTrainer(vocab_size=60, special_tokens=SPECIAL, unk_token="<unk>"),
        normalizer=normalizers.Sequence([normalizers.NFKC(), normalizers.Replace(Regex(" {2,}"), " ")]),
        pre_tokenizer=pre_tokenizers.Metaspace(),
        post_processor=template("<s> $A </s>", "<s> $A </s> </s> $B </s>"),
        decoder=decoders.Metaspace(),
    ),
    "word": trained(
        models.WordLevel(unk_token="<unk>"),
        trainers.WordLevelTrainer(special_tokens=SPECIAL),
        normalizer=normalizers.Sequence([normalizers.NFKD(), normalizers.StripAccents(), normalizers.Lowercase()]),
        pre_tokenizer=pre_tokenizers.Sequence([pre_tokenizers.Whitespace(), pre_tokenizers.Digits(True)]),
    ),
}


def values(tokenizer: Tokenizer, text: str, pair: str | None = None) -> dict[str, object]:
    encoding = tokenizer.encode(text, pair)
    sources = [(pair or "") if sequence else text for sequence in encoding.sequence_ids]
    return {
        "text": text,
        "pair": pair,
        "ids": encoding.ids,
        "type_ids": encoding.type_ids,
        "offsets": [len(s[:at].encode()) for s, ends in zip(sources, encoding.offsets, strict=True) for at in ends],
        "decoded": tokenizer.decode(encoding.ids, skip_special_tokens=False),
    }


shutil.rmtree(OUT, ignore_errors=True)
for name, made in TOKENIZERS.items():
    description = json.loads(made.to_str())
    # The trainer takes the bytes only as added tokens, and published files have them in the vocabulary alone.
    description["added_tokens"] = [each for each in description["added_tokens"] if each["content"][:3] != "<0x"]
    saved = json.dumps(description, ensure_ascii=False, separators=(",", ":"))
    loaded = Tokenizer.from_str(saved)
    cases = [values(loaded, line) for line in LINES] + [values(loaded, LINES[1], "the hat")]
    (OUT / name).mkdir(parents=True)
    (OUT / name / "tokenizer.json").write_text(saved + "\n")
    (OUT / name / "lines.json").write_text(json.dumps({"cases": cases}, separators=(",", ":")) + "\n")
