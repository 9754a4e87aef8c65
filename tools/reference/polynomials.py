"""Prints the coefficients of include/heed/backend/portable/vector_math.inc, lowest first. Needs NumPy."""

import math
from collections.abc import Callable
from typing import Any

import numpy as np

Curve = Callable[[Any], Any]
erf, erfc = np.vectorize(math.erf), np.vectorize(math.erfc)


def fit(name: str, function: Curve, low: float, high: float, terms: int, weight: Curve) -> None:
    """Lawson's iteration towards the least weighted error. Each coefficient is rounded, and the rest fitted again."""
    x = (low + high) / 2 + (high - low) / 2 * np.cos(np.pi * (np.arange(2000) + 0.5) / 2000)
    values, weights, emphasis = function(x), weight(x), np.ones_like(x)
    fixed: list[float] = []
    for first in range(terms):
        powers = np.stack([x**i for i in range(first, terms)], 1)
        rest = values - sum(c * x**i for i, c in enumerate(fixed))
        for _ in range(30):
            root = np.sqrt(emphasis)
            found = np.linalg.lstsq(powers * (weights * root)[:, None], rest * weights * root, rcond=None)[0]
            error = abs((powers @ found - rest) * weights)
            emphasis = emphasis * (error / error.max() + 1e-3)
            emphasis /= emphasis.mean()
        fixed.append(float(np.float32(found[0])))
    print(name, ", ".join(str(np.float32(c)) + "F" for c in fixed))


fit("expm1", lambda r: (np.expm1(r) - r) / r**2, -0.35, 0.3501, 5, abs)
fit("log", lambda f: (np.log1p(f) - f) / f**2, -0.2930, 0.4143, 9, abs)
fit("sin", lambda s: (np.sin(s**0.5) / s**0.5 - 1) / s, 1e-6, 1.59**2, 4, lambda s: s * s**0.5 / np.sin(s**0.5))
fit("erf", lambda s: erf(s**0.5) / s**0.5 - 1, 1e-9, 1, 7, np.ones_like)
fit("log erfc", lambda t: np.log(erfc(t + 1)), 0, 3, 7, lambda t: erfc(t + 1))
