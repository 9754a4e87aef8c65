"""Runs clang-tidy on all C++ of the checkout.

clang-tidy spends nearly all its time in the standard library, xtensor and Catch2, so the files below a folder such as
src/data are checked as one translation unit. Files that do not compile together, because they share a private name,
are split up.
"""

import argparse
import json
import os
import re
import shlex
import subprocess
import sys
import tempfile
import time
from collections import defaultdict
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
# Flags for output files, and those that clang does not share with g++.
IGNORED_FLAG = re.compile(r"-(c|MD|Werror|fdiagnostics-color.*|fpch-preprocess|Winvalid-pch|Wno-subobject-linkage)$")
FLAGS_WITH_A_FILE = {"-o", "-MQ", "-MF"}
# They need libraries that just their own checks in tools/check-embedding install.
UNCHECKED = {"tools/embedding/matrices.cpp", "tools/embedding/mdspan.cpp"}


@dataclass
class Unit:
    files: list[Path]
    flags: list[str]


def flags_of(command: str, source: str) -> list[str]:
    words = shlex.split(command)
    words = words[next(i for i, word in enumerate(words) if word.startswith("-")) :]
    return [
        word
        for before, word in zip(["", *words], words, strict=False)
        if not ({before, word} & FLAGS_WITH_A_FILE or IGNORED_FLAG.match(word) or word == source)
    ]


def compile_flags(build: Path) -> dict[Path, list[str]]:
    flags: dict[Path, list[str]] = {}
    for entry in json.loads((build / "compile_commands.json").read_text()):
        source = (build / entry["file"]).resolve()
        # The file of a unity build stands for the sources that it includes.
        generated = source.is_relative_to(build) and source.is_file()
        included = re.findall(r'#include ?[<"](.*\.cpp)[>"]', source.read_text()) if generated else []
        for file in [source, *((build / name).resolve() for name in included)]:
            flags.setdefault(file, flags_of(entry["command"], entry["file"]))
    return flags


def units(build: Path, paths: list[str]) -> list[Unit]:
    listing = ["git", "ls-files", "--cached", "--others", "--exclude-standard", "--", *paths]
    names = subprocess.check_output(listing, cwd=ROOT, text=True).splitlines()
    files = [ROOT / name for name in sorted(names) if name.endswith((".cpp", ".hpp")) and name not in UNCHECKED]
    flags = compile_flags(build)
    # For what Meson does not compile: the public headers, and examples that are built outside the checkout.
    usual = flags[ROOT / "tests/main.cpp"] + flags[ROOT / "tools/heed/main.cpp"]

    groups: dict[tuple[Path, frozenset[str]], list[Path]] = defaultdict(list)
    for file in files:
        if file.is_relative_to(ROOT / "include"):
            groups[ROOT / "include", frozenset()].append(file)
        elif file.suffix == ".cpp":  # Other headers are checked where they are included.
            needs = frozenset(flag for flag in flags.get(file, []) if flag.startswith(("-D", "-isystem")))
            groups[ROOT.joinpath(*file.parent.relative_to(ROOT).parts[:2]), needs].append(file)
    found = [Unit(group, next((flags[file] for file in group if file in flags), usual)) for group in groups.values()]
    return sorted(found, key=lambda unit: -sum(file.stat().st_size for file in unit.files))


def joined(files: list[Path]) -> str:
    """One source that includes the files, each with a `main` of its own."""
    # Renamed, a `main` would have to return a value. The compiler checks that of other functions.
    return '#pragma clang diagnostic ignored "-Wreturn-type"\n' + "".join(
        f'#define main main_{number}\n#include "{file}"  // NOLINT(bugprone-suspicious-include)\n#undef main\n'
        for number, file in enumerate(files)
    )


def check(unit: Unit, program: str, build: Path) -> bool:
    started = time.monotonic()
    with tempfile.NamedTemporaryFile("w", suffix=".cpp") as source:
        source.write(joined(unit.files))
        source.flush()
        command = [program, "--quiet", f"--config-file={ROOT}/.clang-tidy"]
        command += [f"--header-filter=^({re.escape(str(ROOT))}|\\.\\.)/(include|src|tests|tools)/"]
        command += [source.name if len(unit.files) > 1 else str(unit.files[0]), "--", *unit.flags, f"-I{ROOT}/tests"]
        result = subprocess.run(command, cwd=build, text=True, capture_output=True, check=False)

    name = os.path.relpath(os.path.commonpath(unit.files), ROOT)
    errors = [line for line in result.stdout.splitlines() if line.endswith("[clang-diagnostic-error]")]
    if errors and len(unit.files) > 1:
        print(f"{name}: checking in halves, because of {errors[0]}", flush=True)
        half = len(unit.files) // 2
        halves = [check(Unit(files, unit.flags), program, build) for files in (unit.files[:half], unit.files[half:])]
        return all(halves)
    findings = result.stdout + result.stderr if result.returncode else ""
    print(f"{findings}{name}: {len(unit.files)} files, {time.monotonic() - started:.0f} s", flush=True)
    return result.returncode == 0


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("build", type=Path, help="a configured build folder")
    parser.add_argument("paths", nargs="*", help="files or folders to check, from the top of the checkout")
    parser.add_argument("--program", default="clang-tidy-16")
    parser.add_argument("--jobs", type=int, default=len(os.sched_getaffinity(0)))
    options = parser.parse_args()
    build = options.build.resolve()
    work = units(build, options.paths)
    if not work:
        parser.error("there is no C++ to check in " + " ".join(options.paths))
    with ThreadPoolExecutor(options.jobs) as pool:
        results = list(pool.map(lambda unit: check(unit, options.program, build), work))
    return 0 if all(results) else 1


if __name__ == "__main__":
    sys.exit(main())
