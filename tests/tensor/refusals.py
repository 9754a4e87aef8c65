#!/usr/bin/env python3
"""Compiles each faulty line of refusals.txt and checks the error that it gives; then compiles all their twins.

    refusals.py BUILD_DIR COMPILER...

The build folder's compile_commands.json says where xtensor is.
"""

import json
import os
import re
import shlex
import subprocess
import sys
import tempfile
from dataclasses import dataclass
from pathlib import Path

HERE = Path(__file__).resolve().parent
HEADER = "heed/nn.hpp"
MOST_LINES = 15
# These are found inside an operator's hook or the user's own function, for each of which clang adds a note.
NESTED_RULES = {"fixed_tensor_meets_a_tensor", "fuse_captured_a_tensor"}
PRELUDE = f"""#include <{HEADER}>
using namespace heed;
using namespace heed::axes;
extern Tensor<float, Batch, Seq, Model> x;
extern Var<float, Batch, Seq, Model> v;
extern Tensor<bool, Batch, Seq> mask;
extern Tensor<float, Query, Key> scores;
extern Tensor<float, Seq, Merged<Heads, HeadDim>> merged;
extern Tensor<float, Axis<"model", 512>> wide;
extern Tensor<float, Axis<"model", 256>> narrow;
extern Tensor<float, Batch, Source, Model> memory;
extern Tensor<float, Batch, Target, Model> state;
extern nn::Linear<Model, Hidden> linear;
extern nn::LayerNorm<Model> norm;
extern nn::MultiHeadAttention<Target, Source> cross_attention;
"""


@dataclass
class Case:
    rule: str
    shown: list[str]
    faulty: str
    twin: str


def read_cases() -> list[Case]:
    lines = [line for line in (HERE / "refusals.txt").read_text().splitlines() if line and line[0] != "#"]
    if "".join(line[0] for line in lines) != "=-+" * (len(lines) // 3):
        sys.exit("refusals.txt: each case is three lines, which start with =, - and +")
    cases = []
    for head, faulty, twin in zip(*[iter(line[2:] for line in lines)] * 3, strict=True):
        rule, *shown = head.split(" | ")
        cases.append(Case(rule, shown, faulty, twin))
    return cases


def include_flags(build: Path) -> list[str]:
    entries = json.loads((build / "compile_commands.json").read_text())
    command = next(entry["command"] for entry in entries if "test-tensor" in entry["command"])
    found = (re.fullmatch(r"(-I|-isystem)(.+)", word) for word in shlex.split(command))
    return [match[1] + str((build / match[2]).resolve()) for match in found if match]


def complaints(case: Case, output: str) -> list[str]:
    lines = output.splitlines()
    errors = [line for line in lines if "error: " in line]
    if len(errors) != 1:
        return [f"{len(errors)} errors, not one"]
    found = []
    if not re.search(r'(failed|\'):? "?heed: .+; \w', errors[0]):
        found.append("the message does not read 'heed: fault; remedy'")
    if len(lines) > MOST_LINES * (2 if case.rule in NESTED_RULES else 1):
        found.append(f"{len(lines)} lines")
    if f"case.cpp:{PRELUDE.count(chr(10)) + 1}:" not in output:
        found.append("the caller's line is missing")
    # The rule's own arguments, and not just any type that the call involves.
    culprits = next((line.split(case.rule, 1)[1] for line in lines if f"::{case.rule}<" in line), None)
    if culprits is None:
        return [*found, f"the error is not {case.rule}"]
    return found + [f"{text} is not shown" for text in case.shown if text not in culprits]


def main() -> int:
    flags = ["-std=c++20", "-fdiagnostics-color=never", *include_flags(Path(sys.argv[1]))]
    compiler = sys.argv[2:]
    cases = read_cases()
    with tempfile.TemporaryDirectory() as folder:

        def run(*arguments: str) -> subprocess.CompletedProcess[str]:
            command = [*compiler, "-I.", *flags, *arguments]
            environment = os.environ | {"LC_ALL": "C", "CCACHE_DISABLE": "1"}
            return subprocess.run(command, cwd=folder, env=environment, capture_output=True, text=True)

        def check_syntax(lines: list[str]) -> subprocess.CompletedProcess[str]:
            body = "".join(f"void f{i}() {{ {line} }}\n" for i, line in enumerate(lines))
            Path(folder, "case.cpp").write_text(PRELUDE + body)
            return run("-w", "-fsyntax-only", "case.cpp")

        # g++ finds a precompiled header on the include path; clang has to be told.
        Path(folder, "heed").mkdir()
        clang = "clang" in run("--version").stdout
        instantiate = ["-fpch-instantiate-templates"] * clang
        built = run(
            "-w", *instantiate, "-x", "c++-header", str(HERE.parents[1] / "include" / HEADER), "-o", f"{HEADER}.gch"
        )
        if built.returncode != 0:
            sys.exit(built.stderr)
        if clang:
            flags += ["-include-pch", f"{HEADER}.gch"]

        failed = 0
        for case in cases:
            output = check_syntax([case.faulty]).stderr
            if found := complaints(case, output):
                failed += 1
                print(f"FAILED: {case.faulty}\n  {'; '.join(found)}\n{output}")
        twins = check_syntax([case.twin for case in cases])
        if twins.returncode != 0:
            print(f"FAILED: the twins do not compile\n{twins.stderr}")
    print(f"{len(cases) - failed} of {len(cases)} faulty lines were refused as they should be")
    return int(failed > 0 or twins.returncode != 0)


if __name__ == "__main__":
    sys.exit(main())
