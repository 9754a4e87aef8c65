#!/usr/bin/env python3
"""Generates random patterns and records what einops makes of them, for tests/tensor/einops_test.cpp.

    python tools/reference/einops_cases.py tests/tensor

Needs einops (made with 0.8.2) and NumPy. Writes einops_values.inc, with a C++ call and its expected result on each
line, and einops_verdicts.tsv, with damaged patterns and whether einops accepts them before it looks at sizes.
"""

import math
import random
import re
import sys
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import einops
import numpy as np
from einops.einops import _prepare_transformation_recipe

REDUCTIONS = ["sum", "mean", "max", "min", "prod", "any", "all", "norm"]
MOST_ELEMENTS = 72
rng = random.Random(1)


@dataclass
class Leaf:
    name: str
    size: int
    static: bool = False

    def type(self) -> str:
        return f'Axis<"{self.name}", {self.size}>' if self.static else f'Axis<"{self.name}">'

    def value(self) -> str:
        return f"{self.type()}({self.size})"


@dataclass
class Operand:
    """A tensor, the side of a pattern that matches it, and the sizes that its groups need."""

    axes: list[list[Leaf]]
    side: str
    given: list[Leaf]
    salt: int

    def array(self) -> Any:
        """The same formula as `input` in the test."""
        shape = [math.prod(leaf.size for leaf in axis) for axis in self.axes]
        return ((np.arange(math.prod(shape)) * 37 + self.salt) % 101 - 50.0).reshape(shape)

    def code(self) -> str:
        layout = rng.choice(["row_major", "column_major", "spaced"])
        values = [
            axis[0].value() if len(axis) == 1 else f"Merged({', '.join(leaf.value() for leaf in axis)})"
            for axis in self.axes
        ]
        return f"input({', '.join([layout, str(self.salt), *values])})"


def new_leaves(names: str) -> list[Leaf]:
    return [Leaf(name, rng.choices([0, 1, 2, 3, 4], [1, 4, 10, 8, 2])[0], rng.random() < 0.2) for name in names]


def runs(items: list[Any]) -> list[list[Any]]:
    """Cuts a list into stretches, most of them of one item."""
    result = []
    while items:
        length = rng.choices([1, 2, 3], [6, 3, 1])[0]
        result.append(items[:length])
        items = items[length:]
    return result


def left_side(leaves: list[Leaf], elided: list[list[Leaf]] | None, numbers: bool = False) -> Operand:
    pieces: list[tuple[str, list[list[Leaf]]]] = []
    given: list[Leaf] = []
    for i, group in enumerate(runs(leaves)):
        words = [leaf.name for leaf in group]
        number = rng.choice([2, 3]) if numbers and rng.random() < 0.25 else 1
        if number == 1 and (len(group) == 1 or rng.random() < 0.4):
            pieces.append((words[0] if len(group) == 1 else f"({' '.join(words)})", [group]))
            continue
        if number > 1 or rng.random() < 0.1:
            words.insert(rng.randint(0, len(words)), str(number))
        inferred = rng.choice(group) if all(leaf.size for leaf in group) and rng.random() < 0.8 else None
        given += [leaf for leaf in group if leaf is not inferred]
        whole = Leaf(f"g{i}", number * math.prod(leaf.size for leaf in group), rng.random() < 0.2)
        pieces.append((f"({' '.join(words)})", [[whole]]))
    if rng.random() < 0.2:
        unit = rng.choice([Leaf("", 1, True), Leaf("u", 1)])
        pieces.insert(rng.randint(0, len(pieces)), (rng.choice(["1", "()"]), [[unit]]))
    if elided is not None:
        pieces.insert(rng.randint(0, len(pieces)), ("...", elided))
    axes = [axis for _, some in pieces for axis in some]
    return Operand(axes, " ".join(word for word, _ in pieces), given, rng.randrange(101))


def right_side(words: list[str]) -> str:
    words = words + [rng.choice(["1", "()"])] * (rng.random() < 0.25)
    rng.shuffle(words)
    return " ".join(
        group[0] if len(group) == 1 and (group[0] == "()" or rng.random() < 0.8) else bracketed(group)
        for group in runs(words)
    )


def bracketed(words: list[str]) -> str:
    return f"({' '.join(word for word in words if word != '()')})"


def maybe_elided() -> list[list[Leaf]] | None:
    return runs(new_leaves("xyz"[: rng.randint(0, 3)])) if rng.random() < 0.3 else None


def lengths(leaves: list[Leaf]) -> dict[str, int]:
    return {leaf.name: leaf.size for leaf in leaves}


def expectation(call: str, result: Any) -> str:
    result = np.asarray(result, dtype=np.float64)
    if result.size > MOST_ELEMENTS:
        raise OverflowError
    numbers = " ".join(f"{value:.12g}" for value in result.flat)
    return f'expect({call}, "{" ".join(map(str, result.shape))}", "{numbers}");'


def single_pattern(verb: str) -> tuple[str, Operand, list[Leaf], list[Leaf]]:
    """A pattern, its input, all its named axes, and the sizes to pass."""
    leaves = new_leaves("abcde"[: rng.randint(1, 5)])
    elided = maybe_elided()
    x = left_side(leaves, elided, numbers=verb == "reduce")
    words = [leaf.name for leaf in leaves] + ["..."] * (elided is not None)
    added = new_leaves("mn"[: rng.randint(0, 2)]) if verb == "repeat" else []
    if verb == "reduce":
        words = rng.sample(words, rng.randrange(len(words)))
    if verb == "repeat":
        words += [leaf.name for leaf in added] + [rng.choice("23")] * (not added or rng.random() < 0.2)
    return f"{x.side} -> {right_side(words)}", x, leaves + added, x.given + added


def norm(array: Any, axes: tuple[int, ...]) -> Any:
    return np.sqrt((array * array).sum(axes))


def single_case(verb: str) -> str:
    pattern, x, leaves, given = single_pattern(verb)
    array, code, how = x.array(), x.code(), ""
    if array.size > 2 * MOST_ELEMENTS:
        raise OverflowError
    if verb == "reduce":
        reduction = rng.choice(REDUCTIONS)
        how = f", {reduction.capitalize()}"
        if reduction in ("any", "all"):
            array, code = array > 0, f"{code} > 0"
        result = einops.reduce(array, pattern, norm if reduction == "norm" else reduction, **lengths(leaves))
    else:
        result = getattr(einops, verb)(array, pattern, **lengths(leaves))
    if verb == "rearrange" and rng.random() < 0.4:
        verb = "rearrange_and_back"
    return expectation(f'{verb}<"{pattern}"{how}>({", ".join([code] + [leaf.value() for leaf in given])})', result)


def einsum_case() -> str:
    """einops has no groups in einsum, so it rearranges before and after."""
    pool = new_leaves("abcde"[: rng.randint(2, 5)])
    elided = maybe_elided()
    operands, arrays, sides, used = [], [], [], set()
    for _ in range(rng.choices([1, 2, 3, 4], [1, 6, 2, 1])[0]):
        leaves = rng.sample(pool, rng.randint(1, min(3, len(pool))))
        x = left_side(leaves, elided if rng.random() < 0.7 else None)
        words = [leaf.name for leaf in leaves] + ["..."] * ("..." in x.side)
        operands.append(x)
        sides.append(" ".join(words))
        arrays.append(einops.rearrange(x.array(), f"{x.side} -> {sides[-1]}", **lengths(leaves)))
        used.update(words)
    kept = [word for word in sorted(used) if word == "..." or rng.random() < 0.6]
    right = right_side(kept)
    contract: Callable[..., Any] = einops.einsum
    product = np.asarray(contract(*arrays, f"{', '.join(sides)} -> {' '.join(kept)}"))
    given = {leaf.name: leaf.value() for x in operands for leaf in x.given}
    arguments = ", ".join([x.code() for x in operands] + list(given.values()))
    return expectation(
        f'einsum<"{", ".join(x.side for x in operands)} -> {right}">({arguments})',
        einops.rearrange(product, f"{' '.join(kept)} -> {right}"),
    )


def pack_case() -> str:
    before, after = new_leaves("ab"[: rng.randint(0, 2)]), new_leaves("c"[: rng.randint(0, 1)])
    pattern = " ".join([leaf.name for leaf in before] + ["*"] + [leaf.name for leaf in after])
    operands = [
        Operand(
            [[leaf] for leaf in before] + runs(new_leaves("xyz"[: rng.randint(0, 3)])) + [[leaf] for leaf in after],
            pattern,
            [],
            rng.randrange(101),
        )
        for _ in range(rng.randint(1, 3))
    ]
    packed, _ = einops.pack([x.array() for x in operands], pattern)
    return expectation(f'pack_and_unpack<"{pattern}">({", ".join(x.code() for x in operands)})', packed)


def cases(count: int, make: Callable[[], str]) -> list[str]:
    made: list[str] = []
    while len(made) < count:
        try:
            made.append(make())
        except (OverflowError, einops.EinopsError, ValueError):
            continue  # too large to store, or an extreme of nothing, or a size that NumPy cannot infer beside a 0
    return made


def verdict() -> str:
    """A damaged pattern, with a tensor whose names fit it, so that names alone never settle the matter."""
    verb = rng.choice(["rearrange", "reduce", "repeat"])
    pattern, _, _, sizes = single_pattern(rng.choice([verb, verb, "rearrange", "reduce", "repeat"]))
    given = [leaf.name for leaf in sizes if rng.random() < 0.93] + ["q"] * (rng.random() < 0.03)
    tokens = re.findall(r"->|\.\.\.|.", pattern)
    junk = ["(", ")", "...", " ... ", " (...) ", "..", " 1 ", " 0 ", " 2 ", "_", " _ ", "7", ",", "*", "->", " a ", " "]
    for _ in range(rng.randint(0, 2)):
        at = rng.randint(0, len(tokens))
        tokens[at : at + rng.randint(0, 1)] = [rng.choice(junk)] * rng.randint(0, 1)
    pattern = "".join(tokens)
    words = re.findall(r"\([^()]*\)|[^\s()]+", pattern.split("->")[0])
    axes = [word if word.isidentifier() else f"g{i}" for i, word in enumerate(words)]
    try:
        _prepare_transformation_recipe(pattern, "sum" if verb == "reduce" else verb, tuple(given), len(axes))
        accepted = "accepted"
    except (einops.EinopsError, ValueError):
        accepted = "refused"
    return "\t".join([verb, pattern, " ".join(axes), " ".join(given), accepted])


def main() -> None:
    folder = Path(sys.argv[1])
    lines = [f"// Made by tools/reference/einops_cases.py with einops {einops.__version__}."]
    makers: dict[str, tuple[int, Callable[[], str]]] = {
        "rearrange": (70, lambda: single_case("rearrange")),
        "reduce": (80, lambda: single_case("reduce")),
        "repeat": (50, lambda: single_case("repeat")),
        "einsum": (60, einsum_case),
        "pack": (15, pack_case),
    }
    for name, (count, make) in makers.items():
        lines += [f'TEST_CASE("{name} agrees with einops") {{', *cases(count, make), "}"]
    (folder / "einops_values.inc").write_text("\n".join(lines) + "\n")
    (folder / "einops_verdicts.tsv").write_text("".join(verdict() + "\n" for _ in range(1000)))


if __name__ == "__main__":
    main()
