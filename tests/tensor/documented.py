#!/usr/bin/env python3
"""Runs the tensor examples, and checks that the manual quotes their code and their output truly.

    documented.py REFERENCE_PAGE TUTORIAL EXAMPLE_PROGRAM...

Code is what stands in ```cpp blocks and in the last column of the einops table; output, what stands in ```output ones.
"""

import re
import subprocess
import sys
from pathlib import Path

EXAMPLES = Path(__file__).resolve().parents[2] / "tools" / "examples"


def squeezed(text: str) -> str:
    return "".join(text.split())


def main() -> int:
    page = "".join(Path(name).read_text(encoding="utf-8") for name in sys.argv[1:3])
    programs = [Path(name) for name in sys.argv[3:]]
    code = squeezed("".join((EXAMPLES / f"{p.name.removeprefix('example-')}.cpp").read_text("utf-8") for p in programs))
    output = "".join(subprocess.check_output([program.resolve()], text=True) for program in programs)

    blocks = re.findall(r"```cpp\n(.*?)```", page, re.DOTALL)
    calls = re.findall(r"^\| .* \| `(.*)` \|$", page.split("## einops beside heed")[1].split("\n## ")[0], re.MULTILINE)
    printed = re.findall(r"```output\n(.*?)```", page, re.DOTALL)
    # A blank line in a block may stand for code that is left out.
    quoted = [part for block in blocks for part in block.split("\n\n")] + calls
    wrong = [text for text in quoted if squeezed(text) not in code] + [text for text in printed if text not in output]
    for text in wrong:
        print(f"FAILED: no example has this:\n{text}")
    print(f"{len(quoted)} pieces of code and {len(printed)} of output were checked")
    return int(bool(wrong) or not (blocks and calls and printed))


if __name__ == "__main__":
    sys.exit(main())
