// The functions of element_functions.hpp on vectors of float, and their derivatives. This file is included in a
// namespace that defines the vector types and their primitives: vectors.hpp, and the compiled library's for
// each instruction set. The polynomials come from tools/reference/polynomials.py. No lane depends on another.

template <class... Higher>
inline Floats polynomial(Floats x, float constant, Higher... higher) {
  if constexpr (sizeof...(Higher) == 0) {
    return splat(constant);
  } else {
    return mul_add(polynomial(x, higher...), x, splat(constant));
  }
}

inline constexpr float unbounded = std::numeric_limits<float>::infinity();
inline constexpr float not_a_number = std::numeric_limits<float>::quiet_NaN();
inline constexpr float least_normal = std::numeric_limits<float>::min();
/// ln 2 in two parts, of which the first has few bits, so that its multiples are exact.
inline constexpr float ln2_high = 0.693359375F, ln2_low = -2.12194440e-4F;

inline Floats at_least(Floats x, float bound) { return larger(x, splat(bound)); }
inline Floats at_most(Floats x, float bound) { return smaller(x, splat(bound)); }
inline Floats magnitude(Floats x) { return floats_of(bits_of(x) & splat_bits(0x7fffffff)); }
/// `x`, negated where `sign` has its highest bit set.
inline Floats signed_by(Floats x, Bits sign) { return floats_of(bits_of(x) ^ (sign & splat_bits(0x80000000))); }
inline Floats one_if(Mask condition) { return select(condition, splat(1), splat(0)); }
inline Floats power_of_two(Bits exponent) { return floats_of(shift_left<23>(exponent + splat_bits(127))); }

/// The integer nearest to a × b, which is below 2²². Adding 1.5 × 2²³ rounds, and leaves it in the low bits.
inline Bits nearest(Floats a, float b) { return bits_of(mul_add(a, splat(b), splat(0x1.8p23F))) - splat_bits(0x4b400000); }

/// Calls the scalar form of a function in the lanes that its vector form does not cover.
template <class Function, class... Inputs>
[[gnu::noinline, gnu::cold]] Floats patched(Floats y, Mask uncovered, Inputs... x) {
  float values[3][lanes];
  int next = 0;
  (store(x, values[next++]), ...);
  for (Index i = 0; i < lanes; ++i) {
    if constexpr (sizeof...(Inputs) == 1) {
      values[2][i] = Function()(values[0][i]);
    } else {
      values[2][i] = Function()(values[0][i], values[1][i]);
    }
  }
  return select(uncovered, load(values[2]), y);
}

/// eʳ - 1, for r within ±0.35.
inline Floats small_expm1(Floats r) {
  // Two short chains of multiplications take less time than one long one.
  const Floats square = r * r, high = mul_add(square, splat(0.001394014F), polynomial(r, 0.04166641F, 0.008367156F));
  return mul_add(square, mul_add(square, high, polynomial(r, 0.5F, 0.16666539F)), r);
}

/// eˣ is (1 + `fraction`) × 2^`exponent`.
struct Exponential {
  Floats fraction;
  Bits exponent;
};

inline Exponential exponential_parts(Floats x) {
  const Bits exponent = nearest(x, 1.44269504F);
  const Floats whole = to_floats(exponent);
  return {small_expm1(mul_add(whole, splat(-ln2_low), mul_add(whole, splat(-ln2_high), x))), exponent};
}

/// In two steps, so that it overflows and underflows as it should for exponents within ±250.
inline Floats scaled(Exponential e) {
  const Bits half = shift_right<1>(e.exponent);  // its highest bit is shifted out again
  return (e.fraction + splat(1)) * power_of_two(half) * power_of_two(e.exponent - half);
}

inline Floats apply(function::Exp, Floats x) { return scaled(exponential_parts(at_most(at_least(x, -105), 89))); }

inline Floats apply(function::Expm1, Floats x) {
  const Exponential e = exponential_parts(at_most(at_least(x, -20), 89));
  const Floats half = power_of_two(e.exponent - splat_bits(1));
  return select(magnitude(x) < splat(0x1p-30F), x, mul_add(half, e.fraction, half - splat(0.5F)) * splat(2));
}

inline Floats apply(function::Tanh, Floats x) {
  const Exponential e = exponential_parts(at_most(magnitude(x + x), 20));
  const Floats scale = power_of_two(e.exponent), above_one = mul_add(scale, e.fraction, scale - splat(1));
  return signed_by(above_one / (above_one + splat(2)), bits_of(x));
}

inline Floats apply(function::Sigmoid, Floats x) {
  // At the upper end the exponent is 128, which gives infinity.
  const Exponential e = exponential_parts(at_most(at_least(splat(0) - x, -20), 88.5F));
  return splat(1) / mul_add(e.fraction + splat(1), power_of_two(e.exponent), splat(1));
}

/// A positive normal number is `mantissa` × 2^`exponent`, with the mantissa between √½ and √2.
struct Decomposed {
  Floats mantissa, exponent;
};

inline Decomposed decomposed(Floats x) {
  const Bits root_half = splat_bits(0x3f3504f3), moved = bits_of(x) + (splat_bits(0x3f800000) - root_half);
  return {floats_of((moved & splat_bits(0x7fffff)) + root_half), to_floats(shift_right<23>(moved) - splat_bits(127))};
}

inline Floats apply(function::Log, Floats x) {
  const Mask tiny = x < splat(least_normal);
  const Decomposed parts = decomposed(select(tiny, x * splat(0x1p23F), x));
  const Floats f = parts.mantissa - splat(1), exponent = parts.exponent - select(tiny, splat(23), splat(0));
  const Floats series = polynomial(f, -0.49999988F, 0.33333322F, -0.25001547F, 0.20002468F, -0.1661075F, 0.14170742F,
                                   -0.13215928F, 0.12971838F, -0.07776271F);
  const Floats y = mul_add(exponent, splat(ln2_high), mul_add(f * f, series, exponent * splat(ln2_low)) + f);
  const Floats special = select(x == splat(0), splat(-unbounded), select(x < splat(0), splat(not_a_number), x));
  return select(both(x > splat(0), x < splat(unbounded)), y, special);
}

inline Floats apply(function::Log1p, Floats x) {
  // The second term makes up for the rounding of the sum.
  const Floats sum = x + splat(1), y = apply(function::Log(), sum);
  return select(sum == splat(1), x, select(magnitude(y) < splat(unbounded), y + (x - (sum - splat(1))) / sum, y));
}

inline Floats apply(function::Erf, Floats x) {
  const Floats near = polynomial(x * x, 0.12837917F, -0.3761263F, 0.11283618F, -0.026855126F, 0.005190734F,
                                 -0.00080307614F, 7.920368e-05F);
  const Floats log_tail = polynomial(at_most(magnitude(x), 4) - splat(1), -1.8496056F, -2.6389627F, -0.843173F,
                                     -0.041256476F, 0.009437445F, -0.0014658282F, 8.513904e-05F);
  const Exponential tail = exponential_parts(log_tail);
  const Floats far = splat(1) - (tail.fraction + splat(1)) * power_of_two(tail.exponent);
  return select(magnitude(x) < splat(1), mul_add(x, near, x), signed_by(far, bits_of(x)));
}

/// x - n π, for n below 2²⁰.
inline Doubles less_pi(Doubles x, Doubles n) {
  return mul_add(n, splat_double(-0x1.0b4611a626331p-33), mul_add(n, splat_double(-0x1.921fb544p1), x));
}

/// The sine of x - n π, which is at most a little more than π / 2.
inline Floats reduced_sine(Floats x, Floats n) {
  const Floats r = narrowed(less_pi(lower(x), lower(n)), less_pi(upper(x), upper(n))), square = r * r;
  return mul_add(r * square, polynomial(square, -0.16666658F, 0.00833303F, -0.0001980684F, 2.5994586e-06F), r);
}

inline Floats apply(function::Sin, Floats x) {
  const Floats size = magnitude(x);
  const Bits n = nearest(size, 0.318309886F);
  const Floats y = signed_by(reduced_sine(size, to_floats(n)), shift_left<31>(n) ^ bits_of(x));
  return any(size > splat(1e5F)) ? patched<function::Sin>(y, size > splat(1e5F), x) : y;
}

inline Floats apply(function::Cos, Floats x) {
  const Floats size = magnitude(x);
  const Bits n = nearest(size + splat(1.57079633F), 0.318309886F);
  const Floats y = signed_by(reduced_sine(size, to_floats(n) - splat(0.5F)), shift_left<31>(n));
  return any(size > splat(1e5F)) ? patched<function::Cos>(y, size > splat(1e5F), x) : y;
}

/// Towards zero; from 2²³ on, every float is whole.
inline Floats truncated(Floats x) {
  const Floats whole = to_floats(to_integers(select(magnitude(x) < splat(0x1p23F), magnitude(x), splat(0))));
  return select(magnitude(x) < splat(0x1p23F), signed_by(whole, bits_of(x)), x);
}

/// `whole`, which is `truncated(x)`, moved one further from zero where `further` holds.
inline Floats away_if(Mask further, Floats whole) { return whole + signed_by(one_if(further), bits_of(whole)); }

/// log₂ of a decomposed number, by the series of 2 atanh((m - 1) / (m + 1)).
inline Doubles precise_log2(Doubles mantissa, Doubles exponent) {
  const Doubles s = (mantissa - splat_double(1)) / (mantissa + splat_double(1)), square = s * s;
  const Doubles fourth = square * square;
  const Doubles even = mul_add(mul_add(splat_double(1.0 / 9), fourth, splat_double(1.0 / 5)), fourth, splat_double(1));
  const Doubles odd = mul_add(mul_add(splat_double(1.0 / 11), fourth, splat_double(1.0 / 7)), fourth, splat_double(1.0 / 3));
  const Doubles series = mul_add(odd, square, even);
  return mul_add(s * splat_double(2.8853900817779268), series, exponent);
}

inline Floats apply(function::Pow, Floats a, Floats b) {
  const Mask square = b == splat(2);
  if (!any(inverted(square))) return a * a;
  const Decomposed base = decomposed(magnitude(a));
  const Doubles low = lower(b) * precise_log2(lower(base.mantissa), lower(base.exponent));
  const Doubles high = upper(b) * precise_log2(upper(base.mantissa), upper(base.exponent));
  const Bits exponent = nearest(at_most(at_least(narrowed(low, high), -200), 200), 1);
  const Floats whole = to_floats(exponent), rest = narrowed(low - lower(whole), high - upper(whole));
  const Floats size = scaled({small_expm1(at_most(at_least(rest, -1), 1) * splat(0.693147181F)), exponent});

  const Mask usual = both(both(a >= splat(least_normal), a < splat(unbounded)), magnitude(b) < splat(0x1p22F));
  if (!any(either(square, inverted(usual)))) return size;

  const Bits power = nearest(b, 1);
  const Floats y = select(square, a * a, signed_by(size, bits_of(a) & shift_left<31>(power)));
  const Mask normal = both(magnitude(a) >= splat(least_normal), magnitude(a) < splat(unbounded));
  const Mask real = both(magnitude(b) < splat(0x1p22F), either(a > splat(0), to_floats(power) == b));
  const Mask uncovered = inverted(either(square, both(normal, real)));
  return any(uncovered) ? patched<function::Pow>(y, uncovered, a, b) : y;
}

// clang-format off
inline Floats apply(function::Add, Floats a, Floats b) { return a + b; }
inline Floats apply(function::Subtract, Floats a, Floats b) { return a - b; }
inline Floats apply(function::Multiply, Floats a, Floats b) { return a * b; }
inline Floats apply(function::Divide, Floats a, Floats b) { return a / b; }
inline Floats apply(function::Maximum, Floats a, Floats b) { return nan_if(is_nan(b), larger(a, b)); }
inline Floats apply(function::Minimum, Floats a, Floats b) { return nan_if(is_nan(b), smaller(a, b)); }
inline Floats apply(function::Negate, Floats x) { return signed_by(x, splat_bits(0x80000000)); }
inline Floats apply(function::Abs, Floats x) { return magnitude(x); }
inline Floats apply(function::Sqrt, Floats x) { return square_root(x); }
inline Floats apply(function::Relu, Floats x) { return at_least(x, 0); }
inline Floats apply(function::Floor, Floats x) { return away_if(truncated(x) > x, truncated(x)); }
inline Floats apply(function::Ceil, Floats x) { return away_if(truncated(x) < x, truncated(x)); }
inline Floats apply(function::Round, Floats x) { return away_if(magnitude(x - truncated(x)) >= splat(0.5F), truncated(x)); }
inline Mask apply(function::IsNan, Floats x) { return is_nan(x); }
inline Mask apply(function::IsFinite, Floats x) { return magnitude(x) < splat(unbounded); }
inline Mask apply(function::Equal, Floats a, Floats b) { return a == b; }
inline Mask apply(function::NotEqual, Floats a, Floats b) { return inverted(a == b); }
inline Mask apply(function::Less, Floats a, Floats b) { return a < b; }
inline Mask apply(function::LessEqual, Floats a, Floats b) { return a <= b; }
inline Mask apply(function::Greater, Floats a, Floats b) { return a > b; }
inline Mask apply(function::GreaterEqual, Floats a, Floats b) { return a >= b; }
inline Floats apply(function::Choose, Mask pick, Floats a, Floats b) { return select(pick, a, b); }
inline Floats apply(function::ExpOfDifference, Floats a, Floats b) { return apply(function::Exp(), a - b); }
inline Floats apply(function::MultiplyAdd, Floats a, Floats b, Floats c) { return mul_add(a, b, c); }
inline Floats apply(function::Lerp, Floats from, Floats to, Floats share) { return mul_add(share, to - from, from); }
inline Floats apply(function::OneIfEqual, Floats a, Floats b) { return one_if(a == b); }
inline Floats apply(function::SoftmaxGradient, Floats g, Floats y, Floats mean) { return y * (g - mean); }
inline Floats apply(function::LogSoftmaxGradient, Floats g, Floats y, Floats sum) { return g - apply(function::Exp(), y) * sum; }

// The derivative of y = f(x), and those of f(a, b) by a and by b.
inline Floats derivative(function::Negate, Floats, Floats) { return splat(-1); }
inline Floats derivative(function::Abs, Floats x, Floats) { return one_if(x > splat(0)) - one_if(x < splat(0)); }
inline Floats derivative(function::Exp, Floats, Floats y) { return y; }
inline Floats derivative(function::Log, Floats x, Floats) { return splat(1) / x; }
inline Floats derivative(function::Sqrt, Floats, Floats y) { return splat(0.5F) / y; }
inline Floats derivative(function::Sin, Floats x, Floats) { return apply(function::Cos(), x); }
inline Floats derivative(function::Cos, Floats x, Floats) { return splat(0) - apply(function::Sin(), x); }
inline Floats derivative(function::Tanh, Floats, Floats y) { return splat(1) - y * y; }
inline Floats derivative(function::Sigmoid, Floats, Floats y) { return y * (splat(1) - y); }
inline Floats derivative(function::Relu, Floats x, Floats) { return one_if(x > splat(0)); }
inline Floats derivative(function::Log1p, Floats x, Floats) { return splat(1) / (splat(1) + x); }
inline Floats derivative(function::Expm1, Floats, Floats y) { return y + splat(1); }
inline Floats derivative(function::Erf, Floats x, Floats) { return splat(1.12837917F) * apply(function::Exp(), splat(0) - x * x); }
inline Floats derivative(function::Floor, Floats, Floats) { return splat(0); }
inline Floats derivative(function::Ceil, Floats, Floats) { return splat(0); }
inline Floats derivative(function::Round, Floats, Floats) { return splat(0); }

inline Floats by_left(function::Multiply, Floats, Floats b) { return b; }
inline Floats by_right(function::Multiply, Floats a, Floats) { return a; }
inline Floats by_left(function::Divide, Floats, Floats b) { return splat(1) / b; }
inline Floats by_right(function::Divide, Floats a, Floats b) { return splat(0) - a / b / b; }
inline Floats by_left(function::Maximum, Floats a, Floats b) { return select(a == b, splat(0.5F), one_if(a > b)); }
inline Floats by_right(function::Maximum f, Floats a, Floats b) { return by_left(f, b, a); }
inline Floats by_left(function::Minimum, Floats a, Floats b) { return by_left(function::Maximum(), b, a); }
inline Floats by_right(function::Minimum f, Floats a, Floats b) { return by_left(f, b, a); }
inline Floats by_left(function::Pow f, Floats a, Floats b) {
  if (!any(inverted(b == splat(2)))) return a + a;
  return select(b == splat(0), splat(0), b * select(b == splat(2), a, apply(f, a, b - splat(1))));
}
inline Floats by_right(function::Pow f, Floats a, Floats b) {
  return select(a == splat(0), splat(0), apply(f, a, b) * apply(function::Log(), a));
}

template <class F> Floats apply(function::Gradient<F>, Floats g, Floats x, Floats y) { return g * derivative(F(), x, y); }
template <class F> Floats apply(function::LeftGradient<F>, Floats g, Floats a, Floats b) { return g * by_left(F(), a, b); }
template <class F> Floats apply(function::RightGradient<F>, Floats g, Floats a, Floats b) { return g * by_right(F(), a, b); }
// clang-format on
