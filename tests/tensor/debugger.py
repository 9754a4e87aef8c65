#!/usr/bin/env python3
"""Has gdb print the tensors of debuggee.cpp, and compares that with its comments.

debugger.py GDB PROGRAM
"""

import re
import subprocess
import sys
from pathlib import Path

HERE = Path(__file__).resolve().parent
SKIPPED = 77


def main(gdb: str, program: str) -> int:
    cases = re.findall(r"  // (.*)\n  const .*? (\w+)(?: =|;)", (HERE / "debuggee.cpp").read_text())
    script = HERE.parents[1] / "tools/gdb/heed_printers.py"
    commands = [f"source {script}", "break stop", "run", "up", *(f"print {name}" for _, name in cases)]
    arguments = [gdb, "-batch", "-nx", *(f"-ex={command}" for command in commands), program]
    result = subprocess.run(arguments, capture_output=True, text=True)
    print(result.stdout, result.stderr)
    if "ptrace" in result.stderr or "Python scripting is not supported" in result.stderr:
        return SKIPPED
    shown = re.findall(r"^\$\d+ = (.*)", result.stdout, re.MULTILINE)
    return int(not cases or shown != [text for text, _ in cases])


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
