// Every tuned kernel against its portable twin, on awkward sizes, for each instruction set that this machine runs.
#include <functional>
#include <numeric>

#include <heed/backend/portable/attention.hpp>
#include <heed/backend/portable/optimizer.hpp>
#include <heed/backend/portable/output.hpp>
#include <heed/backend/portable/reduce.hpp>

#include "catch.hpp"
#include "close.hpp"
#include "device/cpu/machine.hpp"
#include "device/cpu/outliers.hpp"
#include "device/cpu/thread_pool.hpp"

namespace {

using namespace heed;
using namespace heed::detail;
using heed::test::gap;
using heed::test::noise;
using Floats = std::vector<float>;

const std::vector<Index> awkward{1, 3, 8, 17, 64, 131};

std::span<const KernelSet> tuned_sets() { return kernel_sets().first(kernel_sets().size() - 1); }

Floats joined(std::initializer_list<Floats> parts) {
  Floats all;
  for (const Floats& part : parts) all.insert(all.end(), part.begin(), part.end());
  return all;
}

/// `run` on a worker that has two helpers from the start.
Floats helped(const std::function<Floats()>& run) {
  Floats result;
  ThreadPool(3).for_each(1, [&](std::size_t) {
    while (TaskQueue::own()->helpers() < 2) std::this_thread::yield();
    result = run();
  });
  return result;
}

void compare_twins(double tolerance, const std::function<Floats()>& run) {
  const Floats expected = run();
  for (const KernelSet& set : tuned_sets()) {
    INFO(set.name);
    const DeviceScope scope(&set.device);
    const Floats alone = run();
    CHECK(gap(alone, expected) < tolerance);
    CHECK(helped(run) == alone);
  }
}

/// A sum of `terms` products of numbers up to 1.
double rounding(Index terms) { return 4e-7 * static_cast<double>(terms + 4); }

}  // namespace

TEST_CASE("a product equals the naive loop, whichever way its factors lie") {
  const std::vector<std::array<Index, 3>> sizes{{1, 1, 1},    {5, 7, 0},     {0, 3, 2},      {7, 16, 9},
                                                {13, 33, 31}, {11, 70, 300}, {350, 9, 257},  {40, 260, 511},
                                                {6, 64, 128}, {13, 64, 0},   {19, 531, 267}, {331, 65, 250}};
  for (const auto& size : sizes) {
    for (int variant = 0; variant < 8; ++variant) {
      const auto [m, n, k] = size;
      CAPTURE(m, n, k, variant);
      const Floats a = noise((m + 1) * (k + 1), 1), b = noise((k + 1) * (n + 1), 2), bias = noise(n, 3);
      Floats expected = noise(m * (n + 2), 4);
      Gemm<float> job{m,
                      n,
                      k,
                      variant & 1 ? Matrix<float>{a.data(), 1, m + 1} : Matrix<float>{a.data(), k + 1},
                      variant & 2 ? Matrix<float>{b.data(), 1, k + 1} : Matrix<float>{b.data(), n + 1},
                      expected.data(),
                      n + 2,
                      (variant & 4) != 0,
                      variant % 3 != 0 ? bias.data() : nullptr};
      naive_gemm(job);
      for (const KernelSet& set : kernel_sets()) {
        INFO(set.name);
        const DeviceScope scope(&set.device);
        const auto product = [&] {
          Floats c = noise(expected.size(), 4);
          job.c = c.data();
          launch(job);
          return c;
        };
        const Floats c = product();
        CHECK(gap(c, expected) < rounding(k));
        CHECK(helped(product) == c);
      }
    }
  }
}

TEST_CASE("a bfloat16 product equals the naive loop over factors that were rounded to the nearest") {
  const auto rounded = [](Floats values) {
    for (float& value : values) {
      int exponent = 0;
      const float fraction = std::frexp(value, &exponent);
      value = std::ldexp(std::nearbyint(fraction * 256) / 256, exponent);
    }
    return values;
  };
  const bool native = resolved(MatmulPrecision::bfloat16) == MatmulPrecision::bfloat16;
  const DeviceScope scope(&cpu_device(MatmulPrecision::bfloat16));
  for (const auto& size : std::vector<std::array<Index, 3>>{
           {1, 1, 1}, {5, 7, 0}, {7, 16, 9}, {13, 33, 31}, {11, 70, 1100}, {350, 9, 257}, {19, 131, 513}}) {
    for (int variant = 0; variant < 8; ++variant) {
      const Index m = size[0], n = size[1], k = size[2];
      CAPTURE(m, n, k, variant);
      const Floats a = noise((m + 1) * (k + 1), 1), b = noise((k + 1) * (n + 1), 2), bias = noise(n, 3);
      const auto product = [&](const Floats& left, const Floats& right, void (*multiply)(const Gemm<float>&)) {
        Floats c = noise(m * n, 4);
        multiply({m, n, k, variant & 1 ? Matrix<float>{left.data(), 1, m + 1} : Matrix<float>{left.data(), k + 1},
                  variant & 2 ? Matrix<float>{right.data(), 1, k + 1} : Matrix<float>{right.data(), n + 1}, c.data(), n,
                  (variant & 4) != 0, bias.data()});
        return c;
      };
      const Floats c = product(a, b, launch);
      CHECK(gap(c, product(native ? rounded(a) : a, native ? rounded(b) : b, naive_gemm)) < rounding(k));
      CHECK(helped([&] { return product(a, b, launch); }) == c);
    }
  }
}

TEST_CASE("an int16 product is close to the naive loop, whatever the size of each row and column") {
  const DeviceScope scope(&cpu_device(MatmulPrecision::int16));
  for (const auto& size : std::vector<std::array<Index, 3>>{
           {1, 1, 1}, {5, 7, 0}, {7, 16, 9}, {13, 33, 31}, {11, 70, 1100}, {350, 9, 257}, {19, 131, 512}}) {
    for (int variant = 0; variant < 8; ++variant) {
      const Index m = size[0], n = size[1], k = size[2];
      CAPTURE(m, n, k, variant);
      // Equal elements give the largest sums that the integers have to hold.
      Floats a = variant & 4 ? Floats(m * k, -1) : noise(m * k, 1),
             b = variant & 4 ? Floats(k * n, -1) : noise(k * n, 2);
      const Matrix<float> left = variant & 1 ? Matrix<float>{a.data(), 1, m} : Matrix<float>{a.data(), k};
      const Matrix<float> right = variant & 2 ? Matrix<float>{b.data(), 1, k} : Matrix<float>{b.data(), n};
      const auto size_of = [](Index i) { return std::ldexp(1.0F, static_cast<int>(i % 5) * 15 - 30); };
      const auto product = [&](void (*multiply)(const Gemm<float>&)) {
        Floats c(m * n, 1);
        multiply({m, n, k, left, right, c.data(), n});
        return c;
      };
      const Floats expected = product(naive_gemm);
      for (Index i = 0; i < m * k; ++i) a[i] *= size_of(variant & 1 ? i % m : i / k);
      for (Index i = 0; i < k * n; ++i) b[i] *= size_of(variant & 2 ? i / k : i % n);
      Floats c = product(launch);
      CHECK(helped([&] { return product(launch); }) == c);
      for (Index i = 0; i < m * n; ++i) c[i] /= size_of(i / n) * size_of(i % n);
      CHECK(gap(c, expected) < (variant & 4 ? 7e-4 : 5e-5) * static_cast<double>(k + 1));
    }
  }
  const Floats a{1, NAN, 2, 3}, b{1, 1};
  Floats c(2);
  launch(Gemm<float>{2, 1, 2, {a.data(), 2}, {b.data(), 1}, c.data(), 1});
  CHECK(std::isnan(c[0]));
  CHECK(c[1] == Approx(5).epsilon(1e-4));
}

TEST_CASE("a matrix of codes multiplies as its widened weights do") {
  const int bits = GENERATE(2, 4, 5, 6, 8), block = GENERATE(16, 32);
  const bool symmetric = GENERATE(false, true);
  const Index m = GENERATE(1, 3, 70), n = 131, k = 96, first = HostMatrix::column_step;
  const Floats x = noise(m * k, 1), chances = noise(n * k, 2), bias = noise(n - first, 3);
  Floats weight(n * k), expected(m * n);
  const QuantizedRows rows{bits, block, symmetric, [&](Index row, QuantizedRow& to) {
                             for (Index i = 0; i < k; ++i) {
                               // bfloat16 holds these exactly.
                               const float scale = to.scales[i / 16] =
                                   static_cast<float>((row + i / block) % 7 - 3) / static_cast<float>(2 << bits);
                               const auto quarters = i / block - 2;
                               to.offsets[i / 16] = symmetric ? -scale * static_cast<float>(1 << (bits - 1))
                                                              : static_cast<float>(quarters) / 4;
                               to.codes[i] = static_cast<std::uint8_t>(
                                   static_cast<int>(std::abs(chances[row * k + i]) * 1000) % (1 << bits));
                               weight[row * k + i] = scale * static_cast<float>(to.codes[i]) + to.offsets[i / 16];
                             }
                           }};
  for (const KernelSet& set : tuned_sets()) {
    CAPTURE(set.name, bits, block, symmetric, m);
    Arena arena;
    const auto packed = set.pack_codes(rows, n, k, arena);
    Gemm<float> job{m, n - first, k, {x.data(), k}, {&weight[first * k], 1, k}, expected.data(), n, false, bias.data()};
    naive_gemm(job);
    Floats y(expected.size()), copy(k);
    job.c = y.data();
    packed->multiply(job, first);
    CHECK(gap(y, expected) < 0.015 * std::sqrt(k));
    packed->copy_column(n - 1, copy.data());
    CHECK(gap(copy, Floats(weight.end() - k, weight.end())) < 1e-6);
  }
}

TEST_CASE("a packed matrix multiplies as the plain one does, alone or with helpers") {
  for (const auto& size :
       std::vector<std::array<Index, 3>>{{1, 65, 1}, {3, 70, 5}, {9, 333, 130}, {23, 601, 601}, {301, 130, 70}}) {
    Arena arena;
    const auto [m, n, k] = size;
    constexpr Index first = HostMatrix::column_step;
    const Floats x = noise(m * k, 1), weight = noise(n * k, 2), bias = noise(n - first, 3);
    Floats expected(m * n);
    Gemm<float> job{m, n - first, k, {x.data(), k}, {&weight[first * k], 1, k}, expected.data(), n, false, bias.data()};
    naive_gemm(job);
    for (const KernelSet& set : tuned_sets()) {
      for (const Precision precision : {Precision::float32, Precision::int8}) {
        CAPTURE(set.name, m, n, k, precision);
        const auto packed = set.pack(weight.data(), n, k, precision, arena);
        const auto product = [&](Index rows) {
          Floats y(expected.size());
          Gemm<float> part = job;
          part.c = y.data();
          part.m = rows;
          packed->multiply(part, first);
          return y;
        };
        const Floats y = product(m);
        // Each term's rounding error has a deviation of about 0.003, and theirs add up as the root of their number.
        CHECK(gap(y, expected) < (precision == Precision::int8 ? 0.015 * std::sqrt(k) : rounding(k)));
        CHECK(helped([&] { return product(m); }) == y);
        CHECK(std::equal(y.begin(), y.begin() + n, product(1).begin()));
        for (const Index column : {Index{0}, n / 2, n - 1}) {
          Floats copy(k);
          packed->copy_column(column, copy.data());
          const double error = gap(copy, Floats(weight.begin() + column * k, weight.begin() + (column + 1) * k));
          CHECK(error <= (precision == Precision::int8 ? 0.505 / 64 : 0));
        }
      }
    }
  }
}

TEST_CASE("an outlier feature costs int8 no precision once it is kept exact") {
  constexpr Index m = 3, n = 130, k = 70, first = HostMatrix::column_step;
  Floats x = noise(m * k, 1), expected(m * (n - first)), y(expected.size()), column(k);
  const Floats weight = noise(n * k, 2);
  for (Index i = 0; i < m; ++i) x[i * k + 5] = 500;
  Gemm<float> job{m, n - first, k, {x.data(), k}, {&weight[first * k], 1, k}, expected.data(), n - first};
  naive_gemm(job);
  job.c = y.data();
  const auto worst = [&] {
    return std::inner_product(
        y.begin(), y.end(), expected.begin(), 0.0F, [](float a, float b) { return std::max(a, b); },
        [](float a, float b) { return std::abs(a - b); });
  };
  for (const KernelSet& set : tuned_sets()) {
    Arena arena;
    const auto rounded = set.pack(weight.data(), n, k, Precision::int8, arena);
    rounded->multiply(job, first);
    CHECK(worst() > 2);
    const auto mixed = with_exact_inputs(rounded, weight.data(), n, k, {5});
    mixed->multiply(job, first);
    CHECK(worst() < 0.15);
    mixed->copy_column(7, column.data());
    CHECK(column[5] == weight[7 * k + 5]);
  }
}

TEST_CASE("weights that bfloat16 holds are kept so, and give the very same product") {
  for (const auto& [m, n, k] : std::vector<std::array<Index, 3>>{{1, 70, 5}, {2, 333, 600}, {23, 601, 301}}) {
    Floats weight = noise((n + 1) * k, 2);
    for (float& value : std::span(weight).first(n * k)) value = std::round(value * 128) / 128;
    const Floats x = noise(m * k, 1);
    for (const KernelSet& set : tuned_sets()) {
      Arena arena;
      // The last row keeps the whole matrix in float32.
      const auto results = [&, m = m, n = n, k = k](Index rows) {
        const auto packed = set.pack(weight.data(), rows, k, Precision::float32, arena);
        Floats y(m * n + k);
        packed->multiply({m, n, k, {x.data(), k}, {}, y.data(), n}, 0);
        packed->copy_column(n - 20, &y[m * n]);
        return y;
      };
      CHECK(results(n) == results(n + 1));
    }
  }
}

TEST_CASE("in int8, an outlier costs just its own block its precision") {
  constexpr Index depth = 256;
  Floats x = noise(depth, 1), weight = noise(depth, 2);
  x[0] = weight[64] = 1000;
  std::fill_n(&weight[0], 64, 0.0F), std::fill_n(&x[64], 64, 0.0F);
  for (const KernelSet& set : tuned_sets()) {
    Arena arena;
    float y = 0;
    set.pack(weight.data(), 1, depth, Precision::int8, arena)->multiply({1, 1, depth, {x.data(), depth}, {}, &y, 1}, 0);
    CHECK(std::abs(y - std::inner_product(x.begin(), x.end(), weight.begin(), 0.0F)) < 0.15);
  }
}

TEST_CASE("int8 products of the largest values do not saturate") {
  constexpr Index depth = 4096;
  const Floats x(depth, 1);
  const Floats weight = joined({Floats(depth, 2), Floats(depth, -2), Floats(depth, 0)});
  for (const KernelSet& set : tuned_sets()) {
    Floats y(3);
    Arena arena;
    set.pack(weight.data(), 3, depth, Precision::int8, arena)
        ->multiply({1, 3, depth, {x.data(), depth}, {}, y.data(), 3}, 0);
    CHECK(gap(y, Floats{2 * depth, -2 * depth, 0}) < 0.005 * 2 * depth);
  }
}

TEST_CASE("row sums, softmax and norms equal their twins") {
  for (const Index n : awkward) {
    CAPTURE(n);
    const Index rows = n == 131 ? 301 : 11;
    const Floats x = noise(rows * n, 1, 3), gain = noise(n, 2), bias = noise(n, 3), dy = noise(rows * n, 4);
    compare_twins(std::max(1e-5, rounding(rows)), [&] {
      Floats sums = gain, y(x.size());
      launch(SumRows<float>{rows, n, x.data(), n, sums.data()});
      launch(Softmax<float>{rows, n, noise(rows * n, 1, 100).data(), y.data()});
      return joined({sums, y});
    });
    for (const bool centred : {true, false}) {
      compare_twins(1e-4, [&] {
        Floats y(x.size()), moments(2 * rows), dx = dy, d_gain = gain, d_bias = bias;
        launch(Norm<float>{rows, n, x.data(), gain.data(), centred ? bias.data() : nullptr, 0.01F, y.data(),
                           moments.data()});
        launch(NormBackward<float>{rows, n, x.data(), gain.data(), moments.data(), dy.data(), dx.data(), d_gain.data(),
                                   centred ? d_bias.data() : nullptr, n % 2 == 0});
        return joined({y, moments, dx, d_gain, d_bias});
      });
    }
  }
}

TEST_CASE("activations, dropout and the optimizer equal their twins") {
  for (const Index n : {1, 3, 8, 17, 64, 131, 25'001}) {
    CAPTURE(n);
    const Floats x = noise(n, 1, n == 64 ? 200 : 5), dy = noise(n, 2), base = noise(n, 3);
    for (const Activation function : {Activation::relu, Activation::swish, Activation::gelu, Activation::gelu_tanh}) {
      compare_twins(1e-5, [&] {
        Floats y(n), slopes(n), dx(n), added = base;
        launch(Activate<float>{function, n, x.data(), y.data(), nullptr, nullptr, slopes.data()});
        launch(Activate<float>{function, n, slopes.data(), dx.data(), dy.data()});
        launch(Activate<float>{function, n, slopes.data(), added.data(), dy.data(), added.data()});
        return joined({y, dx, added});
      });
    }
    for (const float rate : {0.0F, 0.3F, 0.9F}) {
      compare_twins(1e-6, [&] {
        Floats y(n), added = base;
        const std::array<std::uint64_t, 2> seeds{3, 4};
        const std::array<std::int32_t, 3> offsets{0, static_cast<std::int32_t>(n / 3), static_cast<std::int32_t>(n)};
        launch(Dropout<float>{n, x.data(), nullptr, y.data(), {rate, seeds.data(), 1, 0}});
        launch(Dropout<float>{n, x.data(), added.data(), added.data(), {rate, seeds.data(), 2, 1}, offsets.data()});
        return joined({y, added});
      });
    }
    compare_twins(1e-5, [&] {
      Floats values = x, gradient = dy, other = base, third = dy, first = base, second(n, 0.5F);
      const std::array<float*, 2> others{other.data(), third.data()};
      launch(MergeGradients{n, gradient.data(), others});
      double norm = 0;
      launch(ClipGradients<float>{std::array{ClipGradients<float>::Gradient{n, gradient.data()}}, 5, &norm});
      const double rate = 0.1;
      const Index step = 3;
      const AdamStep<float>::Parameter parameter{n, values.data(), gradient.data(), first.data(), second.data(), 0.2F};
      launch(AdamStep<float>{std::span(&parameter, 1), &rate, &step, 0.9F, 0.98F, 1e-3F});
      return joined({values, gradient, other, third, first, second, {static_cast<float>(norm)}});
    });
  }
}

TEST_CASE("attention equals its twin, forward and back") {
  for (const auto& size :
       std::vector<std::array<Index, 3>>{{1, 1, 1}, {1, 9, 32}, {5, 7, 6}, {14, 17, 64}, {53, 55, 88}}) {
    for (int variant = 0; variant < 48; ++variant) {
      const Index queries = size[0], keys = size[1], depth = size[2];
      CAPTURE(queries, keys, depth, variant);
      constexpr Index batch = 2, heads = 2;
      const Floats q = noise(batch * heads * queries * depth, 1), k = noise(batch * heads * keys * depth, 2);
      const Floats v = noise(k.size(), 3), bias = noise(heads * queries * keys, 4), d_out = noise(q.size(), 5);
      std::array<bool, 256> visible{};  // the second row hides all
      for (Index j = 0; j < keys; ++j) visible[j] = j % 3 != 1;
      std::vector<std::int32_t> rows(batch * keys);
      for (std::size_t j = 0; j < rows.size(); ++j) rows[j] = static_cast<std::int32_t>(random_bits(6, j) % batch);
      const std::array<std::uint64_t, batch> seeds{random_bits(7, 0), random_bits(7, 1)};
      const auto laid = [&]<class T>(T* data, Index length) {
        return HeadRows<T>{data, length * heads * depth, depth, heads * depth};
      };
      compare_twins(2e-5, [&] {
        Floats out(q.size()), weights(batch * bias.size()), dq = q, dk = k, dv = v, d_bias = bias;
        Attention<float> job{batch,
                             heads,
                             queries,
                             keys,
                             depth,
                             laid(q.data(), queries),
                             laid(k.data(), keys),
                             laid(v.data(), keys),
                             laid(out.data(), queries),
                             0.4F,
                             (variant & 1) != 0,
                             {variant & 2 ? visible.data() : nullptr, keys, 0, variant & 4 ? 1 : 0},
                             {variant & 4 ? bias.data() : nullptr, 0, queries * keys, keys},
                             variant & 8 ? rows.data() : nullptr,
                             weights.data()};
        if (variant / 16 == 1) job.window = 7, job.group = 2;
        if (variant % 5 == 1) job.cap = 0.7F;
        if (variant / 16 == 2) job.documents = rows.data(), job.dropout = {0.3F, seeds.data(), batch};
        launch(job);
        if (job.rows == nullptr) {
          launch(AttentionBackward<float>{job,
                                          laid(d_out.data(), queries),
                                          laid(dq.data(), queries),
                                          laid(dk.data(), keys),
                                          laid(dv.data(), keys),
                                          {job.bias.data ? d_bias.data() : nullptr, 0, queries * keys, keys}});
        }
        return joined({out, weights, dq, dk, dv, d_bias});
      });
    }
  }
}

TEST_CASE("the fused loss equals its twin") {
  for (const auto& size : std::vector<std::array<Index, 3>>{
           {1, 1, 1}, {3, 5, 7}, {21, 33, 401}, {450, 8, 200}, {9, 300, 50}, {40, 16, 3001}}) {
    for (const int variant : {0, 1, 2}) {
      const bool biased = variant == 1, two_passes = variant == 2;
      const Index rows = size[0] * (two_passes ? 2 : 1), width = size[1], classes = size[2];
      CAPTURE(rows, width, classes, variant);
      const Floats x = noise(rows * width, 1), weight = noise(classes * width, 2), bias = noise(classes, 3, 60);
      std::vector<Index> targets(rows);
      for (Index i = 0; i < rows; ++i)
        targets[i] = i % size[0] % 5 == 0 ? -1 : static_cast<Index>(random_bits(4, i % size[0]) % classes);
      const auto run = [&] {
        Floats dx = x, d_weight = weight, d_bias = bias;
        double loss = 1;
        launch(CrossEntropy<float>{rows, width, classes, x.data(), weight.data(), biased ? bias.data() : nullptr,
                                   targets.data(), 0.1F, 0.5F, dx.data(), d_weight.data(),
                                   biased ? d_bias.data() : nullptr, &loss, two_passes ? 1.5F : 0});
        return joined({dx, d_weight, d_bias, {static_cast<float>(loss)}});
      };
      compare_twins(1e-4, run);
      const Floats expected = run();
      for (const auto& [precision, tolerance] :
           {std::pair{MatmulPrecision::bfloat16, 0.05}, {MatmulPrecision::int16, 0.003}}) {
        const DeviceScope rounding_factors(&cpu_device(precision));
        CHECK(gap(run(), expected) < tolerance);
      }
    }
  }
}

TEST_CASE("the fused loss bears a target whose logit lies far below another") {
  const Floats x{1, 2}, weight{-100, 100, 99};
  const std::array<Index, 2> targets{0, 1};
  compare_twins(1e-4, [&] {
    Floats dx(2), d_weight(3);
    double loss = 0;
    launch(CrossEntropy<float>{2, 1, 3, x.data(), weight.data(), nullptr, targets.data(), 0.1F, 1, dx.data(),
                               d_weight.data(), nullptr, &loss});
    return joined({dx, d_weight, {static_cast<float>(loss)}});
  });
}

TEST_CASE("the scan of logits equals its twin, ties included") {
  for (const Index n : {5, 8, 17, 64, 131, 1601}) {
    for (const Index count : {0, 1, 5}) {
      CAPTURE(n, count);
      const Floats x{1, -2, 3};
      const std::array<Index, 3> targets{n - 1, -1, n / 2};
      Floats weight = noise(n, 1, 9);
      for (float& value : weight) value = std::round(value);
      compare_twins(1e-5, [&] {
        Floats best(3 * count), of_targets(3), all(3 * n);
        std::vector<std::int32_t> classes(3 * count);
        launch(ScanLogits<float>{3, 1, n, x.data(), weight.data(), nullptr, nullptr, count, best.data(), classes.data(),
                                 targets.data(), of_targets.data(), all.data()});
        return joined({best, of_targets, all, Floats(classes.begin(), classes.end())});
      });
    }
  }
}
