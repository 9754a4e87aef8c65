#!/usr/bin/env python3
"""The example GPT learns a synthetic text, and does the same on the checked device as on the CPU."""

import re
import subprocess
import sys
import tempfile
from pathlib import Path

with tempfile.TemporaryDirectory() as folder:
    text = Path(folder, "text.txt")
    text.write_text("".join(f"{n} and {n % 7} make {n + n % 7}.\n" for n in range(400)))
    cpu, checked = (
        subprocess.check_output([sys.argv[1], text, "40", "1", Path(folder, device), device], text=True)
        for device in ["cpu", "checked"]
    )
    assert Path(folder, "cpu").read_bytes() == Path(folder, "checked").read_bytes(), "the weights differ"

early, late = map(float, re.findall(r"loss (\S+)", cpu))
assert late < early < 3, cpu
assert re.sub(r"seconds \S+", "", cpu) == re.sub(r"seconds \S+", "", checked), cpu + checked
