#!/usr/bin/env python3
"""Count the lines on which heed's reading of a tokenizer.json agrees with `tokenizers`.

    ninja -C build tools/peers/tokenizer-probe
    tools/peers/tokenizers_agree.py --text FILE... --models openai-community/gpt2 FOLDER... [--learn FILE] [--time]

Half of the lines come from the files. The others are synthetic: words of those files and of many scripts, code, emoji,
odd whitespace and the tokenizer's own added tokens, in random order. Every tenth line is encoded with a pair. Needs
tokenizers and transformers. Exits 1 if any ids differ.
"""

import argparse
import json
import random
import subprocess
import sys
import tempfile
from collections import Counter
from pathlib import Path
from typing import Any

import huggingface_hub
import tokenizers
import transformers

FILES = ["tokenizer*.json", "special_tokens_map.json", "added_tokens.json", "vocab.*", "merges.txt", "config.json"]
SPACES = [*" " * 30, "", "", "  ", "    ", "\r\n", "\n\n", " \n", *"\t\n\r\v\f\x85\xa0\u1680\u2003\u2028\u202f\u3000"]
PHRASES = """Привет, ЁЖИК ΟΔΟΣ ἀρχή İstanbul ıI straße ẞ Ǆ ﬁne ① ½ x² ｆｕｌｌ ｶﾞ ㈱
    مَرْحَبًا ١٢٣ שָׁלוֹם नमस्ते क़ि বাংলা தமிழ் สวัสดี น้ำ
    ພາສາ བོད་ မြန်မာ ქართული Հայերեն አማርኛ ᏣᎳᎩ 한국어 \u1112\u1161\u11ab 日本語の、カタカナ。 中文 𠀋 Việt Vie\u0323\u0302t
    e\u0301 a\u0301\u0323 \u0301 😀 👩‍👩‍👧 👍🏽 🇩🇪 ❤️ 1️⃣ \u200b \u200d \u180e
    \ufeff \xad \u202e \ufffd \ue000 \x00 \x1b \x7f
    ▁ ▁▁a Ġ ## ##ing don't I'LL we've 's ’s 1234567 3.14 1,000 $5 ... --- !!! mmm aaaaaaa <0x41> </s
    if(x!=0){return&y;} std::vector<int> a_b__c #include https://a.b/c?d=e&f=%20 \\n `x` \"\"\" a@b.c"""
# Letters, marks, digits and signs of Latin, Greek, Cyrillic, Hebrew, Arabic, Devanagari, Thai, CJK and emoji.
BLOCKS = [(0x21, 0x7E), (0xA1, 0x36F), (0x391, 0x3A1), (0x400, 0x4FF), (0x5D0, 0x5EA), (0x621, 0x655), (0x900, 0x97F)]
BLOCKS += [(0xE01, 0xE3A), (0x2010, 0x205E), (0x3041, 0x3096), (0x4E00, 0x9FA5), (0xAC00, 0xD7A3), (0x1F600, 0x1F64F)]


def make_lines(real: list[str], added: list[str], count: int) -> list[str]:
    chance = random.Random(1)
    lines = chance.sample(real, min(len(real), count // 2))
    words, phrases = " ".join(lines).split(), PHRASES.split()

    def word() -> str:
        scrambled = "".join(chr(chance.randint(*chance.choice(BLOCKS))) for _ in range(chance.randint(1, 5)))
        choices = [chance.choice(words), chance.choice(phrases), scrambled, chance.choice(added or words)]
        return chance.choices(choices, [6, 6, 2, 1])[0]

    while len(lines) < count:
        start = chance.choice(SPACES) if chance.random() < 0.2 else ""
        lines.append(start + "".join(word() + chance.choice(SPACES) for _ in range(chance.randint(0, 12))))
    return lines


def ask(program: str, requests: list[dict[str, Any]]) -> list[Any]:
    text = "".join(json.dumps(request) + "\n" for request in requests)
    replies = [json.loads(line) for line in subprocess.check_output([program], input=text.encode()).splitlines()]
    for reply in replies:
        if isinstance(reply, dict) and "error" in reply:
            sys.exit(reply["error"])
    return replies


def peer_of(folder: Path) -> tokenizers.Tokenizer:
    if (folder / "tokenizer.json").exists():
        return tokenizers.Tokenizer.from_file(str(folder / "tokenizer.json"))
    return transformers.AutoTokenizer.from_pretrained(folder).backend_tokenizer


def expected(peer: tokenizers.Tokenizer, added: dict[int, Any], text: str, pair: str | None = None) -> dict[str, Any]:
    """What the probe should answer."""
    peer.encode_special_tokens = False
    encoding = peer.encode(text, pair)
    sources = [(pair or "") if sequence else text for sequence in encoding.sequence_ids]
    peer.encode_special_tokens = True
    plain = peer.encode(text, add_special_tokens=False).ids
    special = {id for id in plain if id in added and added[id].special and added[id].content in text}
    return {
        "ids": encoding.ids,
        # Unigram finds special tokens in its own vocabulary even when told not to, and heed does not.
        "plain": None if type(peer.model).__name__ == "Unigram" and special & set(plain) else plain,
        "type_ids": encoding.type_ids,
        "word_ids": [-1 if word is None else word for word in encoding.word_ids],
        "offsets": [[len(s[:at].encode()) for at in ends] for s, ends in zip(sources, encoding.offsets, strict=True)],
        "decoded": peer.decode(encoding.ids, skip_special_tokens=False),
    }


def compare(program: str, name: str, folder: Path, real: list[str], count: int, show: int) -> bool:
    peer = peer_of(folder)
    added = peer.get_added_tokens_decoder()
    lines = make_lines(real, [token.content for token in added.values()], count)
    requests = [{"text": line} | ({"pair": lines[i - 1]} if i % 10 == 0 else {}) for i, line in enumerate(lines)]
    with tempfile.TemporaryDirectory() as saved:
        seconds, _, *replies = ask(program, [{"load": str(folder)}, {"save": saved}, *requests])
        reloaded = transformers.AutoTokenizer.from_pretrained(saved)
    wrong: Counter[str] = Counter()
    for request, ours in zip(requests, replies, strict=True):
        theirs = expected(peer, added, **request)
        theirs["saved"] = reloaded.backend_tokenizer.encode(*request.values()).ids
        ours["saved"] = ours["ids"]
        for key, value in theirs.items():
            value = ours[key] if value is None else value
            wrong[key] += ours[key] != value
            if ours[key] != value and wrong[key] <= show:
                print(f"  {key} of {request!a}\n    heed {ours[key]!a}\n    peer {value!a}")
    equal = ", ".join(f"{key} {count - faults}" for key, faults in wrong.items())
    print(f"{name}: loads in {seconds:.3f} s; equal of {count}: {equal}", flush=True)
    return wrong["ids"] + wrong["plain"] == 0


def time_long_words(program: str, folder: Path) -> None:
    for unit in ("a", "the", " ", "7", "語", "\u0301"):
        texts = [unit * (size // len(unit.encode())) for size in (1 << 20, 4 << 20)]
        _, one, four = ask(program, [{"load": str(folder)}, *({"time": text} for text in texts)])
        print(f"  {unit!a} for 1 MB {one:.2f} s, for 4 MB {four:.2f} s", flush=True)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--program", default="build/tools/peers/tokenizer-probe")
    parser.add_argument("--text", type=Path, nargs="+", required=True, help="plain UTF-8 to take lines from")
    parser.add_argument("--models", nargs="*", default=[], help="folders, or names on the hub")
    parser.add_argument("--learn", type=Path, help="also compare the tokenizers that heed learns from this text")
    parser.add_argument("--lines", type=int, default=10000)
    parser.add_argument("--show", type=int, default=0, help="differences of each kind to print")
    parser.add_argument("--time", action="store_true", help="also time words of megabytes")
    options = parser.parse_args()
    files = [file.read_bytes().decode().split("\n") for file in options.text]
    real = [line for lines in files for line in random.Random(1).sample(lines, min(len(lines), 2000))]

    results = []
    for name in options.models:
        folder = Path(name if Path(name).is_dir() else huggingface_hub.snapshot_download(name, allow_patterns=FILES))
        results.append(compare(options.program, name, folder, real, options.lines, options.show))
        if options.time:
            time_long_words(options.program, folder)
    for kind in ("char", "bpe") if options.learn else ():
        text = options.learn.read_bytes().decode()
        with tempfile.TemporaryDirectory() as saved:
            requests = [{"learn": kind, "text": text, "size": 0}, {"save": saved}, {"time": text}]
            learning, size, encoding = ask(options.program, requests)
            name = f"{kind} ({size} tokens learned in {learning:.2f} s, the text encoded in {encoding:.2f} s)"
            results.append(compare(options.program, name, Path(saved), real, options.lines, options.show))
    return 0 if results and all(results) else 1


if __name__ == "__main__":
    sys.exit(main())
