"""Runs the shell commands of the tutorials and the README on tiny models, and checks the manual's links.

tutorials.py HEED
"""

import os
import re
import subprocess
import sys
import tempfile
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
# A folder wins over a hub name. This GPT-2 has the real one's layers and heads, and the tutorial's words as tokens.
PRELUDE = """
set -eu
heed() { [ "$1" = pull ] || command heed "$@"; }
mkdir sentence-transformers
ln -s "$ROOT/tests/store/data/architectures/bert-bare" sentence-transformers/all-MiniLM-L6-v2
yes "When Mary and John went to the store, John gave a drink to Mary" | head -200 | cat -n >words.txt
heed train --text words.txt --tokenizer bpe --layers 12 --heads 12 --width 24 --context 32 --steps 20 --out gpt2
"""


def run_page(page, heed):
    blocks = re.findall(r"```sh\n(.*?)```", page.read_text("utf-8"), re.DOTALL)
    script = "".join(block for block in blocks if not block.startswith("tools/"))
    assert "heed " in script, page
    script = re.sub(r"--minutes \d+", "--steps 5", script).replace("--demo", "--demo --steps 5")
    with tempfile.TemporaryDirectory() as folder:
        environment = os.environ | {"ROOT": str(ROOT), "PATH": f"{heed.parent}:{os.environ['PATH']}"}
        subprocess.run(["bash", "-c", PRELUDE + script], cwd=folder, env=environment, check=True)


def anchors(page):
    headings = re.findall(r"^#+ (.*)", page.read_text("utf-8"), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


def broken_links():
    for page in [*ROOT.glob("*.md"), *(ROOT / "docs").rglob("*.md")]:
        for path, anchor in re.findall(r"\]\(([\w./-]*)#?([\w-]*)\)", page.read_text("utf-8")):
            target = page.parent / path if path else page
            if not target.exists() or (anchor and anchor not in anchors(target)):
                yield f"{page.name}: {path}#{anchor}"


if __name__ == "__main__":
    for name in ["README.md", *(f"docs/tutorials/{each}.md" for each in ("train", "classifier", "gpt2"))]:
        run_page(ROOT / name, Path(sys.argv[1]).resolve())
    sys.exit("\n".join(broken_links()) or 0)
