// Blocks one after another, with the positions before them and the norm after.
#pragma once

#include <heed/models/block.hpp>
#include <heed/models/positions.hpp>

namespace heed::models {

/// Which positions self-attention sees.
enum class Direction { bidirectional, causal };

/// From embeddings to states. Its blocks are named by their numbers.
template <PlainAxis Along, class Memory = void, class T = float>
class Stack {
  using Model = axes::Model;
  using Position = Axis<"position">;
  using Keys = std::conditional_t<std::is_void_v<Memory>, Along, Memory>;
  using Input = detail::VarOrTensor<States<Along, T>>;

 public:
  Stack(const nn::Scope<T>& scope, const Config& config, Direction direction)
      : config_(config), causal_(direction == Direction::causal), recompute_(scope.recompute({})) {
    if (config.positions == Positions::relative || config.relative_bias)
      relative_.emplace(scope / "position_bias", config, causal_);
    if (config.positions == Positions::rotary && config.rotary_size() % 2 != 0)
      throw UsageError("rotary positions need heads of an even size");
    if (config.positions == Positions::learned)
      learned_.emplace(scope / "positions", Position(config.max_positions), Model(config.width));
    if (config.embedding_norm) embedding_norm_ = detail::make_norm(scope / "embedding_norm", config);
    for (int layer = 0; layer < config.layers; ++layer)
      blocks_.emplace_back(scope / std::to_string(layer), config, layer);
    if (config.norm != NormPlacement::post) final_norm_ = detail::make_norm(scope / "norm", config);
  }

  States<Along, T> operator()(const Input& embedded, const Pass<Along, T>& pass = {}) const
    requires std::is_void_v<Memory>
  {
    return run(embedded, pass);
  }

  States<Along, T> operator()(const Input& embedded, const Encoded<Keys, T>& memory,
                              const Pass<Along, T>& pass = {}) const
    requires(!std::is_void_v<Memory>)
  {
    return run(embedded, pass, memory);
  }

  /// What follows the last block. It changes nothing in a post-norm stack.
  States<Along, T> final_norm(const Input& x) const {
    const States<Along, T>& states = x;
    return final_norm_ ? (*final_norm_)(states) : states;
  }

 private:
  States<Along, T> run(States<Along, T> x, const Pass<Along, T>& pass, const auto&... memory) const {
    check(pass);
    detail::expect_size("Stack", Model::name, config_.width, x.template size<Model>());
    const nn::Sequences* packed = pass.sequences;
    const Index first = pass.first(), length = packed ? packed->longest() : x.template size<Along>();
    nn::AttentionOptions<Along, T> self{.causal = causal_};
    std::optional<nn::Rotary<T>> rotary, local_rotary;

    x = detail::probed(pass.embeddings, x);
    if (config_.scale_embeddings) x = x * std::sqrt(static_cast<T>(config_.width));
    if (const bool fairseq = config_.positions == Positions::fairseq;
        fairseq || config_.positions == Positions::sinusoidal) {
      x = x + by_token<Along>(sinusoids<T>(Along(length), Model(config_.width), first, fairseq), packed);
    } else if (learned_) {
      if (!pass.positions && first + length > config_.max_positions)
        throw Error("the input has " + std::to_string(first + length) + " positions, which is more than max_positions");
      x = pass.positions ? x + (*learned_)(*pass.positions)
                         : x + (*learned_)(by_token<Along>(arange(Along(length)) + first, packed));
    } else if (config_.positions == Positions::rotary) {
      rotary.emplace(rotary_positions<T>(config_, length, first, packed ? &packed->whole() : nullptr));
      if (config_.local_rotary_base > 0) {
        const Config local{.head_dim = config_.rotary_size(), .rotary_base = config_.local_rotary_base};
        local_rotary.emplace(rotary_positions<T>(local, length, first, packed ? &packed->whole() : nullptr));
      }
    }
    if (relative_) self.bias = relative_->bias(axes::Query(length), axes::Key(first + length));
    if (embedding_norm_) x = (*embedding_norm_)(x);
    if (pass.dropout) x = (*pass.dropout)(x, packed);

    if (pass.residual) x = *pass.residual;
    for (int layer = pass.first_layer; layer < config_.layers; ++layer) {
      self.window = std::ranges::count(config_.global_layers, layer) > 0 ? 0 : config_.window;
      self.encode_positions = nullptr;
      if (rotary && std::ranges::count(config_.unrotated_layers, layer) == 0)
        self.encode_positions = [this, turn = self.window > 0 && local_rotary ? *local_rotary : *rotary](
                                    const auto& heads) { return rotated(heads, turn); };
      const bool keeps =
          !recompute_ || !detail::recording || pass.cache || (pass.probes && pass.probes->contains(layer));
      x = keeps ? blocks_[layer](x, memory..., self, pass) : recomputed(blocks_[layer], x, self, pass, memory...);
    }
    return final_norm(x);
  }

  /// The second run needs its own copy of the sequences, and of the dropouts as they were before the first.
  States<Along, T> recomputed(const Block<Along, Memory, T>& block, const States<Along, T>& x,
                              const nn::AttentionOptions<Along, T>& self, const Pass<Along, T>& pass,
                              const auto&... memory) const {
    struct Call {
      States<Along, T> x;
      nn::AttentionOptions<Along, T> self;
      Pass<Along, T> pass;
      std::optional<nn::Sequences> sequences{};
      std::array<nn::Dropout, 2> before{}, after{};
    };
    const auto call = std::make_shared<Call>(Call{x, self, pass});
    const std::array dropouts{pass.dropout, pass.attention_dropout == pass.dropout ? nullptr : pass.attention_dropout};
    for (int i = 0; i < 2; ++i) {
      if (dropouts[i]) call->before[i] = *dropouts[i];
    }
    call->pass.probes = nullptr;
    if (pass.dropout) call->pass.dropout = call->after.data();
    if (pass.attention_dropout) call->pass.attention_dropout = &call->after[dropouts[1] ? 1 : 0];
    if (pass.sequences) call->pass.sequences = &call->sequences.emplace(*pass.sequences);
    const auto run = [call, &block, memory...] {
      call->after = call->before;
      return detail::Traced<T>(detail::raw(block(call->x, memory..., call->self, call->pass)));
    };
    States<Along, T> y(detail::Trusted(), recompute_(run, {detail::node_of(x)}));
    for (int i = 0; i < 2; ++i) {
      if (dropouts[i]) *dropouts[i] = call->after[i];
    }
    return y;
  }

  nn::PerHead<T, axes::Seq> rotated(const nn::PerHead<T, axes::Seq>& x, const nn::Rotary<T>& rotary) const {
    using axes::HeadDim;
    const Index size = config_.rotary_size();
    if (size == config_.head_size()) return rotary(x);
    return concatenate<HeadDim>(rotary(slice<HeadDim>(x, 0, size)), slice<HeadDim>(x, size, config_.head_size()));
  }

  void check(const Pass<Along, T>& pass) const {
    if (pass.cache && !causal_) throw UsageError("a cache needs a causal stack, in which no position sees a later one");
    detail::expect_position("first_layer", "layer", config_.layers + 1, pass.first_layer);
    if (pass.first_layer > 0 && (!pass.residual || pass.cache))
      throw UsageError("a pass that skips layers needs a residual, and can have no cache");
    if (!pass.probes) return;
    for (const auto& [layer, probes] : *pass.probes) detail::expect_position("probes", "layer", config_.layers, layer);
  }

  Config config_;
  bool causal_;
  detail::Recompute<T> recompute_;
  std::optional<RelativePositions<T>> relative_;
  std::optional<nn::Embedding<Position, Model, T>> learned_;
  std::vector<Block<Along, Memory, T>> blocks_;
  std::optional<nn::LayerNorm<Model, T>> embedding_norm_, final_norm_;
};

}  // namespace heed::models
