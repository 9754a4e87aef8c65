#include "analysis/circuit/passes.hpp"

#include <numeric>
#include <set>

namespace heed::inspect {
namespace {

using inference::In, inference::Out, inference::viewed_as;
using Node = Axis<"node">;
using Streams = Tensor<float, Copy, Spot, Model>;
using SeenValues = std::map<ProbeSite, CopyValues>;

Streams as_streams(const CopyValues& x) { return viewed_as<Streams>(x, {0, 1, 3}); }

/// The copies after the first.
template <class X>
X later(const X& x) {
  return slice<Copy>(x, 1, x.template size<Copy>());
}

template <class X>
X centred(const ModelConfig& config, const X& x) {
  return config.norm_kind != nn::NormKind::rms ? x - mean<Model>(x) : x;
}

/// What a norm divides a centred input by.
auto deviation_of(const ModelConfig& config, const HasAxes<Model> auto& x) {
  return sqrt(mean<Model>(x * x) + config.norm_epsilon);
}

Tensor<float, Model> gain_of(const LoadedModel& model, const std::string& norm) {
  return rename<Out, Model>(model.network().vector(norm + ".weight").value());
}

ProbeSite heads_of(const Sublayer& layer) { return {layer.input.kind, layer.input.layer, ProbePoint::heads}; }

}  // namespace

/// What some nodes add to a stream in each copy, less what they add in the corrupted one.
class CircuitPasses::Terms {
 public:
  /// `nodes` are in order.
  Terms(const CircuitPasses& passes, std::vector<int> nodes) : passes_(passes), nodes_(std::move(nodes)) {}

  std::span<const int> nodes_in(NodeRange range) const {
    return {std::ranges::lower_bound(nodes_, range.first), std::ranges::lower_bound(nodes_, range.end)};
  }

  /// A view. The nodes must all be in one stack.
  Tensor<float, Copy, Node, Spot, Model> of(AttentionKind stack, NodeRange range) const {
    const auto some = nodes_in(range);
    const Index first = some.data() - nodes_.data() - stacks_.at(stack).first;
    return slice<Node>(stacks_.at(stack).terms, first, first + std::ssize(some));
  }

  /// Starts a stream, with what enters its first block.
  void begin(AttentionKind stack, const CopyValues& entering, NodeRange all) {
    const auto some = nodes_in(all);
    const Streams x = as_streams(entering);
    stacks_[stack] = {some.data() - nodes_.data(), all.first,
                      Tensor<float, Copy, Node, Spot, Model>(Copy(x.size<Copy>() - 1), Node(some.size()),
                                                             x.axis<Spot>(), x.axis<Model>())};
    if (!some.empty() && some.front() == 0) of(stack, {0, 1}).at<Node>(0).assign(later(x) - x.at<Copy>(0));
  }

  /// `seen` has the layer's input, its output, and its heads' outputs.
  void add(const Sublayer& layer, const SeenValues& seen) {
    const LoadedModel& model = *passes_.model_;
    const AttentionKind stack = inference::stack_of(layer.input.kind);
    const Streams output = as_streams(seen.at(layer.output));
    if (const auto own = nodes_in(layer.nodes); !own.empty() && layer.input.is_in_attention()) {
      const auto heads = Tensor<int, Node>::from(own, Node(own.size())) - layer.nodes.first;
      const auto outputs = select<Heads>(seen.at(heads_of(layer)), heads);
      of(stack, layer.nodes)
          .assign(einsum<"copy spot node feature, node feature model -> copy node spot model">(
              later(outputs) - outputs.at<Copy>(0), select<Heads>(passes_.output_maps_.at(layer.output), heads)));
      if (model.config.norms_outputs()) {
        Streams made = einsum<"copy spot heads feature, heads feature model -> copy spot model">(
            seen.at(heads_of(layer)), passes_.output_maps_.at(layer.output));
        if (const auto bias = model.network().vector(layer.name + ".out.bias")) made = made + rename<Out, Model>(*bias);
        pass_norm(of(stack, layer.nodes), made, layer.name + "_output_norm");
      }
    } else if (!own.empty()) {
      of(stack, layer.nodes).at<Node>(0).assign(later(output) - output.at<Copy>(0));
    }
    if (model.config.norm == NormPlacement::post)
      pass_norm(of(stack, {stacks_.at(stack).first_node, layer.nodes.end}), as_streams(seen.at(layer.input)) + output,
                layer.name + "_norm");
  }

 private:
  /// A norm is not linear, but the difference of its outputs for two inputs is a linear map of their difference: the
  /// secant. The terms go through that map, and so still add up to the difference.
  void pass_norm(Tensor<float, Copy, Node, Spot, Model> terms, const Streams& inputs, const std::string& norm) const {
    const ModelConfig& config = passes_.model_->config;
    const Streams x = centred(config, inputs);
    const auto deviations = deviation_of(config, x);
    const auto own = later(deviations);
    const auto first = deviations.at<Copy>(0);
    const auto gain = gain_of(*passes_.model_, norm);
    const Streams pull = (later(x) + x.at<Copy>(0)) / (own * first * (own + first) * static_cast<float>(config.width));
    const auto amounts = einsum<"copy node spot model, copy spot model -> copy node spot">(terms, pull);
    const auto direction =
        repeat<"spot model -> copy node spot model">(x.at<Copy>(0), terms.axis<Copy>(), terms.axis<Node>());
    terms.assign((centred(config, terms) / own - direction * amounts) * gain);
  }

  struct Stream {
    Index first = 0;  ///< in `nodes_`
    int first_node = 0;
    Tensor<float, Copy, Node, Spot, Model> terms;
  };

  const CircuitPasses& passes_;
  std::vector<int> nodes_;
  std::map<AttentionKind, Stream> stacks_;
};

CircuitPasses::CircuitPasses(const ConditionedModel& model, const CircuitGraph& graph) : model_(model), graph_(graph) {
  for (const Sublayer& layer : graph.sublayers) {
    if (!layer.input.is_in_attention()) continue;
    for (const Reader& reader : layer.readers) projections_[reader.site] = projection_of(reader);
    const auto out =
        select<Out>(model->network().matrix(layer.name + ".out.weight"), arange(Model(model->config.width)));
    output_maps_[layer.output] =
        rearrange<"model in=(heads feature) -> heads feature model">(out, Heads(model->config.heads));
  }
}

CircuitPasses::Projection CircuitPasses::projection_of(const Reader& reader) const {
  const ModelConfig& config = model_->config;
  const inference::Network& network = model_->network();
  // For each head of keys, the rows are its group's queries if the matrix has any, and then its key and its value.
  const int group = config.heads / config.key_heads(), size = config.head_size();
  const int queries = reader.projection.ends_with(".kv") ? 0 : group,
            parts = reader.projection.ends_with(".q") ? group : queries + 2;
  std::vector<int> rows;
  for (int head = 0; head < config.heads; ++head) {
    const int part = reader.site.point == ProbePoint::queries ? head % group
                                                              : queries + int{reader.site.point == ProbePoint::values};
    for (int i = 0; i < size; ++i) rows.push_back((head / group * parts + part) * size + i);
  }
  const auto chosen = Tensor<int, Heads, Feature>::from(rows, Heads(config.heads), Feature(size));
  Projection result{rename<In, Model>(select<Out>(network.matrix(reader.projection + ".weight"), chosen)),
                    Tensor<float, Heads, Feature>(Heads(config.heads), Feature(size))};
  if (const auto bias = network.vector(reader.projection + ".bias")) result.offset = select<Out>(*bias, chosen);
  if (reader.norm.empty()) return result;
  if (const auto bias = network.vector(reader.norm + ".bias"))
    result.offset = result.offset + sum<Model>(result.weight * rename<Out, Model>(*bias));
  // A centred weight gives the same for a centred input, and a gradient that is centred already.
  result.weight = centred(config, result.weight * gain_of(*model_, reader.norm));
  return result;
}

/// Each head gets keys and values of its own, so that it can have edges of its own.
Activations CircuitPasses::with_all_heads(const Activations& x) const {
  const Heads heads(model_->config.heads);
  return x.size<Heads>() == heads.size() ? x : select<Heads>(x, arange(heads) / (heads.size() / x.size<Heads>()));
}

/// Summed over the steps. The steps' gradients are added up before they pass back through the projection, which is most
/// of the work.
Tensor<float, Heads, Spot, Model> CircuitPasses::input_gradient(const Reader& reader, const CopyValues& gradient,
                                                                const SeenValues& seen) const {
  if (!reader.site.has_heads()) return viewed_as<Tensor<float, Heads, Spot, Model>>(sum<Copy>(gradient), {1, 0, 2});
  const ModelConfig& config = model_->config;
  const Projection& projection = projections_.at(reader.site);
  const auto back = [&](const CopyValues& each) {
    return einsum<"spot heads feature, heads feature model -> heads spot model">(sum<Copy>(each), projection.weight);
  };
  if (reader.norm.empty()) return back(gradient);
  const Streams x = centred(config, later(as_streams(seen.at(reader.stream))));
  const auto deviation = deviation_of(config, x);
  const CopyValues scaled = gradient / deviation;
  const auto along_input = sum<Feature>(scaled * (later(seen.at(reader.site)) - projection.offset)) /
                           (deviation * static_cast<float>(config.width));
  return back(scaled) - einsum<"copy spot heads, copy spot model -> heads spot model">(along_input, x);
}

std::vector<CircuitPasses::Scored> CircuitPasses::score(std::span<const CircuitExample> examples, int steps,
                                                        std::span<double> scores) const {
  const Copies copies(*model_, examples, steps + 1);
  Probes probes{model_.conditions()};
  SeenValues seen, ends;
  std::map<ProbeSite, Activations> zeros;
  // `ends` gets just the corrupted copy and the clean one.
  const auto watch = [&](const ProbeSite& site, bool keeps_steps) {
    probes.on(site, [&, site, keeps_steps](Activations& x) {
      const CopyValues all = copies.read(site, x.value());
      ends[site] = select<Copy>(all, arange(Copy(2)) * steps);
      if (keeps_steps) seen[site] = all;
    });
  };
  // The gradient of zeros that are added to an input is that input's.
  const auto open = [&](const Reader& reader) {
    probes.on(reader.site, [&](Activations& x) {
      if (reader.site.has_heads()) x = with_all_heads(x);
      x = x + (zeros[reader.site] = Activations(x.value() * 0.0F));
    });
    if (!reader.site.has_heads()) return;
    watch(reader.site, true);
    if (!probes.sites.contains(reader.stream)) watch(reader.stream, true);
  };
  const ProbeSite start{model_->kinds().front(), 0, ProbePoint::residual_pre};
  probes.on(start, [&](Activations& x) {
    const CopyValues all = copies.read(start, x.value());
    const auto shares = (arange<float>(Copy(steps)) + 1) / static_cast<float>(steps);
    copies.write(start, x, (later(all) - all.at<Copy>(0)) * shares + all.at<Copy>(0));
  });
  for (const Sublayer& layer : graph_.sublayers) {
    std::ranges::for_each(layer.readers, open);
    watch(layer.input.is_in_attention() ? heads_of(layer) : layer.input, false);
    watch(layer.output, false);
  }
  open(graph_.logits);

  const Var<float, Batch, Vocab> logits = copies.logits(probes);
  std::vector<Scored> results;
  std::vector<Output> outputs;
  for (const CircuitExample& example : examples) {
    results.push_back({example.answer.resolved(logits.value().at<Batch>(std::ssize(outputs) + steps).to_vector())});
    outputs.insert(outputs.end(), copies.count(), results.back().output);
  }
  const Var<float, Batch> metrics = metrics_of(*model_, logits, outputs);
  sum(metrics).backward();
  for (Index row = 0; const float metric : metrics.value().to_vector()) {
    Scored& own = results[row / copies.count()];
    (row++ % copies.count() == 0 ? own.corrupted : own.full) = metric;
  }

  std::vector<int> all_nodes(graph_.nodes.size());
  std::iota(all_nodes.begin(), all_nodes.end(), 0);
  Terms terms(*this, all_nodes);
  // Readers of one stream share a product, so that its terms are read once.
  const auto add_scores = [&](std::span<const Reader> readers) {
    const Reader& first = readers.front();
    std::vector<Tensor<float, Heads, Spot, Model>> gradients;
    for (const Reader& reader : readers)
      gradients.push_back(input_gradient(reader, later(copies.read(reader.site, zeros.at(reader.site).grad())), seen));
    const auto products = einsum<"heads spot model, node spot model -> heads node">(
        concatenate<Heads>(gradients), terms.of(inference::stack_of(first.stream.kind), first.sources).at<Copy>(0));
    for (Index number = first.first_edge; const float product : products.to_vector())
      scores[number++] += product / static_cast<float>(steps);
  };
  for (const Sublayer& layer : graph_.sublayers) {
    if (graph_.starts_stack(layer))
      terms.begin(layer.input.kind, ends.at(layer.input), graph_.nodes_of(layer.input.kind));
    const std::size_t apart = layer.input.kind == AttentionKind::cross ? 1 : 0;
    if (apart > 0) add_scores(std::span(layer.readers).first(apart));
    add_scores(std::span(layer.readers).subspan(apart));
    terms.add(layer, ends);
  }
  add_scores({&graph_.logits, 1});
  return results;
}

std::vector<double> CircuitPasses::test(std::span<const CircuitExample> examples, std::span<const Scored> scored,
                                        std::span<const std::vector<Index>> circuits) const {
  const Copy count(circuits.size());
  const Copies copies(*model_, examples, count.size() + 1);
  std::set<int> sources;
  for (const Index number : circuits.back()) sources.insert(graph_.edge(number).from);
  Terms terms(*this, {sources.begin(), sources.end()});
  SeenValues seen;

  // For each circuit and target: the corrupted stream, and the differences that come along the circuit's edges.
  const auto mixed = [&](const Reader& reader) -> std::optional<Tensor<float, Copy, Heads, Spot, Model>> {
    const auto nodes = terms.nodes_in(reader.sources);
    const Heads targets(reader.targets.size());
    std::vector<float> is_kept(count.size() * targets.size() * nodes.size());
    for (Index copy = 0; copy < count.size(); ++copy) {
      for (const Index number : circuits[copy]) {
        const Index own = number - reader.first_edge, width = reader.sources.size();
        if (own < 0 || own >= width * targets.size()) continue;
        const Index node = std::ranges::lower_bound(nodes, reader.sources.first + own % width) - nodes.begin();
        is_kept[(copy * targets.size() + own / width) * nodes.size() + node] = 1;
      }
    }
    if (std::ranges::count(is_kept, 1) == 0) return std::nullopt;
    return einsum<"copy heads node, copy node spot model -> copy heads spot model">(
               Tensor<float, Copy, Heads, Node>::from(is_kept, count, targets, Node(nodes.size())),
               terms.of(inference::stack_of(reader.stream.kind), reader.sources)) +
           as_streams(seen.at(reader.stream)).at<Copy>(0);
  };
  Probes probes{model_.conditions()};
  const auto watch = [&](const ProbeSite& site) {
    probes.on(site, [&, site](Activations& x) { seen[site] = copies.read(site, x.value()); });
  };
  const auto feed = [&](const Reader& reader) {
    if (!probes.sites.contains(reader.stream)) {
      watch(reader.stream);
      probes.on(reader.stream, [&](Activations& x) {
        copies.write(
            reader.stream, x,
            repeat<"spot heads feature -> copy spot heads feature">(seen.at(reader.stream).at<Copy>(0), count));
      });
    }
    probes.on(reader.site, [&](Activations& x) {
      if (reader.site.has_heads()) x = with_all_heads(x);
      const auto input = mixed(reader);
      if (!input) return;
      if (!reader.site.has_heads()) return copies.write(reader.site, x, viewed_as<CopyValues>(*input, {0, 2, 1, 3}));
      const Projection& projection = projections_.at(reader.site);
      CopyValues projected =
          einsum<"copy heads spot model, heads feature model -> copy spot heads feature">(*input, projection.weight);
      if (!reader.norm.empty()) projected = projected / deviation_of(model_->config, centred(model_->config, *input));
      copies.write(reader.site, x, projected + projection.offset);
    });
  };
  for (const Sublayer& layer : graph_.sublayers) {
    std::ranges::for_each(layer.readers, feed);
    if (graph_.starts_stack(layer))
      probes.on(layer.input, [&](Activations&) {
        terms.begin(layer.input.kind, seen.at(layer.input), graph_.nodes_of(layer.input.kind));
      });
    if (layer.input.is_in_attention()) watch(heads_of(layer));
    watch(layer.output);
    probes.on(layer.output, [&](Activations&) { terms.add(layer, seen); });
  }
  feed(graph_.logits);

  std::vector<Output> outputs;
  for (const Scored& each : scored) outputs.insert(outputs.end(), copies.count(), each.output);
  std::vector<double> sums(copies.count());
  for (Index row = 0; const float metric : metrics_of(*model_, copies.logits(probes), outputs).value().to_vector())
    sums[row++ % copies.count()] += metric;
  return {sums.begin() + 1, sums.end()};
}

}  // namespace heed::inspect
