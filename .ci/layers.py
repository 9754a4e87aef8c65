"""Checks that includes point down the layers of docs/architecture.md."""

import os
import re
import sys
from collections.abc import Iterator
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent


def listed_parts() -> list[str]:
    """From the lowest to the highest. A file belongs to the longest name that starts its path."""
    rows = re.findall(r"^\| (\d) \| (.*?) \|", (ROOT / "docs/architecture.md").read_text("utf-8"), re.MULTILINE)
    names = [name for _, cell in sorted(rows) for name in re.findall(r"`(.*?)`", cell)]
    return [f"include/{name}" if name.startswith("heed/") else name for name in names]


LAYER_OF = {part: height for height, part in enumerate([*listed_parts(), "tests/"])}
TENSORS = ("include/heed/backend/", "include/heed/tensor", "include/heed/autograd", "include/heed/nn")
TOOL_LIBRARIES = (
    "fmt/",
    "nlohmann/",
    "hwy/",
    "curl/",
    "cxxopts",
    "sentencepiece",
    "utf8proc",
    "pcre2",
    "zlib",
    "archive",
    "unicode/",
    "expat",
    "openssl/",
    "librsvg/",
    "gvc",
)
INCLUDE = re.compile(r'\s*#\s*include\s*[<"]([^>"]+)[>"]')


def part_of(path: str) -> str | None:
    return max((part for part in LAYER_OF if path.startswith(part)), key=len, default=None)


def resolve(root: Path, file: str, name: str) -> str:
    """The included file's path in the checkout, or just its name when it is another library's."""
    for folder in [os.path.dirname(file), "include", "src", "tests", "tools", "tools/heed"]:
        if (root / folder / name).is_file():
            return os.path.normpath(os.path.join(folder, name))
    return name


def objection(file: str, included: str) -> str | None:
    if file.startswith("include/") and included.startswith(("src/", *TOOL_LIBRARIES)):
        return "a public header needs nothing but other public headers, xtensor and xtensor-blas"
    if file.startswith(("src/data/", "src/tokenize/", "src/metrics/")) and included.startswith(TENSORS):
        return "readers, tokenizers and metrics know no tensors"
    own, other = part_of(file), part_of(included)
    if own and other and own != other and LAYER_OF[other] >= LAYER_OF[own]:
        return f"{other} is not below {own}"
    return None


def faults(root: Path) -> Iterator[str]:
    for top in ["include", "src", "tools"]:
        for path in sorted((root / top).rglob("*.[ch]pp*")):
            file = path.relative_to(root).as_posix()
            if part_of(file) is None:
                yield f"{file}: is on no layer; give it one in docs/architecture.md"
            for number, line in enumerate(path.read_text(encoding="utf-8").splitlines(), 1):
                if (match := INCLUDE.match(line)) and (reason := objection(file, resolve(root, file, match[1]))):
                    yield f"{file}:{number}: includes {match[1]}, but {reason}"


if __name__ == "__main__":
    sys.exit("\n".join(faults(ROOT)) or None)
