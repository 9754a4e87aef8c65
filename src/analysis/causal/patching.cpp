#include "analysis/causal/patching.hpp"

#include "analysis/causal/probing.hpp"
#include "analysis/view.hpp"
#include "support/limits.hpp"
#include "support/option_values.hpp"

namespace heed::inspect {
namespace {

/// Activations that are replaced together, and where the change in the metric goes.
struct Patch {
  ProbeSite site;
  std::optional<int> head, position;
  double* change;
};

class Patcher {
 public:
  /// It keeps the activations of `other` at the sites of these patches alone.
  Patcher(const ConditionedModel& model, const Prompt& prompt, const Prompt* other, const Output& output,
          std::span<const Patch> patches)
      : model_(model), prompt_(prompt), output_(output) {
    Probes own{model.conditions()}, theirs{model.conditions()};
    residuals_.record(*model, own);
    for (const Patch& patch : patches) {
      if (!theirs.sites.contains(patch.site))
        theirs.on(patch.site,
                  [this, site = patch.site](Activations& x) { taken_[site] = x.value().at<Batch>(0).clone(); });
    }
    if (other != nullptr) {
      const Index alike = first_difference(prompt, *other);
      if (model->config.family == Family::decoder) unchanged_ = alike;
    }
    model->run([&] {
      full = measure(*model, prompt, {&output, 1}, own).value().to_vector().front();
      if (other != nullptr) against = measure(*model, *other, {&output, 1}, theirs).value().to_vector().front();
    });
  }

  /// Each row of a batch has one patch of the same site, and the pass starts at that site's layer.
  void run(std::vector<Patch> patches, const MeanActivations& means) const {
    std::erase_if(patches, [&](const Patch& patch) { return patch.position && *patch.position < unchanged_; });
    const Index most_rows = std::max<Index>(1, limits::pass_tokens / prompt_.input().longest_side());
    std::vector<std::span<const Patch>> batches;
    for (std::span<const Patch> rest(patches); !rest.empty(); rest = rest.subspan(batches.back().size())) {
      const Index alike =
          std::ranges::find_if(rest, [&](const Patch& each) { return each.site != rest[0].site; }) - rest.begin();
      batches.push_back(rest.first(std::min(most_rows, alike)));
    }
    model_->parallel_for(batches.size(), [&](std::size_t number) {
      const std::span batch = batches[number];
      const ProbeSite& site = batch.front().site;
      Probes probes{model_.conditions()};
      residuals_.start_at(*model_, {site.kind, site.layer}, std::ssize(batch), probes);
      probes.on(site, [&](Activations& x) {
        x = Activations::constant(where(kept(batch, x), x.value(), replacement(site, x, means)));
      });
      const std::vector<float> patched =
          measure(*model_, prompt_, std::vector(batch.size(), output_), probes).value().to_vector();
      for (std::size_t row = 0; row < batch.size(); ++row) *batch[row].change = patched[row] - full;
    });
  }

  double full = 0;
  std::optional<double> against;

 private:
  static Tensor<bool, Batch, Seq, Heads> kept(std::span<const Patch> batch, const Activations& x) {
    std::vector<float> all;
    for (const Patch& patch : batch) {
      for (int position = 0; position < x.size<Seq>(); ++position) {
        for (int head = 0; head < x.size<Heads>(); ++head)
          all.push_back(patch.position.value_or(position) == position && patch.head.value_or(head) == head ? 0 : 1);
      }
    }
    return Tensor<float, Batch, Seq, Heads>::from(all, x.axis<Batch>(), x.axis<Seq>(), x.axis<Heads>()) > 0.0F;
  }

  Tensor<const float, Seq, Heads, Feature> replacement(const ProbeSite& site, const Activations& x,
                                                       const MeanActivations& means) const {
    if (against) return taken_.at(site);
    const auto each = means.contains(site)
                          ? Tensor<float, Heads, Feature>::from(means.at(site), x.axis<Heads>(), x.axis<Feature>())
                          : Tensor<float, Heads, Feature>(x.axis<Heads>(), x.axis<Feature>());
    return repeat<"heads feature -> seq heads feature">(each, x.axis<Seq>());
  }

  const ConditionedModel& model_;
  const Prompt& prompt_;
  const Output& output_;
  ResidualStream residuals_;
  std::map<ProbeSite, Tensor<float, Seq, Heads, Feature>> taken_;
  Index unchanged_ = 0;  ///< a decoder's positions before the prompts first differ
};

/// Sizes a table, and lists its patches.
void plan_table(const LoadedModel& model, const Prompt& prompt, Patching::Table& table, std::vector<Patch>& patches) {
  const PatchSweep& sweep = table.sweep;
  ProbeSite site{sweep.kind, 0, sweep.point};
  const int heads = model.shape_at(site).first;
  const ViewAxes axes = axes_of(prompt.described, inference::side_of(site), {.shifted = true});
  const auto length = static_cast<int>(axes.queries.groups.size());
  if (sweep.head) require_range("--head", *sweep.head, 0, heads - 1);
  if (sweep.position) require_range("--position", *sweep.position, -length, length - 1);
  const std::optional<int> position =
      sweep.position ? std::optional((*sweep.position + length) % length) : std::nullopt;
  if (sweep.by_position) table.tokens = axes.queries.groups;
  table.counts.assign(sweep.by_position ? length : heads, 1);
  table.changes.assign(sweep.point == ProbePoint::embeddings ? 1 : model.layers(sweep.kind),
                       std::vector<double>(table.counts.size()));
  for (; site.layer < std::ssize(table.changes); ++site.layer) {
    for (int i = 0; double& change : table.changes[site.layer]) {
      patches.push_back({site, sweep.by_position ? sweep.head : i, sweep.by_position ? i : position, &change});
      ++i;
    }
  }
}

}  // namespace

void patch_layers(const ConditionedModel& model, const Prompt& prompt, const Prompt& other, const Output& output,
                  Explanation& explanation) {
  std::vector<Patch> patches;
  patches.reserve(explanation.heads.size());
  for (Explanation::Head& head : explanation.heads)
    patches.push_back({{head.id.kind, head.id.layer, ProbePoint::heads}, head.id.head, {}, &head.patched.emplace()});
  explanation.feed_forward_patched.resize(explanation.feed_forward.size());
  for (int layer = 0; double& change : explanation.feed_forward_patched)
    patches.push_back({{model->last_stack(), layer++, ProbePoint::feed_forward_output}, {}, {}, &change});
  const Patcher patcher(model, prompt, &other, output, patches);
  patcher.run(patches, {});
  explanation.full = patcher.full;
  explanation.against = patcher.against;
  explanation.other_text = other.described.source_text;
}

Patching patch(const ConditionedModel& model, const Prompt& prompt, const Prompt* other, const MeanActivations& means,
               const Output& output, std::span<const PatchSweep> sweeps) {
  Patching result{{output.metric,
                   {described(*model, output)},
                   prompt.described.source_text,
                   other != nullptr ? other->described.source_text : ""}};
  for (const PatchSweep& sweep : sweeps) result.tables.push_back({sweep});
  std::vector<Patch> patches;
  for (Patching::Table& table : result.tables) plan_table(*model, prompt, table, patches);
  const Patcher patcher(model, prompt, other, output, patches);
  patcher.run(patches, means);
  result.full = patcher.full;
  result.against = patcher.against;
  result.uses_mean = !means.empty();
  return result;
}

void Patching::include(const Patching& other) {
  prompts.push_back(other.prompts.front());
  const auto mix = [](double& mean, double value, std::size_t count) {
    mean += (value - mean) / static_cast<double>(count);
  };
  mix(full, other.full, prompts.size());
  if (against) mix(*against, *other.against, prompts.size());
  for (auto theirs = other.tables.begin(); Table & table : tables) {
    if (const Index more = std::ssize(theirs->counts) - std::ssize(table.counts); more > 0) {
      table.tokens = theirs->tokens;
      table.counts.insert(table.counts.begin(), more, 0);
      for (std::vector<double>& layer : table.changes) layer.insert(layer.begin(), more, 0);
    }
    for (std::size_t i = 0, own = table.counts.size() - theirs->counts.size(); own < table.counts.size(); ++i, ++own) {
      ++table.counts[own];
      for (std::size_t layer = 0; layer < table.changes.size(); ++layer)
        mix(table.changes[layer][own], theirs->changes[layer][i], table.counts[own]);
    }
    ++theirs;
  }
}

}  // namespace heed::inspect
