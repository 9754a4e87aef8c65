// Decoding with a KV cache, by a decoder or an encoder-decoder.
#include <algorithm>
#include <array>
#include <numeric>
#include <utility>

#include "inference/search/drafts.hpp"
#include "inference/search/stepper.hpp"
#include "inference/typed_network.hpp"
#include "support/limits.hpp"

namespace heed::inference {
namespace {

using axes::Source, axes::Target;

/// Prompts without the neighbours that repeat them.
struct DistinctRows {
  explicit DistinctRows(TokenRows all) {
    for (const std::span<const Token> row : all) {
      if (rows.empty() || !std::ranges::equal(row, rows.back())) rows.push_back(row);
      origins.push_back(static_cast<int>(rows.size()) - 1);
    }
  }

  Tensor<int, Batch> origin_tensor() const { return Tensor<int, Batch>::from(origins, Batch(origins.size())); }

  std::vector<std::span<const Token>> rows;
  std::vector<int> origins;  ///< for each of all the prompts, its place in `rows`
};

class CachedStepper : public Stepper {
 public:
  CachedStepper(const TypedNetwork& network, const Conditions& conditions) : network_(network), probes_{conditions} {}

  Scores logits(RowRange rows) override { return network_.output()(states_of(rows)).value().at<Seq>(0); }
  Scores log_probabilities(RowRange rows) override {
    return network_.output().log_probabilities(states_of(rows)).at<Seq>(0);
  }

  Ranked likeliest(RowRange rows, Index count) override {
    const auto best = network_.output().likeliest(states_of(rows), nn::Rank(count));
    return {rename<nn::Rank, Vocab>(best.classes.at<Seq>(0)),
            rename<nn::Rank, Vocab>(best.log_probabilities.at<Seq>(0))};
  }

 protected:
  /// False if every row stays where it is.
  bool reorder(std::span<const int> parents) {
    bool stays = std::ssize(parents) == states_.size<Batch>();
    for (int row = 0; stays && row < std::ssize(parents); ++row) stays = parents[row] == row;
    if (!stays) cache_.reorder(parents);
    return !stays;
  }

  static Tensor<Token, Batch, Seq> one_position(std::span<const Token> values) {
    return Tensor<Token, Batch, Seq>::from(values, Batch(values.size()), Seq(1));
  }

  const TypedNetwork& network_;
  Probes probes_;
  models::Cache<> cache_;
  States states_;  ///< of each row's last position

 private:
  States states_of(RowRange rows) const { return slice<Batch>(states_, rows.first, rows.last); }
};

class EncoderDecoderStepper final : public CachedStepper {
 public:
  using CachedStepper::CachedStepper;

  void start(TokenRows prompts) override {
    const DistinctRows sources(prompts);
    const auto origins = sources.origin_tensor();
    const auto mask = rename<Seq, Source>(padded(prompts, -1) >= 0);
    memory_ = {rename<Seq, Source>(select<Batch>(encode(sources.rows), origins)), mask};
    cache_ = {};
    step(Tokens(prompts.size()));
  }

  void advance(std::span<const int> parents, std::span<const Token> tokens) override {
    reorder(parents);
    step(tokens);
  }

 private:
  /// A few hundred tokens at a time, so that the activations stay in the processor's cache.
  States encode(TokenRows sources) const {
    StackProbes<Source> encoder(probes_, AttentionKind::encoder, network_.config.heads);
    const auto encoded = [&](TokenRows part) {
      encoder.pass.mask = rename<Seq, Source>(padded(part, -1) >= 0);
      return rename<Source, Seq>(
          network_.encoder_decoder->encode(rename<Seq, Source>(padded(part, 0)), encoder.pass).states);
    };
    const Index rows = std::ssize(sources), length = std::ssize(std::ranges::max(sources, {}, std::ranges::size));
    const Index parts = (rows * length + 319) / 320;
    if (parts == 1) return encoded(sources);
    const Tensor<float, Batch, Seq, Model> states(Batch{rows}, Seq{length}, Model{network_.config.width});
    for (Index first = 0, step = (rows + parts - 1) / parts; first < rows; first += step) {
      const Index count = std::min(step, rows - first);
      const States part = encoded(sources.subspan(first, count));
      slice<Seq>(slice<Batch>(states, first, first + count), 0, part.size<Seq>()).assign(part.value());
    }
    return States::constant(states);
  }

  /// After the first step, cross-attention reads its keys from the cache and not from `memory_`.
  void step(std::span<const Token> tokens) {
    decoder_.pass.cache = &cache_;
    states_ = rename<Target, Seq>(
        network_.encoder_decoder->decode(rename<Seq, Target>(one_position(tokens)), memory_, decoder_.pass));
  }

  StackProbes<Target> decoder_{probes_, AttentionKind::decoder, network_.config.heads};
  models::Encoded<Source> memory_;
};

/// The rows' padding comes first, so that they all end at one position. If any outgrows the context, all must be of one
/// length; they then go on from their last three quarters.
class DecoderStepper final : public CachedStepper {
 public:
  DecoderStepper(const TypedNetwork& network, const Conditions& conditions) : CachedStepper(network, conditions) {
    // Once the last block has its keys and values, the last position alone matters.
    stack_.blocks[network.config.layers - 1].narrow = [this](States& x) {
      if (x.size<Seq>() > 1 && !draft_) x = slice<Seq>(x, x.size<Seq>() - 1, x.size<Seq>());
    };
    stack_.pass.cache = &cache_;
  }

  void start(TokenRows prompts) override {
    drop_draft();
    drafter_.reset();
    reused_ = read(prompts, network_.config.max_positions);
  }

  void allow_drafts() override { drafter_.emplace(); }
  Index reused() const override { return reused_; }

  void advance(std::span<const int> parents, std::span<const Token> tokens) override {
    if (drafter_ && advance_by_draft(tokens.front())) return;
    // The rows are away while the cache changes, so after an exception nothing of it is reused.
    std::vector<Tokens> rows = std::exchange(rows_, {});
    if (reorder(parents)) {
      const std::vector<Tokens> old = std::exchange(rows, {});
      for (const int parent : parents) rows.push_back(old[parent]);
    }
    Tokens positions(rows.size());
    for (std::size_t i = 0; i < rows.size(); ++i) {
      positions[i] = static_cast<Token>(rows[i].size());
      rows[i].push_back(tokens[i]);
    }
    if (const int context = network_.config.max_positions; positions.front() == context) {
      read(std::vector<std::span<const Token>>(rows.begin(), rows.end()), context - context / 4);
      return;
    }
    stack_.pass.mask.reset();
    stack_.pass.positions = one_position(positions);
    states_ = (*network_.decoder)(one_position(tokens), stack_.pass);
    rows_ = std::move(rows);
  }

  // The output layer is read once for all the positions of a draft.
  Scores logits(RowRange rows) override {
    if (!draft_) return CachedStepper::logits(rows);
    if (!draft_->logits) draft_->logits = CachedStepper::logits(draft_->all());
    return draft_->current(*draft_->logits);
  }

  Scores log_probabilities(RowRange rows) override {
    if (!draft_) return CachedStepper::log_probabilities(rows);
    if (!draft_->log_probabilities) draft_->log_probabilities = CachedStepper::log_probabilities(draft_->all());
    return draft_->current(*draft_->log_probabilities);
  }

  Ranked likeliest(RowRange rows, Index count) override {
    if (!draft_) return CachedStepper::likeliest(rows, count);
    if (!draft_->best || draft_->best->tokens.size<Vocab>() != count)
      draft_->best = CachedStepper::likeliest(draft_->all(), count);
    return {draft_->current(draft_->best->tokens), draft_->current(draft_->best->scores)};
  }

 private:
  /// Tokens that the cache holds beyond the row's. `states_` has a row for the position before them, and one for each.
  struct Draft {
    Tokens tokens;
    Index accepted = 0;
    std::optional<Scores> logits{}, log_probabilities{};
    std::optional<Ranked> best{};

    RowRange all() const { return {0, std::ssize(tokens) + 1}; }
    template <class X>
    X current(const X& x) const {
      return slice<Batch>(x, accepted, accepted + 1);
    }
  };

  void drop_draft() {
    if (!std::exchange(draft_, {}) || rows_.empty()) return;
    cache_.truncate(std::ssize(rows_.front()));
    states_ = slice<Batch>(states_, 0, 1);
  }

  /// False if the token is not in the draft, and there is no new one to make.
  bool advance_by_draft(Token token) {
    if (draft_ && draft_->accepted < std::ssize(draft_->tokens)) {
      const bool is_right = draft_->tokens[draft_->accepted++] == token;
      drafter_->note(is_right);
      if (is_right) return rows_.front().push_back(token), true;
    }
    drop_draft();
    const Index first = std::ssize(rows_.front());
    rows_.front().push_back(token);
    Tokens tokens = drafter_->draft(rows_.front(), std::max<Index>(0, network_.config.max_positions - first - 1));
    if (tokens.empty()) return rows_.front().pop_back(), false;
    std::vector<Tokens> rows = std::exchange(rows_, {});
    draft_ = {tokens};
    tokens.insert(tokens.begin(), token);
    Tokens positions(tokens.size());
    std::iota(positions.begin(), positions.end(), first);
    stack_.pass.mask.reset();
    stack_.pass.positions = model::as_row(positions);
    states_ = viewed_as<States>((*network_.decoder)(model::as_row(tokens), stack_.pass), {1, 0, 2});
    rows_ = std::move(rows);
    return true;
  }

  /// Keeps as much of the cache as its first row shares with `prompt`, which still has a token to read.
  void keep_shared_start(std::span<const Token> prompt) {
    const std::vector<Tokens> rows = std::exchange(rows_, {});
    const bool is_unpadded = !rows.empty() && std::ssize(rows.front()) == cache_.length();
    const Index shared = is_unpadded ? std::ranges::mismatch(prompt, rows.front()).in1 - prompt.begin() : 0;
    const Index kept = std::min(shared, std::ssize(prompt) - 1);
    if (kept <= 0) return cache_.layers.clear();
    cache_.reorder(std::array{0});
    cache_.truncate(kept);
  }

  /// Reads the last `most` tokens of each prompt, and returns how many of them were in the cache.
  Index read(TokenRows prompts, std::size_t most) {
    std::vector<std::span<const Token>> windows;
    for (const std::span<const Token> prompt : prompts) windows.push_back(prompt.last(std::min(most, prompt.size())));
    const DistinctRows distinct(windows);
    const Index count = std::ssize(distinct.rows);
    keep_shared_start(count == 1 ? windows.front() : std::span<const Token>());
    const Index known = cache_.length();

    const auto tokens = padded(distinct.rows, 0, true);
    const auto mask = padded(distinct.rows, -1, true) >= 0;
    const Index length = tokens.size<Seq>();
    Tokens counting(length);
    std::iota(counting.begin(), counting.end(), 0);
    std::vector<std::span<const Token>> counts;
    counts.reserve(distinct.rows.size());
    for (const std::span<const Token> row : distinct.rows) counts.push_back(std::span(counting).first(row.size()));
    const auto positions = padded(counts, 0, true);

    stack_.pass.mask.reset();
    for (Index first = known, step = std::max<Index>(16, limits::pass_tokens / count); first < length; first += step) {
      const Index last = std::min(length, first + step);
      if (count > 1) stack_.pass.mask = slice<Seq>(mask, first, last);
      stack_.pass.positions = slice<Seq>(positions, first, last);
      states_ = (*network_.decoder)(slice<Seq>(tokens, first, last), stack_.pass);
    }
    if (reorder(distinct.origins)) states_ = select<Batch>(states_, distinct.origin_tensor());
    for (const std::span<const Token> window : windows) rows_.emplace_back(window.begin(), window.end());
    return known;
  }

  StackProbes<Seq> stack_{probes_, AttentionKind::decoder, network_.config.heads};
  std::vector<Tokens> rows_;  ///< the tokens that the cache holds
  Index reused_ = 0;
  std::optional<Drafter> drafter_;
  std::optional<Draft> draft_;
};

}  // namespace

std::shared_ptr<Stepper> Network::stepper(const Conditions& conditions) const {
  if (typed_->decoder) return std::make_shared<DecoderStepper>(*typed_, conditions);
  return std::make_shared<EncoderDecoderStepper>(*typed_, conditions);
}

}  // namespace heed::inference
