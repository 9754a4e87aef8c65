"""Makes ten shape mistakes in PyTorch, in einops and in heed, and prints where each is caught.

Run it from the top of the checkout. Batch, sequence, heads and head size are all 4, as they may be by chance.
"""

import subprocess
import tempfile
from pathlib import Path

import einops
import torch

PRELUDE = """#include <heed/nn.hpp>
using namespace heed;
using namespace heed::axes;
int main() {
  const Tensor<float, Batch, Seq, Model> x(Batch{4}, Seq{4}, Model{16});
  const Tensor<float, Batch, Heads, Seq, HeadDim> q(Batch{4}, Heads{4}, Seq{4}, HeadDim{4});
  const Tensor<float, Batch, Query, Key> scores(Batch{4}, Query{4}, Key{4});
  const Tensor<float, Batch, Key> mask(Batch{4}, Key{4});
  const auto merged = rearrange<"batch heads seq head_dim -> batch seq (heads head_dim)">(q);
"""
SHAPES = {"x": (4, 4, 16), "q": (4, 4, 4, 4), "scores": (4, 4, 4), "mask": (4, 4), "merged": (4, 4, 16)}

# What the mistake is, and then how it reads in PyTorch, einops and heed.
MISTAKES = [
    (
        "batch and sequence are taken for each other",
        "x.mean(0)",
        "reduce(x, 'seq batch model -> batch model', 'mean')",
        'reduce<"seq batch model -> batch model", Mean>(x)',
    ),
    (
        "heads are merged without moving them past the sequence",
        "q.reshape(4, 4, 16)",
        "rearrange(q, 'batch seq heads d -> batch seq (heads d)')",
        'rearrange<"batch seq heads head_dim -> batch seq (heads head_dim)">(q)',
    ),
    (
        "merged heads are split in the other order",
        "merged.view(4, 4, 4, 4).permute(0, 3, 1, 2)",
        "rearrange(merged, 'batch seq (d heads) -> batch heads seq d', heads=4)",
        'rearrange<"batch seq (head_dim heads) -> batch heads seq head_dim">(merged)',
    ),
    (
        "keys are not transposed",
        "q @ q",
        "einsum(q, q, 'b h i d, b h d j -> b h i j')",
        'einsum<"... query=seq head_dim, ... head_dim key=seq -> ... query key">(q, q)',
    ),
    (
        "`batch model` is subtracted from `seq model`, or the reverse",
        "x.mean(1) - x[0]",
        "reduce(x, 'b s m -> b m', 'mean') - x[0]",
        "mean<Seq>(x) - at<Batch>(x, 0)",
    ),
    (
        "a mask of keys is put along the queries",
        "scores + mask[:, :, None]",
        "scores + rearrange(mask, 'batch query -> batch query 1')",
        'scores + rearrange<"batch query -> batch query 1">(mask)',
    ),
    (
        "a pattern forgets an axis",
        "q.permute(0, 2, 1)",
        "rearrange(q, 'batch heads seq -> batch seq heads')",
        'rearrange<"batch heads seq -> batch seq heads">(q)',
    ),
    (
        "one example's targets meet a whole batch",
        "mask - mask[:1]",
        "mask - rearrange(mask[0], 'key -> 1 key')",
        "mask - slice<Batch>(mask, 0, 1)",
    ),
    (
        "the heads do not divide the width",
        "x.view(4, 4, 3, -1)",
        "rearrange(x, 'b s (h d) -> b h s d', h=3)",
        'rearrange<"batch seq (heads d) -> batch heads seq d">(x, Heads{3})',
    ),
    ("the softmax runs over the queries", "scores.softmax(1)", "scores.softmax(1)", "softmax<Query>(scores)"),
]


def in_python(code: str) -> str:
    names = {name: torch.zeros(shape) for name, shape in SHAPES.items()}
    try:
        eval(code, vars(einops) | names)
    except RuntimeError:
        return "running"
    return "never"


def in_heed(code: str) -> str:
    with tempfile.TemporaryDirectory() as folder:
        source, program = Path(folder, "main.cpp"), Path(folder, "main")
        source.write_text(f"{PRELUDE}  {code};\n}}\n")
        command = ["g++", "-std=c++20", "-Iinclude", str(source), "-lopenblas", "-o", str(program)]
        if (built := subprocess.run(command, capture_output=True, text=True)).returncode != 0:
            assert "static assertion failed: heed:" in built.stderr, built.stderr
            return "compiling"
        return (
            "running" if "ShapeError" in subprocess.run([program], capture_output=True, text=True).stderr else "never"
        )


if __name__ == "__main__":
    print("| Mistake | PyTorch | einops | heed |\n|---|---|---|---|")
    for mistake, with_torch, with_einops, with_heed in MISTAKES:
        print(f"| {mistake} | {in_python(with_torch)} | {in_python(with_einops)} | {in_heed(with_heed)} |")
