#include <thread>

#include "analysis/probing/explain.hpp"
#include "support/limits.hpp"

namespace heed::probing {

Tensor<float, Query, axes::Key> gradient_times_input(const ProbedModel& model, const Prompt& prompt,
                                                     std::span<const Output> outputs,
                                                     const std::function<void(double)>& on_progress) {
  const Tensor<float, Batch, Seq> products(Batch(outputs.size()), Seq(prompt.source.ids.size()));
  // Each output has a copy of the prompt to itself, so one backward pass serves a batch of them.
  const Index length = std::max(prompt.length(AttentionKind::encoder), prompt.length(AttentionKind::decoder));
  const Index rows = std::max<Index>(1, limits::pass_tokens / 2 / length);
  const auto caller = std::this_thread::get_id();
  model.parallel_for((outputs.size() + rows - 1) / rows, [&](std::size_t number) {
    const Index first = static_cast<Index>(number) * rows, count = std::min(rows, std::ssize(outputs) - first);
    if (on_progress && std::this_thread::get_id() == caller)
      on_progress(static_cast<double>(first) / static_cast<double>(outputs.size()));
    States input;
    Passes passes;
    passes.of(model.kinds().front()).embeddings = [&](States& x) { x = input = States(x.value()); };
    sum(model.differences(model.states(prompt, passes, count), outputs.subspan(first, count))).backward();
    slice<Batch>(products, first, first + count)
        .assign(sum<Model>(input.grad() * model.without_token_types(prompt, input)));
  });
  return rename<"batch seq -> query key">(products);
}

}  // namespace heed::probing
