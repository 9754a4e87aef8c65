#include "inference/engine.hpp"

#include <utility>

#include <heed/runtime.hpp>

#include "inference/prepared_weights.hpp"
#include "inference/probes.hpp"
#include "model/transformer.hpp"

namespace heed {
namespace {

using namespace model;

/// Calls `visit` with the probes of one attention layer.
void with_probes(PairProbes& probes, AttentionKind kind, int layer, const auto& visit) {
  if (kind == AttentionKind::encoder) return visit(probes.encoder[layer].self_attention);
  visit(kind == AttentionKind::decoder ? probes.decoder[layer].self_attention : probes.decoder[layer].cross_attention);
}

PairProbes probes_without(std::span<const HeadId> ablated, const models::Config& config) {
  PairProbes probes;
  for (const HeadId& id : ablated) {
    with_probes(probes, id.kind, id.layer, [&](auto& layer) { switch_off(layer.head_scale, id.head, config.heads); });
  }
  return probes;
}

class CachedStepper final : public Stepper {
 public:
  CachedStepper(const Transformer& model, const SourceBatch& sources, PairProbes probes)
      : model_(model), probes_(std::move(probes)), memory_(encode(sources)) {}

  void start(std::span<const int> sentences) override {
    const auto rows = Tensor<int, Batch>::from(sentences, Batch(sentences.size()));
    cache_ = {};
    step(Tokens(sentences.size()), {select<Batch>(memory_.states, rows), select<Batch>(*memory_.mask, rows)});
  }

  void advance(std::span<const int> parents, std::span<const Token> tokens) override {
    cache_.reorder(parents);
    step(tokens, memory_);
  }

  void best(int count, std::span<Candidate> out) override {
    const auto likeliest = model_.output().likeliest(*states_, nn::Rank(count));
    const std::vector<Token> tokens = likeliest.classes.to_vector();
    const std::vector<float> scores = likeliest.log_probabilities.to_vector();
    for (std::size_t i = 0; i < tokens.size(); ++i) out[i] = {tokens[i], scores[i]};
  }

  void distribution(std::span<float> out) override {
    // Some rows at a time, so that a wide beam's distributions are held just once.
    auto next = out.begin();
    for (Index first = 0, rows = states_->size<Batch>(); first < rows; first += 96) {
      const auto some = slice<Batch>(*states_, first, std::min(rows, first + 96));
      next = std::ranges::copy(model_.output().log_probabilities(some).to_vector(), next).out;
    }
  }

  void logits(std::span<float> out) override {
    std::ranges::copy(model_.output()(*states_).value().to_vector(), out.begin());
  }

 private:
  /// A few hundred tokens at a time, so that the activations stay in cache.
  Encoded<Source> encode(const SourceBatch& sources) {
    const auto [rows, length] = sources.tokens.shape();
    const Index parts = (rows * length + 319) / 320;
    if (parts == 1) return model_.encode(sources.tokens, {.mask = sources.mask, .probes = &probes_.encoder});
    const Tensor<float, Batch, Source, Model> states(Batch{rows}, Source{length}, Model{model_.config().width});
    for (Index first = 0, step = (rows + parts - 1) / parts; first < rows; first += step) {
      const Index last = std::min(rows, first + step);
      const Index longest = max<Batch>(sum<Source>(cast<Index>(slice<Batch>(sources.mask, first, last)))).item();
      const auto part = [&](const auto& x) { return slice<Source>(slice<Batch>(x, first, last), 0, longest); };
      part(states).assign(
          model_.encode(part(sources.tokens), {.mask = part(sources.mask), .probes = &probes_.encoder}).states.value());
    }
    return {States<Source>::constant(states), sources.mask};
  }

  void step(std::span<const Token> tokens, const Encoded<Source>& memory) {
    states_ = model_.decode(TokenIds<Target>::from(tokens, Batch(tokens.size()), Target(1)), memory,
                            {.cache = &cache_, .probes = &probes_.decoder});
  }

  const Transformer& model_;
  PairProbes probes_;
  Encoded<Source> memory_;
  Cache<> cache_;
  std::optional<States<Target>> states_;
};

}  // namespace

Engine::Engine(const ModelConfig& config, const WeightMap& weights, Precision precision, ThreadPool& pool) {
  add(config, weights, precision, pool);
}

Engine::Engine() = default;
Engine::Engine(Engine&&) noexcept = default;
Engine::~Engine() = default;

void Engine::add(const ModelConfig& config, const WeightMap& weights, Precision precision, ThreadPool& pool) {
  PreparedWeights prepared(config, weights, precision, pool);
  models_.push_back(std::make_unique<const Transformer>(prepared, config));
}

std::unique_ptr<Stepper> Engine::begin(std::span<const Tokens> sources, std::span<const HeadId> ablated) const {
  const SourceBatch batch = pad(std::vector<std::span<const Token>>(sources.begin(), sources.end()));
  std::vector<std::unique_ptr<Stepper>> members;
  members.reserve(models_.size());
  for (const auto& model : models_)
    members.push_back(std::make_unique<CachedStepper>(*model, batch, probes_without(ablated, model->config())));
  return ensemble_of(std::move(members), models_.front()->config().vocabulary);
}

std::vector<double> Engine::score(std::span<const TokenPair> pairs, std::span<const HeadId> ablated) const {
  const PairBatch batch = pad(pairs);
  std::vector<float> each;
  for (const auto& model : models_) {
    PairProbes probes = probes_without(ablated, model->config());
    const auto states = teacher_forced(*model, batch, nullptr, &probes);
    std::ranges::copy(model->output().log_probability(states, batch.next).to_vector(), std::back_inserter(each));
  }
  std::vector<float> mean(each.size() / models_.size());
  average_probabilities(each, mean);
  const auto tokens = Tensor<float, Batch, Target>::from(mean, batch.next.axis<Batch>(), batch.next.axis<Target>());
  return sum<Target>(cast<double>(tokens)).to_vector();
}

AttentionMaps Engine::attend(const TokenPair& pair, bool with_norms, std::span<const HeadId> ablated,
                             const std::function<bool(AttentionKind, int layer)>& wanted) const {
  const Runtime runtime({.threads = 1});
  const Transformer& model = *models_.front();
  PairProbes probes = probes_without(ablated, model.config());
  AttentionMaps maps;
  const std::map<AttentionKind, std::vector<LayerAttention>*> kinds{{AttentionKind::encoder, &maps.encoder},
                                                                    {AttentionKind::decoder, &maps.decoder},
                                                                    {AttentionKind::cross, &maps.cross}};
  const auto each_layer = [&](const auto& visit) {
    for (const auto& [kind, layers] : kinds) {
      layers->resize(layers_of(model.config(), kind));
      for (int layer = 0; layer < std::ssize(*layers); ++layer) {
        if (wanted && !wanted(kind, layer)) continue;
        with_probes(probes, kind, layer, [&, to = layers](auto& attention) { visit(attention.record, (*to)[layer]); });
      }
    }
  };
  each_layer([&](auto& record, auto&) { record = {.with_values = with_norms}; });
  teacher_forced(model, pad(std::span(&pair, 1)), nullptr, &probes);
  each_layer([](auto& record, auto& layer) { layer = summarise(*std::exchange(record, {})); });
  return maps;
}

}  // namespace heed
