"""Measures `heed translate --document` on English-German sentences that are joined five to a line and marked up.

    documents.py google-t5/t5-small val.en val.de --prefix "translate English to German:"

BLEU is that of whole lines, with the added tags and literals taken out again. A sentence is lost if the line lacks
most of the word pairs of its translation by itself, and most of its long words too.
"""

import argparse
import json
import random
import re
import tempfile
from itertools import pairwise
from pathlib import Path

from measure import print_header, print_row, read_lines, run

LITERALS = ["https://example.org/a?b={}&c=d", "user{}@example.org", "{{name{}}}", "%{}$s", "😍"]
LITERAL = re.compile(r"https://example\.org/a\?b=\d+&c=d|user\d+@example\.org|\{name\d+\}|%\d+\$s|😍")
TAG = re.compile(r"</?[bi]>|<a id=\w+>|</a>")
# A link around one of these words should come out around its translation.
STEMS = {"man": "mann", "woman": "frau", "dog": "hund", "girl": "mädchen", "boy": "junge", "water": "wasser"}
STEMS |= {"red": "rot", "blue": "blau", "white": "wei", "black": "schwarz", "street": "stra", "shirt": "hemd|shirt"}


def with_tags(sentence: str, draw: random.Random) -> str:
    words = [f"<a id={word}>{word}</a>" if word in STEMS else word for word in sentence.split()]
    first, last = sorted(draw.randrange(len(words)) for _ in range(2))
    inner = draw.randint(first, last)
    words[inner] = f"<i>{words[inner]}</i>"
    words[first] = "<b>" + words[first]
    words[last] += "</b>"
    return " ".join(words)


def with_literal(sentence: str, draw: random.Random) -> str:
    words = sentence.split(" ")
    gaps = [i for i in range(1, len(words)) if not words[i].startswith("id=")]
    words.insert(draw.choice(gaps), draw.choice(LITERALS).format(draw.randint(1, 99)))
    return " ".join(words)


def joined(sentences: list[str]) -> list[str]:
    return [" ".join(sentences[i : i + 5]) for i in range(0, len(sentences), 5)]


def stripped(line: str) -> str:
    return " ".join(LITERAL.sub("", TAG.sub("", line)).split())


def is_lost(sentence: str, line: str) -> bool:
    words = re.findall(r"\w+", sentence.lower())
    text = " ".join(re.findall(r"\w+", line.lower()))
    pairs, long_words = [f"{a} {b}" for a, b in pairwise(words)], [word for word in words if len(word) > 4]
    return all(2 * sum(part in text for part in parts) < len(parts) for parts in (pairs, long_words))


def is_nested(line: str) -> bool:
    open_tags: list[str] = []
    for tag in TAG.findall(line):
        if tag[1] != "/":
            open_tags.append(tag[1])
        elif not open_tags or open_tags.pop() != tag[2]:
            return False
    return not open_tags


def intact(pattern: re.Pattern[str], sources: list[str], lines: list[str]) -> str:
    """Of the lines with such a thing, those that have each as often as their source."""
    kept = [
        sorted(given) == sorted(pattern.findall(line)) and (pattern != TAG or is_nested(line))
        for source, line in zip(sources, lines, strict=True)
        if (given := pattern.findall(source))
    ]
    return f"{sum(kept)} of {len(kept)}" if kept else ""


def links_on_target(lines: list[str]) -> str:
    links = [(STEMS[word], text, line) for line in lines for word, text in re.findall(r"<a id=(\w+)>(.*?)</a>", line)]
    hits = [
        bool(re.search(stem, text.lower())) for stem, text, line in links if re.search(stem, stripped(line).lower())
    ]
    return f"{100 * sum(hits) / len(hits):.1f}%" if hits else ""


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("model")
    parser.add_argument("source", type=Path)
    parser.add_argument("reference", type=Path)
    parser.add_argument("--prefix", default="")
    parser.add_argument("--lines", type=int, help="use only this many sentences")
    parser.add_argument("--build", type=Path, default=Path("build"))
    arguments = parser.parse_args()
    tool = arguments.build / "tools/heed/heed"
    sentences = read_lines(arguments.source)[: arguments.lines]
    draw = random.Random(1)
    tagged = [with_tags(sentence, draw) for sentence in sentences]
    cases = [
        ("one sentence a line", sentences, []),
        ("five a line", joined(sentences), []),
        ("five a line, `--document`", joined(sentences), ["--document"]),
        ("with tags", joined(tagged), ["--document"]),
        ("with tags and literals", joined([with_literal(sentence, draw) for sentence in tagged]), ["--document"]),
    ]

    print_header(
        "Input",
        "BLEU",
        "Sentences lost",
        "Lines with tags intact",
        "With literals intact",
        "Links on their word",
        "Seconds",
    )
    with tempfile.TemporaryDirectory() as folder:

        def saved(name: str, lines: list[str]) -> Path:
            Path(folder, name).write_text("\n".join(lines) + "\n", encoding="utf-8")
            return Path(folder, name)

        reference = saved("reference", joined(read_lines(arguments.reference)[: arguments.lines]))
        singles: list[str] = []
        for name, sources, flags in cases:
            model = ["--model", arguments.model, f"--prefix={arguments.prefix}", "--beam=1", "--threads=1"]
            done = run(tool, "translate", *model, *(flags or ["--no-document"]), "--input", saved("source", sources))
            lines = done.output.removesuffix("\n").split("\n")
            if not singles:
                singles, sources, lines = lines, joined(sources), joined(lines)
            plain = [stripped(line) for line in lines]
            scores = run(
                tool, "eval", "--hypothesis", saved("hypothesis", plain), "--reference", reference, "--format=json"
            )
            lost = sum(is_lost(single, plain[i // 5]) for i, single in enumerate(singles))
            kept = [intact(TAG, sources, lines), intact(LITERAL, sources, lines), links_on_target(lines)]
            print_row(name, f"{json.loads(scores.output)['bleu']:.2f}", lost, *kept, f"{done.seconds:.0f}")


if __name__ == "__main__":
    main()
