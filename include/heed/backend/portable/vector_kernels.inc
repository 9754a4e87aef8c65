// The kernels of strips.hpp. This file is included after vector_math.inc, in the same namespace.

template <class Function, class Result, class... Inputs, std::size_t... I>
[[gnu::flatten]] void map_vectors(const MapRun job, std::index_sequence<I...>) {
  for (Index i = 0; i < job.count; i += lanes) {
    store(apply(Function(), load(static_cast<const Inputs*>(job.x[I]) + i * job.steps[I])...), static_cast<Result*>(job.y) + i);
  }
}

template <class Function, class Result, class... Inputs>
void run(const MapStrip<Function, Result, Inputs...>& job) {
  map_vectors<Function, Result, Inputs...>(job, std::index_sequence_for<Inputs...>());
}

template <class Function, class Result, class... Inputs, std::size_t... I>
[[gnu::flatten]] void chain_vectors(const MapRun job, std::index_sequence<I...>) {
#pragma GCC unroll 2
  for (Index line = 0; line < job.count; line += vector_block) {
    prefetch(job.later, line + 512);
#pragma GCC unroll 4
    for (Index i = line; i < line + vector_block; i += lanes)
      store(apply(Function(), load(static_cast<const Inputs*>(job.x[I]) + i)...), static_cast<Result*>(job.y) + i);
  }
}

template <class Function, class Result, class... Inputs>
void run(const ChainStrip<Function, Result, Inputs...>& job) {
  chain_vectors<Function, Result, Inputs...>(job, std::index_sequence_for<Inputs...>());
}

/// The lanes of a vector of floats, in double.
struct Widened {
  Doubles low, high;
};

inline Widened load(const double* from) { return {load_doubles(from), load_doubles(from + lanes / 2)}; }
inline void store(Widened x, double* to) { store_doubles(x.low, to), store_doubles(x.high, to + lanes / 2); }
inline Widened apply(function::Add, Widened a, Widened b) { return {a.low + b.low, a.high + b.high}; }
inline Widened apply(function::Multiply, Widened a, Widened b) { return {a.low * b.low, a.high * b.high}; }

inline Floats load_as(float, const float* from) { return load(from); }
inline Widened load_as(double, const float* from) { return {load_widened(from), load_widened(from + lanes / 2)}; }

// Folding numbers that are not NaN, which takes no branch.
inline double combined(function::Add, double a, double b) { return a + b; }
inline double combined(function::Multiply, double a, double b) { return a * b; }
inline float combined(function::Maximum, float a, float b) { return a > b ? a : b; }
inline float combined(function::Minimum, float a, float b) { return a < b ? a : b; }

template <class Function, class Total>
[[gnu::flatten]] Total fold_row(Total total, const float* x, Index count) {
  const Function f;
  Index i = 0;
  if (count >= lanes) {
    auto a = load_as(total, x);
    i = lanes;
    if (count >= 4 * lanes) {
      // Four totals, so that each step need not wait for the one before.
      auto b = load_as(total, x + lanes), c = load_as(total, x + 2 * lanes), d = load_as(total, x + 3 * lanes);
      for (i = 4 * lanes; i + 4 * lanes <= count; i += 4 * lanes) {
        for (Index line = 0; line < 4 * lanes; line += 16) prefetch(x, i + line + 512);
        a = apply(f, a, load_as(total, x + i));
        b = apply(f, b, load_as(total, x + i + lanes));
        c = apply(f, c, load_as(total, x + i + 2 * lanes));
        d = apply(f, d, load_as(total, x + i + 3 * lanes));
      }
      a = apply(f, apply(f, a, b), apply(f, c, d));
    }
    for (; i + lanes <= count; i += lanes) a = apply(f, a, load_as(total, x + i));
    if constexpr (std::is_same_v<Total, float>) {
      if (any(is_nan(a))) return not_a_number;
    }
    Total parts[lanes];
    store(a, parts);
#pragma GCC unroll 16
    for (Index j = lanes - 1; j > 0; --j) parts[(j - 1) / 2] = combined(f, parts[(j - 1) / 2], parts[j]);
    total = f(total, parts[0]);
  }
  for (; i < count; ++i) total = f(total, static_cast<Total>(x[i]));
  return total;
}

template <class Function, class Total>
void run(const FoldStrip<Function, Total>& given) {
  const FoldStrip<Function, Total> job = given;
  const Function f;
  for (Index row = 0; row < job.rows; ++row) {
    const float* x = job.x + row * job.x_stride;
    Total* totals = job.totals + row * job.totals_stride;
    if (!job.by_column) {
      *totals = fold_row<Function>(*totals, x, job.columns);
      continue;
    }
    // Four rows for each load and store of the totals, in the same order.
    if (job.totals_stride == 0 && row + 4 <= job.rows && job.columns % lanes == 0) {
      for (Index i = 0; i < job.columns; i += lanes) {
        auto total = load(totals + i);
#pragma GCC unroll 4
        for (Index k = 0; k < 4; ++k) total = apply(f, total, load_as(Total(), x + k * job.x_stride + i));
        store(total, totals + i);
      }
      row += 3;
      continue;
    }
    const float* next = row + 1 < job.rows ? x + job.x_stride : x;
    Index i = 0;
    for (; i + lanes <= job.columns; i += lanes) {
      __builtin_prefetch(next + i);
      store(apply(f, load(totals + i), load_as(Total(), x + i)), totals + i);
    }
    for (; i < job.columns; ++i) totals[i] = f(totals[i], static_cast<Total>(x[i]));
  }
}

template <class Function>
void run(const ExtremeStrip<Function>& job) {
  const Index count = job.columns;
  for (Index row = 0; row < job.rows; ++row) {
    const float* x = job.x + row * count;
    const float extreme = fold_row<Function>(x[0], x, count);
    Index i = 0;
    if (std::isnan(extreme)) {
      while (!std::isnan(x[i])) ++i;
    } else {
      const Floats wanted = splat(extreme);
      const float* next = row + 1 < job.rows ? x + count : x;
      for (; i + 2 * lanes <= count && !any(either(load(x + i) == wanted, load(x + i + lanes) == wanted)); i += 2 * lanes) {
        __builtin_prefetch(next + i);
        __builtin_prefetch(next + i + lanes);
      }
      while (x[i] != extreme) ++i;
    }
    job.positions[row] = i;
  }
}

/// eˣ where x is not positive. Below -87.7, where it is not a normal number, it is 0.
inline Floats decayed(Floats x) {
  const Exponential e = exponential_parts(at_least(x, -88));
  return (e.fraction + splat(1)) * power_of_two(e.exponent);
}

template <bool Log>
[[gnu::flatten]] void run(const SoftmaxStrip<Log>& job) {
  const Index count = job.columns, whole = count - count % lanes;
  for (Index row = 0; row < job.rows; ++row) {
    const float* x = job.x + row * count;
    float* y = job.y + row * count;
    const float highest = fold_row<function::Maximum>(-unbounded, x, count);
    const float* next = row + 1 < job.rows ? x + count : x;
    for (Index i = 0; i < whole; i += lanes) {
      __builtin_prefetch(next + i);
      store(decayed(load(x + i) - splat(highest)), y + i);
    }
    if (whole < count) {
      float rest[lanes]{};
      std::memcpy(rest, x + whole, (count - whole) * sizeof(float));
      store(decayed(load(rest) - splat(highest)), rest);
      std::memcpy(y + whole, rest, (count - whole) * sizeof(float));
    }
    const double sum = fold_row<function::Add>(0.0, y, count);
    const auto step = static_cast<float>(Log ? std::log(sum) : 1 / sum);
    for (Index i = 0; i < whole; i += lanes) store(Log ? load(x + i) - splat(highest) - splat(step) : load(y + i) * splat(step), y + i);
    for (Index i = whole; i < count; ++i) y[i] = Log ? x[i] - highest - step : y[i] * step;
  }
}

[[gnu::flatten]] inline void run(const SoftmaxBackward<float>& job) {
  const Index count = job.columns, whole = count - count % lanes;
  for (Index row = 0; row < job.rows; ++row) {
    const float *g = job.dy + row * count, *y = job.y + row * count;
    float* dx = job.dx + row * count;
    for (Index i = 0; i < whole; i += lanes) store(load(g + i) * load(y + i), dx + i);
    for (Index i = whole; i < count; ++i) dx[i] = g[i] * y[i];
    const auto mean = static_cast<float>(fold_row<function::Add>(0.0, dx, count));
    for (Index i = 0; i < whole; i += lanes) store(load(y + i) * (load(g + i) - splat(mean)), dx + i);
    for (Index i = whole; i < count; ++i) dx[i] = y[i] * (g[i] - mean);
  }
}
