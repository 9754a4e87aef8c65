#!/usr/bin/env python3
"""The speed of tensor operations over that of PyTorch and NumPy, on one thread, as a Markdown table.

    ninja -C build tools/tensor_cost/tensor-operations
    python tools/tensor_cost/operations.py build/tools/tensor_cost/tensor-operations [PART_OF_A_NAME...]

The inputs are synthetic, and each result is compared with PyTorch's. The contenders take turns, and the least CPU time
of each counts. The milliseconds go to stderr.
"""

import statistics
import subprocess
import sys
import tempfile
import time
import timeit
from pathlib import Path
from typing import Any

import numpy as np
import torch

ROUNDS = 4
# The side of the square inputs, and the calls that are timed together.
SIZES = {"large": (2048, 1), "tiny": (8, 200)}
CASES = [f"{size}{order}" for size in SIZES for order in ("", "-transposed")]
# In PyTorch, and in NumPy if it has the operation.
OPERATIONS = {
    "x + y": ("x + y", "x + y"),
    "x * 3": ("x * 3", "x * 3"),
    "x + bias": ("x + bias", "x + bias"),
    "x + y of the other order": ("x + across", "x + across"),
    "x > y": ("x > y", "x > y"),
    "where": ("torch.where(mask, x, y)", "np.where(mask, x, y)"),
    "relu": ("x.relu()", "np.maximum(x, 0)"),
    "exp": ("x.exp()", "np.exp(x)"),
    "log": ("y.log()", "np.log(y)"),
    "tanh": ("x.tanh()", "np.tanh(x)"),
    "sigmoid": ("x.sigmoid()", "1 / (1 + np.exp(-x))"),
    "sin": ("x.sin()", "np.sin(x)"),
    "pow": ("y.pow(x)", "np.power(y, x)"),
    "sum of all": ("y.sum()", "y.sum()"),
    "sum, last axis": ("y.sum(1)", "y.sum(1)"),
    "sum, first axis": ("y.sum(0)", "y.sum(0)"),
    "max, last axis": ("x.amax(1)", "x.max(1)"),
    "argmax, last axis": ("x.argmax(1)", "x.argmax(1)"),
    "softmax, last axis": ("x.softmax(1)", "softmax(x, 1)"),
    "softmax, first axis": ("x.softmax(0)", "softmax(x, 0)"),
    "log_softmax, last axis": ("x.log_softmax(1)", None),
    "gather": ("x.gather(1, positions)", "np.take_along_axis(x, positions, 1)"),
    "select": ("x.index_select(0, rows)", "x[rows]"),
    "row-major copy of the other order": ("across.clone(memory_format=torch.contiguous_format)", "across.copy()"),
    "tanh and its gradient": ("gradient(x, y, torch.tanh)", None),
    "softmax and its gradient": ("gradient(x, y, lambda v: v.softmax(1))", None),
    "fused relu(x * 2 + y)": ("(x * 2 + y).relu()", None),
    "that and its gradient": ("gradient(x, y, lambda v: (v * 2 + y).relu())", None),
}


def softmax(x: Any, axis: int) -> Any:
    y = x - x.max(axis, keepdims=True)
    np.exp(y, out=y)
    y /= y.sum(axis, keepdims=True)
    return y


def gradient(x: torch.Tensor, dy: torch.Tensor, function: Any) -> torch.Tensor:
    leaf = x.detach().requires_grad_()
    return torch.autograd.grad(function(leaf), leaf, dy)[0]


def make_inputs(folder: Path) -> list[dict[str, Any]]:
    """Saves them for heed, and returns the names that PyTorch's and NumPy's statements may use."""
    side = SIZES[folder.name.split("-")[0]][0]
    random = np.random.default_rng(0)
    arrays: dict[str, Any] = {
        "x": random.standard_normal((side, side), np.float32),
        "y": random.random((side, side), np.float32) + 0.5,
        "bias": random.random(side, np.float32),
        "positions": random.integers(0, side, (side, side)),
        "rows": random.integers(0, side, side),
    }
    folder.mkdir()
    for name, array in arrays.items():
        np.save(folder / name, array)
    arrays["across"] = np.asfortranarray(arrays["y"])
    if folder.name.endswith("transposed"):
        arrays |= {"x": np.asfortranarray(arrays["x"]), "y": arrays["across"], "across": arrays["y"]}
    arrays["mask"] = arrays["x"] > 0
    return [globals() | {name: torch.from_numpy(array).clone() for name, array in arrays.items()}, globals() | arrays]


def measure(heed: "subprocess.Popen[str]", folder: Path, inputs: list[dict[str, Any]], name: str) -> list[float]:
    """The seconds of heed under a Runtime, of the headers alone, of PyTorch and of NumPy."""
    calls = SIZES[folder.name.split("-")[0]][1]

    def ours(runtime: int, count: int) -> float:
        assert heed.stdin and heed.stdout
        print(folder, runtime, count, name, file=heed.stdin, flush=True)
        return float(heed.stdout.readline())

    def theirs(statement: str | None, names: dict[str, Any]) -> float:
        if statement is None:
            return float("inf")
        return min(timeit.repeat(statement, timer=time.thread_time, repeat=4, number=calls, globals=names)) / calls

    expected = eval(OPERATIONS[name][0], inputs[0]).numpy()
    for runtime in (1, 0):
        ours(runtime, 0)
        if not np.allclose(np.load(folder / "result.npy"), expected, rtol=1e-4, atol=1e-6):
            sys.exit(f"heed and PyTorch disagree on {name}, {folder.name}")
    rounds = [[ours(1, calls), ours(0, calls), *map(theirs, OPERATIONS[name], inputs)] for _ in range(ROUNDS)]
    return [min(times) for times in zip(*rounds, strict=True)]


def main(program: str, *parts: str) -> None:
    torch.set_num_threads(1)
    table: dict[str, list[float]] = {name: [] for name in OPERATIONS if any(part in name for part in parts or [""])}
    pipe = subprocess.PIPE
    with tempfile.TemporaryDirectory() as top, subprocess.Popen([program], stdin=pipe, stdout=pipe, text=True) as heed:
        for case in CASES:
            inputs = make_inputs(Path(top, case))
            for name, row in table.items():
                times = tuned, plain, pytorch, numpy = measure(heed, Path(top, case), inputs, name)
                print(f"{case:17}{name:34}", *(f"{seconds * 1e3:9.5f}" for seconds in times), file=sys.stderr)
                row += [min(pytorch, numpy) / tuned, pytorch / plain]
    table["**geometric mean**"] = [statistics.geometric_mean(column) for column in zip(*table.values(), strict=True)]
    print("| | " + " | ".join(case.replace("-", ", ").capitalize() for case in CASES) + " |")
    print("|---" * (len(CASES) + 1) + "|")
    for name, row in table.items():
        print(f"| {name} | " + " | ".join(f"{row[i]:.2f} ({row[i + 1]:.2f})" for i in range(0, len(row), 2)) + " |")


if __name__ == "__main__":
    if len(sys.argv) < 2:
        sys.exit(__doc__)
    main(*sys.argv[1:])
