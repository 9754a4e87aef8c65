"""What the benchmarks share: reading text, running a program, and printing what was measured."""

import gzip
import json
import os
import subprocess
import tempfile
import time
from dataclasses import dataclass
from pathlib import Path

# Without these, PyTorch spends much of its time in page faults.
KEEP_FREED_MEMORY = {"MALLOC_MMAP_THRESHOLD_": str(1 << 32), "MALLOC_TRIM_THRESHOLD_": str(1 << 32)}


@dataclass
class Run:
    output: str
    seconds: float
    megabytes: float  # peak resident memory


def run(*command: object, environment: dict[str, str] | None = None) -> Run:
    words = [str(word) for word in command]
    with tempfile.TemporaryFile("w+", encoding="utf-8") as output, tempfile.TemporaryFile("w+") as errors:
        start = time.perf_counter()
        child = subprocess.Popen(words, stdout=output, stderr=errors, env=os.environ | (environment or {}))
        _, status, usage = os.wait4(child.pid, 0)
        seconds = time.perf_counter() - start
        child.returncode = status
        output.seek(0)
        errors.seek(0)
        if status != 0:
            raise SystemExit(f"{' '.join(words)} failed:\n{errors.read()}")
        return Run(output.read(), seconds, usage.ru_maxrss * 1024 / 1e6)


def training_speed(folder: Path, untimed_steps: int) -> float:
    """Target tokens a second, from the log of a heed run that logged every step."""
    lines = [json.loads(line) for line in (folder / "log.jsonl").read_text().splitlines()]
    first, last = lines[untimed_steps - 1], lines[-1]
    return (last["target_tokens"] - first["target_tokens"]) / (last["seconds"] - first["seconds"])


def read_lines(file: Path) -> list[str]:
    """As heed counts them: `splitlines` would also cut at separators inside a line."""
    data = gzip.decompress(file.read_bytes()) if file.suffix == ".gz" else file.read_bytes()
    return data.decode().removesuffix("\n").split("\n")


def print_row(*cells: object) -> None:
    print("| " + " | ".join(str(cell) for cell in cells) + " |", flush=True)


def print_header(*cells: str) -> None:
    print_row(*cells)
    print("|" + "---|" * len(cells))
