// The GPU's kernels for layers and optimizers against their portable twins.
#include "cuda/twins.hpp"

namespace heed::test {

TEST_CASE("norms and sums of rows equal their twins", "[twins]") {
  const auto [rows, n] = GENERATE(table<Index, Index>({{1, 1}, {301, 7}, {11, 131}, {3, 2100}, {9000, 2}}));
  const bool centred = GENERATE(true, false);
  CAPTURE(rows, n, centred);
  check_twins(rows > 1000 ? 1e-3 : 1e-4, [centred, rows = rows, n = n](Results& keep) {
    const auto x = random_list(rows * n, 1, 3), gain = random_list(n, 2), bias = random_list(n, 3),
               dy = random_list(rows * n, 4);
    const auto y = random_list(rows * n, 5), moments = random_list(2 * rows, 6), dx = random_list(rows * n, 7);
    const auto d_gain = random_list(n, 8), d_bias = random_list(n, 9), sums = random_list(n, 10);
    launch(detail::Norm<float>{rows, n, x.address(), gain.address(), centred ? bias.address() : nullptr, 0.01F,
                               y.address(), moments.address()});
    launch(detail::NormBackward<float>{rows, n, x.address(), gain.address(), moments.address(), dy.address(),
                                       dx.address(), d_gain.address(), centred ? d_bias.address() : nullptr,
                                       n % 2 == 0});
    launch(detail::SumRows<float>{rows, n - 1, x.address(), n, sums.address()});
    keep(y, moments, dx, d_gain, d_bias, sums);
  });
}

TEST_CASE("activations equal their twins, and dropout draws the very masks", "[twins]") {
  using detail::Activation;
  constexpr Index n = 5001;
  for (const Activation function : {Activation::relu, Activation::swish, Activation::gelu, Activation::gelu_tanh}) {
    check_twins(1e-5, [&](Results& keep) {
      const auto x = random_list(n, 1, 9), gate = random_list(n, 2), y = random_list(n, 3), slopes = random_list(n, 4);
      const auto ungated = random_list(n, 5), added = random_list(n, 6);
      launch(detail::Activate<float>{function, n, x.address(), y.address(), nullptr, nullptr, slopes.address(),
                                     gate.address(), ungated.address()});
      launch(detail::Activate<float>{function, n, slopes.address(), added.address(), gate.address(), added.address()});
      keep(y, slopes, ungated, added);
    });
  }
  for (const float rate : {0.0F, 0.5F, 0.75F}) {
    check_twins(0, [&](Results& keep) {
      const List seeds(std::vector<std::uint64_t>{3, 4, 5});
      const List offsets(std::vector<std::int32_t>{0, 100, 100, n / 3});
      const auto x = random_list(n, 1), whole = random_list(n, 2), by_row = random_list(n, 3),
                 packed = random_list(n, 4);
      launch(detail::Dropout<float>{n, x.address(), nullptr, whole.address(), {rate, seeds.address(), 1, 0}});
      launch(detail::Dropout<float>{n, x.address(), nullptr, by_row.address(), {rate, seeds.address(), 3, 1}});
      launch(detail::Dropout<float>{
          n, x.address(), packed.address(), packed.address(), {rate, seeds.address(), 3, 2}, offsets.address(), 3});
      keep(whole, by_row, packed);
    });
  }
}

TEST_CASE("attention equals its twin with every option, forward and back", "[twins]") {
  using detail::HeadRows;
  for (const auto& size : std::vector<std::array<Index, 3>>{{1, 1, 1}, {1, 70, 32}, {5, 7, 6}, {35, 67, 41}}) {
    for (int variant = 0; variant<48; variant += size[0]> 32 ? 5 : 1) {
      const Index queries = size[0], keys = size[1], depth = size[2];
      CAPTURE(queries, keys, depth, variant);
      constexpr Index batch = 2, heads = 2;
      const auto laid = [&]<class T>(T* data, Index length) {
        return HeadRows<T>{data, length * heads * depth, depth, heads * depth};
      };
      std::vector<std::int32_t> numbers(batch * keys);
      for (std::size_t j = 0; j < numbers.size(); ++j)
        numbers[j] = static_cast<std::int32_t>(detail::random_bits(6, j) % batch);
      check_twins(3e-5, [&](Results& keep) {
        const Index q_size = batch * heads * queries * depth, k_size = batch * heads * keys * depth,
                    bias_size = heads * queries * keys;
        const auto q = random_list(q_size, 1), k = random_list(k_size, 2), v = random_list(k_size, 3),
                   bias = random_list(bias_size, 4);
        const auto out = random_list(q_size, 5), d_out = random_list(q_size, 6),
                   weights = random_list(batch * bias_size, 7);
        const auto dq = random_list(q_size, 8), dk = random_list(k_size, 9), dv = random_list(k_size, 10),
                   d_bias = random_list(bias_size, 11);
        // The second row hides all, and so do the last queries where each has a mask of its own.
        const auto place = arange(Seq(batch * keys + queries));
        const auto visible = place < keys && place / 3 * 3 != place - 1;
        const List rows(numbers);
        const List seeds(std::vector<std::uint64_t>{7, 8});
        detail::Attention<float> job{
            batch,
            heads,
            queries,
            keys,
            depth,
            laid(static_cast<const float*>(q.address()), queries),
            laid(static_cast<const float*>(k.address()), keys),
            laid(static_cast<const float*>(v.address()), keys),
            laid(out.address(), queries),
            0.4F,
            (variant & 1) != 0,
            {variant & 2 ? detail::raw(visible).address() : nullptr, keys, 0, variant & 4 ? 1 : 0},
            {variant & 4 ? bias.address() : nullptr, 0, queries * keys, keys},
            variant & 8 ? rows.address() : nullptr,
            variant % 3 == 0 ? weights.address() : nullptr};
        if (variant % 5 == 1) job.cap = 0.7F;
        if (variant / 16 == 1) {
          job.window = 7;
          job.group = 2;
        } else if (variant / 16 == 2) {
          job.documents = rows.address();
          job.dropout = {0.3F, seeds.address(), 1 + variant % 2};
        }
        launch(job);
        if (job.rows == nullptr) {
          launch(
              detail::AttentionBackward<float>{job,
                                               laid(static_cast<const float*>(d_out.address()), queries),
                                               laid(dq.address(), queries),
                                               laid(dk.address(), keys),
                                               laid(dv.address(), keys),
                                               {job.bias.data ? d_bias.address() : nullptr, 0, queries * keys, keys}});
        }
        keep(out, weights, dq, dk, dv, d_bias);
      });
    }
  }
}

TEST_CASE("attention over packed sequences equals its twin, as do gradients that overlap or repeat", "[twins]") {
  const bool causal = GENERATE(false, true);
  check_twins(3e-5, [&](Results& keep) {
    Generator random(8);
    const nn::Sequences own(std::vector<Index>{3, 40, 1}), other(std::vector<Index>{34, 2, 8});
    const Var x(random.normal(Batch(1), Heads(2), Seq(44), HeadDim(6)));
    const Var bias(random.normal(Heads(2), Query(40), Key(causal ? 40 : 34)));
    nn::Dropout dropout(0.2F, std::vector<std::uint64_t>{1, 2, 3});
    const auto turned = nn::Rotary<>(Seq(44), HeadDim(6))(x);
    const auto mixed =
        nn::scaled_dot_product_attention(rename<Seq, Query>(turned), rename<Seq, Key>(x), rename<Seq, Key>(x),
                                         {.causal = causal,
                                          .bias = bias,
                                          .dropout = &dropout,
                                          .query_sequences = &own,
                                          .key_sequences = causal ? &own : &other});
    sum(mixed * mixed).backward();
    keep(mixed, x.grad(), bias.grad());

    const Var memory(random.normal(Heads(2), Key(40), HeadDim(6)));
    const auto shared = repeat<"heads key head_dim -> batch heads key head_dim">(memory, Batch(3));
    const auto next = nn::scaled_dot_product_attention(Var(random.normal(Batch(3), Heads(2), Query(4), HeadDim(6))),
                                                       slice<Key>(shared, 0, 39), slice<Key>(shared, 1, 40), {});
    sum(next * next).backward();
    keep(memory.grad());
  });
}

TEST_CASE("the fused loss and the scan of logits equal their twins", "[twins]") {
  // The last has more logits than the emulated GPU holds at a time.
  const auto [half, width, classes] =
      GENERATE(table<Index, Index, Index>({{1, 1, 1}, {3, 5, 7}, {21, 33, 401}, {90, 3, 6001}}));
  const bool two_passes = GENERATE(false, true);
  CAPTURE(half, width, classes, two_passes);
  const Index rows = 2 * half, count = std::min<Index>(classes, two_passes && classes < 1000 ? 40 : 2);
  std::vector<Index> wanted(rows);
  for (Index i = 0; i < rows; ++i)
    wanted[i] = i % half % 5 == 1 ? -1 : static_cast<Index>(detail::random_bits(4, i % half) % classes);
  check_twins(1e-4, [&, width = width, classes = classes](Results& keep) {
    // Whole numbers give exact logits, and so ties.
    const auto whole = [](Index size, int seed) {
      std::vector<float> values = noise(size, seed, 2);
      for (float& value : values) value = std::round(value);
      return List(values);
    };
    const auto x = whole(rows * width, 1), weight = whole(classes * width, 2), bias = whole(classes, 3);
    const auto dx = random_list(rows * width, 4), d_weight = random_list(classes * width, 5),
               d_bias = random_list(classes, 6);
    const List targets(wanted);
    const List loss(std::vector<double>{1});
    launch(detail::CrossEntropy<float>{rows, width, classes, x.address(), weight.address(),
                                       two_passes ? nullptr : bias.address(), targets.address(), 0.1F, 0.5F,
                                       dx.address(), d_weight.address(), two_passes ? nullptr : d_bias.address(),
                                       loss.address(), two_passes ? 1.5F : 0, "vocab", two_passes ? 0 : 30.0F});
    const auto best = random_list(rows * count, 7), of_targets = random_list(rows, 8),
               all = random_list(rows * classes, 9);
    const List best_class(std::vector<std::int32_t>(rows * count, 0));
    launch(detail::ScanLogits<float>{rows, width, classes, x.address(), weight.address(), bias.address(), nullptr,
                                     count, best.address(), best_class.address(), targets.address(),
                                     of_targets.address(), all.address(), "vocab", two_passes ? 0 : 30.0F});
    keep(dx, d_weight, d_bias, loss, best, best_class, of_targets, all);
  });
}

TEST_CASE("the fused loss reports targets that are wrong", "[twins]") {
  const Runtime runtime({.threads = 1, .device = "cuda"});
  const auto x = random_list(2, 1), weight = random_list(3, 2), dx = random_list(2, 3);
  const auto message = [&](Index second, float r_drop) {
    const List targets(std::vector<Index>{0, second});
    const List loss(std::vector<double>{0});
    launch(detail::CrossEntropy<float>{2, 1, 3, x.address(), weight.address(), nullptr, targets.address(), 0, 1,
                                       dx.address(), nullptr, nullptr, loss.address(), r_drop, "vocab"});
    return fault<Error>([&] { loss.to_vector(); });
  };
  CHECK_THAT(message(3, 0), ContainsSubstring("'vocab' has size 3, and so no position 3"));
  CHECK_THAT(message(1, 1), ContainsSubstring("must repeat the targets"));
  CHECK(message(0, 1) == "nothing was thrown");
}

TEST_CASE("an update equals its twin, also with a gradient that is not finite", "[twins]") {
  const float spoiler = GENERATE(0.0F, 1e3F, INFINITY);
  check_twins(1e-5, [&](Results& keep) {
    constexpr Index n = 40'001;
    const auto values = random_list(n, 1), gradient = random_list(n, 2), other = random_list(n, 3),
               first = random_list(n, 4);
    std::vector<float> extra(n, 0);
    extra[n / 2] = spoiler;
    const List third(extra), second(std::vector<float>(n, 0.5F));
    const std::array others{other.address(), third.address()};
    launch(detail::MergeGradients{n, gradient.address(), others});
    std::vector<detail::ClipGradients<float>::Gradient> gradients;
    std::vector<detail::AdamStep<float>::Parameter> parameters;
    for (const auto& [at, count] : {std::pair<Index, Index>{0, 7}, {7, 0}, {7, n - 10}, {n - 3, 3}}) {
      gradients.push_back({count, gradient.address() + at});
      parameters.push_back({count, values.address() + at, gradient.address() + at, first.address() + at,
                            second.address() + at, 0.2F, at == 0 ? 0.5 : 1});
    }
    const List norm(std::vector<double>{0}), rate(std::vector<double>{0.1});
    const List step(std::vector<Index>{3});
    launch(detail::ClipGradients<float>{gradients, 200, norm.address(), true});
    keep(gradient, norm);
    launch(detail::AdamStep<float>{parameters, rate.address(), step.address(), 0.9F, 0.98F, 1e-3F});
    keep(values, gradient, other, third, first, second);
  });
}

}  // namespace heed::test
