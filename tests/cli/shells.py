"""Presses Tab in real shells, and reads the man page with man. The one argument is the tool."""

import os
import pty
import re
import select
import shutil
import signal
import subprocess
import sys
import tempfile
import unittest
from pathlib import Path

SKIPPED = 77
FIXTURES = Path(__file__).resolve().parents[1] / "store" / "data"

# Each makes Ctrl-T print the line that is being edited.
BASH = r"""bind -x '"\C-t": printf "<%s>\n" "line:$READLINE_LINE"'"""
ZSH = r"""show() { printf '<%s>\n' "line:$BUFFER" }; zle -N show; bindkey -e '^T' show; autoload compinit"""

# What is typed after "heed ", and what one Tab makes of it.
COMPLETIONS = {
    "transl": "translate",
    "--ver": "--version",
    "help expo": "help export",
    "completion z": "completion zsh",
    "train --label": "train --label-smoothing",
    "train --resume --preset ba": "train --resume --preset base",
    "train --preset=sm": "train --preset=small",
    "attend --layer me": "attend --layer mean",
    "translate --input my": r"translate --input my\ text.en",
    "translate --input=my": r"translate --input=my\ text.en",
    "translate -i ~/my": r"translate -i ~/my\ text.en",
    "train --out en": "train --out en-de",
    "translate -m en": "translate -m en-de",
    "translate --model some": "translate --model someone/marian",
    "translate 'a dog' --prec": "translate 'a dog' --precision",
    "attend --target a --target-f": "attend --target a --target-file",
    # The same name takes a file in one command and text in another.
    "score --target my": r"score --target my\ text.en",
    "attend --target my": "attend --target my",
    "translate --beam my": "translate --beam my",
    "translate -- --prec": "translate -- --prec",
    "translate --ablate cross:": "translate --ablate cross:",
    "eval --label": "eval --label",
}


def heed(*arguments: str) -> str:
    return subprocess.check_output(["heed", *arguments], text=True)


class Shell:
    """An interactive shell on a terminal of its own."""

    def __init__(self, command: list[str], setup: str) -> None:
        self.pid, self.terminal = pty.fork()
        if self.pid == 0:
            os.execvp(command[0], command)
        self.ask(f"{setup}; PS1='<ready'':>'\n", "ready")

    def ask(self, keys: str, label: str) -> str:
        os.write(self.terminal, keys.encode())
        shown = ""
        while not (match := re.search(f"<{label}:(.*?)>", shown)):
            if not select.select([self.terminal], [], [], 120)[0]:
                raise TimeoutError(shown)
            shown += os.read(self.terminal, 65536).decode(errors="replace")
        return match[1]

    def complete(self, typed: str) -> str:
        return self.ask(f"\x15{typed}\t\x14", "line")

    def close(self) -> None:
        os.kill(self.pid, signal.SIGKILL)
        os.waitpid(self.pid, 0)
        os.close(self.terminal)


class ShellTest(unittest.TestCase):
    def check(self, command: list[str], setup: str) -> None:
        shell = Shell(command, setup)
        self.addCleanup(shell.close)
        for typed, wanted in COMPLETIONS.items():
            with self.subTest(typed):
                self.assertEqual(shell.complete(f"heed {typed}").rstrip(" =/"), f"heed {wanted}")

    def test_bash(self) -> None:
        self.check(["bash", "--norc"], f"{BASH}; source <(heed completion bash)")

    def test_zsh_sourced(self) -> None:
        self.check(["zsh", "-f"], f"{ZSH}; compinit -u -D; source <(heed completion zsh)")

    def test_zsh_installed(self) -> None:
        Path("functions").mkdir()
        Path("functions/_heed").write_text(heed("completion", "zsh"))
        self.check(["zsh", "-f"], f"{ZSH}; fpath=(~/functions $fpath); compinit -u -D")

    def test_man_shows_every_line_of_the_help_without_a_warning(self) -> None:
        man = subprocess.run(["man", "--warnings=w", "-l", "-"], input=heed("manual"), capture_output=True, text=True)
        self.assertEqual((man.returncode, man.stderr), (0, ""))
        page = "".join(man.stdout.split())
        commands = re.findall(r"^  (\w+)   ", heed("--help"), re.MULTILINE)
        self.assertIn("train", commands)
        for command in commands:
            for line in heed(command, "--help").splitlines():
                if not re.fullmatch(r"\w.*:", line):
                    self.assertTrue("".join(line.split()) in page, line)


def furnish(home: Path) -> None:
    """Gives the shells files, a folder and a cached model to find."""
    for name in ["my text.en", "english.txt"]:
        (home / name).touch()
    (home / "en-de").mkdir()
    cached = home / "hub" / "models--someone--marian"
    shutil.copytree(FIXTURES / "marian", cached / "snapshots" / "commit")
    (cached / "refs").mkdir()
    (cached / "refs" / "main").write_text("commit")


def main() -> int:
    if missing := [name for name in ["bash", "zsh", "man"] if shutil.which(name) is None]:
        print("Not installed:", *missing)
        return 1 if os.environ.get("CI") == "true" else SKIPPED
    path = f"{Path(sys.argv[1]).resolve().parent}:{os.environ['PATH']}"
    with tempfile.TemporaryDirectory() as home:
        furnish(Path(home))
        os.chdir(home)
        os.environ.update(
            PATH=path, HOME=home, HF_HUB_CACHE=f"{home}/hub", TERM="dumb", INPUTRC=os.devnull, LC_ALL="C.UTF-8"
        )
        return 0 if unittest.main(argv=sys.argv[:1], exit=False).result.wasSuccessful() else 1


if __name__ == "__main__":
    sys.exit(main())
