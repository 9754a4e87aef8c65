"""Prints how many test cases passed and how many failed, from the testlog.json that `meson test` writes."""

import json
import re
import sys
from pathlib import Path

CATCH_PASSED = r"All tests passed \(\d+ assertions? in (\d+) test cases?\)|test cases:.*?(\d+) passed"
CATCH_FAILED = r"test cases:.*?(\d+) failed"
UNITTEST_RAN = r"^Ran (\d+) tests? in"


def number(pattern: str, output: str) -> int:
    match = re.search(pattern, output, re.MULTILINE)
    return int(match[match.lastindex or 0]) if match else 0


def count(result: str, output: str) -> tuple[int, int]:
    """A program that reports no numbers counts as one case. Nothing may be skipped."""
    if result == "OK":
        return number(CATCH_PASSED, output) or number(UNITTEST_RAN, output) or 1, 0
    return number(CATCH_PASSED, output), number(CATCH_FAILED, output) or 1


if __name__ == "__main__":
    tests = [json.loads(line) for line in Path(sys.argv[1]).read_bytes().splitlines()]
    counts = [count(test["result"], test.get("stdout", "") + test.get("stderr", "")) for test in tests]
    print(sum(passed for passed, _ in counts), sum(failed for _, failed in counts))
