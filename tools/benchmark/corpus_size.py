"""Enlarges a corpus, and prints how long heed takes to start training on it and how much memory it needs.

    corpus_size.py train.en train.de --scales 1 10 100

The added pairs are synthetic. Each joins the start of one real pair to the end of another, and on each side one word
becomes a new compound. So no pair occurs twice, and the number of different words keeps growing.
"""

import argparse
import random
import tempfile
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

from measure import print_header, print_row, read_lines, run


def words_of(file: Path) -> list[list[str]]:
    return [line.split() for line in read_lines(file)]


def spliced(start: list[str], end: list[str], cut: float, vocabulary: list[str], chance: random.Random) -> str:
    words = start[: round(cut * len(start))] + end[int(cut * len(end)) :] or [""]
    words[int(chance.random() * len(words))] += chance.choice(vocabulary)
    return " ".join(words)


def enlarge(files: list[Path], scale: int, table: Path) -> None:
    sides = [words_of(file) for file in files]
    vocabularies = [sorted({word for line in side for word in line}) for side in sides]
    count = len(sides[0])
    chance = random.Random(1)
    real = ["\t".join(" ".join(side[i]) for side in sides) for i in range(count)]
    seen = {hash(pair) for pair in real}
    partial = table.with_suffix(".partial")
    with partial.open("w", encoding="utf-8") as output:
        output.writelines(pair + "\n" for pair in real)
        left = (scale - 1) * count
        while left > 0:
            i, j, cut = chance.randrange(count), chance.randrange(count), chance.uniform(0.25, 0.75)
            pair = "\t".join(spliced(s[i], s[j], cut, v, chance) for s, v in zip(sides, vocabularies, strict=True))
            if hash(pair) not in seen:
                seen.add(hash(pair))
                output.write(pair + "\n")
                left -= 1
    partial.rename(table)


def measure(arguments: argparse.Namespace, table: Path, folder: Path) -> list[str]:
    train = [arguments.build / "tools/heed/heed", "train", "--data", table, "--columns=1,2", "--resume"]
    train += ["--blocks=original", "--optimizer=adamw"]
    train += ["--out", folder / "model", "--cache", folder / "cache", "--threads", arguments.threads]
    train += ["--batch-tokens=2048", "--valid-every", arguments.steps]
    first = run(*train, "--pause-at=1")
    resumed = run(*train, "--pause-at=2")
    training = run(*train, "--pause-at", arguments.steps)
    cached = sum(file.stat().st_size for file in (folder / "cache").iterdir())
    sizes = table.stat().st_size / 1e6, cached / 1e6, first.megabytes, training.megabytes
    return [f"{first.seconds:.1f} s", f"{resumed.seconds:.1f} s", *(f"{size:.0f} MB" for size in sizes)]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("files", type=Path, nargs=2, metavar="FILE", help="the source and the target")
    parser.add_argument("--scales", type=int, nargs="+", default=[1, 10, 100])
    parser.add_argument("--steps", type=int, default=30, help="to train for; the last is validated and saved")
    parser.add_argument("--threads", type=int, default=2)
    parser.add_argument("--build", type=Path, default=Path("build"))
    parser.add_argument("--corpora", type=Path, help="a folder that keeps the enlarged corpora for another call")
    arguments = parser.parse_args()

    count = len(words_of(arguments.files[0]))
    print_header("Scale", "Pairs", "First step", "On resuming", "Text", "Tokens", "Peak at first", "Peak in training")
    for scale in arguments.scales:
        with tempfile.TemporaryDirectory() as name:
            table = (arguments.corpora or Path(name)) / f"{arguments.files[0].name}.{scale}.tsv"
            if not table.exists():
                table.parent.mkdir(parents=True, exist_ok=True)
                # A child's peak memory starts from its parent's, so this process must stay small.
                with ProcessPoolExecutor(1) as other:
                    other.submit(enlarge, arguments.files, scale, table).result()
            print_row(f"{scale}×", f"{scale * count:,}", *measure(arguments, table, Path(name)))


if __name__ == "__main__":
    main()
