#include "analysis/circuit/graph.hpp"

#include <queue>

namespace heed::inspect {

std::string CircuitNode::name() const {
  if (type == Type::head) return name_of(id);
  if (type == Type::feed_forward) return fmt::format("{}:{}:ff", name_of(id.kind), id.layer);
  return type == Type::embedding ? "embedding" : "logits";
}

CircuitGraph::CircuitGraph(const LoadedModel& model) {
  if (model.config.qk_norm_across_heads && model.config.key_heads() < model.config.heads)
    throw UsageError("this model normalizes grouped keys across heads, so one head's keys cannot be patched alone");
  const auto count = [&] { return static_cast<int>(nodes.size()); };
  nodes.push_back({CircuitNode::Type::embedding, {model.kinds().front()}});
  int start = 0;
  for (const AttentionKind stack : model.kinds()) {
    if (stack == AttentionKind::cross) continue;
    const bool reads_encoder = model.translates() && stack == AttentionKind::decoder;
    if (reads_encoder) encoder_ = {0, start = count()};
    for (int layer = 0; layer < model.layers(stack); ++layer) {
      add_sublayer(model, stack, layer, true, start);
      if (reads_encoder) add_sublayer(model, AttentionKind::cross, layer, true, start);
      add_sublayer(model, stack, layer, false, start);
    }
  }
  const ProbeSite last{model.last_stack(), model.config.layers - 1, ProbePoint::residual_post};
  logits = numbered({last, last, {start, count()}, {count(), count() + 1}});
  nodes.push_back({CircuitNode::Type::logits, {model.last_stack()}});
}

void CircuitGraph::add_sublayer(const LoadedModel& model, AttentionKind kind, int layer, bool is_attention,
                                int stream_start) {
  using enum ProbePoint;
  const bool is_cross = kind == AttentionKind::cross;
  const auto first = static_cast<int>(nodes.size());
  Sublayer added{{kind, layer, is_attention ? attention_input : feed_forward_input},
                 {kind, layer, is_attention ? attention_output : feed_forward_output},
                 fmt::format("{}.{}.{}", name_of(inference::stack_of(kind)), layer,
                             !is_attention ? "feed_forward"
                             : is_cross    ? "cross_attention"
                                           : "self_attention"),
                 {first, first + (is_attention ? model.config.heads : 1)}};
  for (int head = 0; head < added.nodes.size(); ++head)
    nodes.push_back({is_attention ? CircuitNode::Type::head : CircuitNode::Type::feed_forward, {kind, layer, head}});
  const int beside = model.config.parallel_residual ? model.config.heads : 0;  // that it does not read
  if (!is_attention)
    added.readers.push_back(numbered({added.input, added.input, {stream_start, first - beside}, added.nodes}));
  for (const ProbePoint point : is_attention ? std::vector{queries, keys, values} : std::vector<ProbePoint>()) {
    Reader reader{{kind, layer, point},
                  added.input,
                  {stream_start, first},
                  added.nodes,
                  0,
                  added.name + "_norm",
                  added.name + (!is_cross          ? ".qkv"
                                : point == queries ? ".q"
                                                   : ".kv")};
    if (is_cross && point != queries) {
      reader.stream = {AttentionKind::encoder, model.config.encoder_layers - 1, residual_post};
      reader.sources = encoder_;
      reader.norm = "encoder.norm";
    }
    if (!model.config.norms_inputs() || !model.network().vector(reader.norm + ".weight")) reader.norm.clear();
    added.readers.push_back(numbered(reader));
  }
  sublayers.push_back(added);
}

Reader CircuitGraph::numbered(Reader reader) {
  reader.first_edge = edges;
  edges += Index{reader.sources.size()} * reader.targets.size();
  return readers_.emplace_back(std::move(reader));
}

CircuitEdge CircuitGraph::edge(Index number) const {
  const Reader& reader = *std::prev(std::ranges::upper_bound(readers_, number, {}, &Reader::first_edge));
  const auto own = static_cast<int>(number - reader.first_edge);
  return {reader.sources.first + own % reader.sources.size(), reader.targets.first + own / reader.sources.size(),
          reader.site.has_heads() ? std::optional(reader.site.point) : std::nullopt};
}

std::vector<std::vector<Index>> CircuitGraph::strongest(std::span<const double> scores,
                                                        std::span<const std::size_t> sizes) const {
  std::priority_queue<std::pair<double, Index>> candidates;
  std::vector<bool> is_taken(nodes.size()), is_reached(nodes.size());
  const auto take = [&](int node) {
    if (is_taken[node]) return;
    is_taken[node] = true;
    for (const Reader& reader : readers_) {
      if (node < reader.targets.first || node >= reader.targets.end) continue;
      const Index first = reader.first_edge + Index{node - reader.targets.first} * reader.sources.size();
      for (Index number = first; number < first + reader.sources.size(); ++number)
        candidates.emplace(std::abs(scores[number]), number);
    }
  };
  // An edge waits at its source until the embedding reaches that.
  std::vector<std::vector<Index>> waiting(nodes.size());
  std::vector<Index> live;
  const std::function<void(Index)> add = [&](Index number) {
    const CircuitEdge own = edge(number);
    if (!is_reached[own.from]) return waiting[own.from].push_back(number);
    live.push_back(number);
    is_reached[own.to] = true;
    std::ranges::for_each(std::exchange(waiting[own.to], {}), add);
  };
  is_reached.front() = true;
  take(logits.targets.first);
  std::vector<std::size_t> counts(sizes.size());
  while (!candidates.empty() && live.size() < sizes.back()) {
    const Index number = candidates.top().second;
    candidates.pop();
    take(edge(number).from);
    add(number);
    for (std::size_t i = 0; i < sizes.size(); ++i) counts[i] = live.size() <= sizes[i] ? live.size() : counts[i];
  }
  std::vector<std::vector<Index>> circuits;
  circuits.reserve(sizes.size());
  for (const std::size_t count : counts) circuits.emplace_back(live.begin(), live.begin() + static_cast<Index>(count));
  return circuits;
}

}  // namespace heed::inspect
