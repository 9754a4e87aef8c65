#!/usr/bin/env python3
"""What the tensor headers cost, as ratios to xtensor, PyTorch and OpenBLAS, on one thread.

ninja -C build tools/tensor_cost/tensor-timings
python tools/tensor_cost/compare.py run build/tools/tensor_cost/tensor-timings    # needs PyTorch
python tools/tensor_cost/compare.py compile g++ -O2                               # any compiler and flags
"""

import itertools
import os
import resource
import subprocess
import sys
import tempfile
import timeit
from pathlib import Path

INCLUDE = Path(__file__).resolve().parents[2] / "include"
BASELINE = """
#if __has_include(<xtensor/containers/xtensor.hpp>)
#include <xtensor/containers/xtensor.hpp>
#else
#include <xtensor/xtensor.hpp>
#endif
#include <xtensor-blas/xlinalg.hpp>
"""


def torch_copy_seconds(case: str) -> float:
    import torch

    torch.set_num_threads(1)
    sizes, order = ([int(word) for word in half.split()] for half in case.split(">"))
    # Without its unit axes a plain transposition reaches PyTorch's blocked routine for matrices.
    kept = [axis for axis in range(len(sizes)) if sizes[axis] > 1]
    x = torch.rand([sizes[axis] for axis in kept])
    order = [kept.index(axis) for axis in order if axis in kept]
    return min(timeit.repeat(lambda: x.permute(order).contiguous(), number=1, repeat=16))


def compare_runs(program: str) -> None:
    """Keeps the best time of each contender over several rounds, in which they take turns."""
    best: dict[tuple[str, str], list[float]] = {}
    for _ in range(5):
        output = subprocess.check_output([program], text=True, env=os.environ | {"OPENBLAS_NUM_THREADS": "1"})
        for kind, case, *words in (line.split("\t") for line in output.splitlines()):
            times = [*map(float, words), torch_copy_seconds(case) if kind == "copy" else 0]
            best[kind, case] = [min(pair) for pair in zip(times, best.get((kind, case), times), strict=True)]
    for (kind, case), (ours, theirs, pytorch) in best.items():
        if kind == "view":
            print(f"view     {case} allocations, {ours * 1e9:.0f} ns a call")
        elif kind == "copy":
            ratios = f"{theirs / ours:5.1f} x xtensor's speed  {pytorch / ours:4.2f} x PyTorch's"
            print(f"copy     {case:26}{ours * 1e3:6.2f} ms  {ratios}")
        else:
            print(f"einsum   {case:26}{ours * 1e3:6.2f} ms  {ours / theirs:5.3f} x the time of cblas_sgemm")


def fifty_patterns() -> str:
    """20 rearranges, and 10 each of reduce, repeat and einsum, each in a function that has to be emitted."""
    orders = list(itertools.permutations("abcd"))[1:]
    shapes = ["{} {} {} {}", "({} {}) {} {}", "{} ({} {}) {}", "({} {}) ({} {})"]
    calls = [f'rearrange<"a b c d -> {shapes[i % 4].format(*order)}">(x)' for i, order in enumerate(orders[:20])]
    for i, (p, q, r, s) in enumerate(orders[::2][:10]):
        calls += [
            f'reduce<"a b c d -> {p} {q} {r}", {["Sum", "Mean", "Max"][i % 3]}>(x)',
            f'repeat<"a b c d -> {p} {q} e {r} {s}">(x, Axis<"e">(2))',
            f'einsum<"a b c d, d e -> {p} {q} e {r}">(x, w)',
        ]
    assert len(set(calls)) == 50
    head = """#include <heed/tensor.hpp>
using namespace heed;
using X = Tensor<float, Axis<"a">, Axis<"b">, Axis<"c">, Axis<"d">>;
using W = Tensor<float, Axis<"d">, Axis<"e">>;
"""
    return head + "".join(f"auto f{i}(const X& x, const W& w) {{ return {call}; }}\n" for i, call in enumerate(calls))


def compile_seconds(command: list[str], source: str) -> float:
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "source.cpp").write_text(source)
        before = resource.getrusage(resource.RUSAGE_CHILDREN)
        subprocess.check_call([*command, "-std=c++20", f"-I{INCLUDE}", "-c", "source.cpp"], cwd=folder)
        after = resource.getrusage(resource.RUSAGE_CHILDREN)
    return after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime


def compare_compiles(command: list[str]) -> None:
    sources = {
        "xtensor and xtensor-blas": BASELINE,
        "heed/tensor.hpp": "#include <heed/tensor.hpp>\n",
        "the same and 50 patterns": fifty_patterns(),
    }
    rounds = [[compile_seconds(command, source) for source in sources.values()] for _ in range(3)]
    best = [min(times) for times in zip(*rounds, strict=True)]
    for name, time in zip(sources, best, strict=True):
        print(f"{name:26}{time:5.2f} s  {time / best[0]:4.2f} x")


if __name__ == "__main__":
    if len(sys.argv) == 3 and sys.argv[1] == "run":
        compare_runs(sys.argv[2])
    elif len(sys.argv) >= 3 and sys.argv[1] == "compile":
        compare_compiles(sys.argv[2:])
    else:
        sys.exit(__doc__)
