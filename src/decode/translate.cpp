// From lines to pieces, and from what was found for the pieces back to lines.
#include <algorithm>

#include <fmt/core.h>

#include "decode/search_job.hpp"
#include "decode/segments.hpp"
#include "support/limits.hpp"
#include "text/words.hpp"

namespace heed {
namespace {

/// Takes a leading `>>deu<<` off a line, for each of its pieces to start with.
std::string take_language_token(std::string_view& line) {
  const std::size_t end = line.find("<<");
  if (!line.starts_with(">>") || end > 16) return "";
  const std::string token(line.substr(0, end + 2));
  line.remove_prefix(token.size());
  return token + ' ';
}

class LineCutter {
 public:
  LineCutter(const detail::TranslatorState& state, const SearchJob& job, const SearchOptions& options,
             const Conditions& conditions)
      : tokenizer_(*state.tokenizers.source),
        job_(job),
        prefix_(state.prefix(conditions)),
        limit_(options.max_source_length.value_or(std::min(state.generation.max_source_length, limits::tokens))) {
    if (!prefix_.empty() && tokenizer_.encode(prefix_).size() >= limit_) {
      throw UsageError(fmt::format(
          "the prefix alone fills the {} tokens of a source; shorten it or raise the maximum source length", limit_));
    }
  }

  std::size_t limit() const { return limit_; }

  std::vector<Piece> cut(std::string_view line, std::size_t sentence) const {
    std::vector<Piece> pieces;
    line = trim(line);
    if (line.empty()) return pieces;
    pieces.push_back(job_.make_piece(prefix_ + std::string(line), sentence, 0));
    if (pieces.front().source.size() <= limit_) return pieces;

    pieces.clear();
    const std::string prefix = prefix_ + (tokenizer_.kind() == TokenizerKind::marian ? take_language_token(line) : "");
    const auto fits = [&](std::string_view text) {
      return tokenizer_.encode(prefix + std::string(text)).size() <= limit_;
    };
    for (const std::string_view text : split_into_pieces(line, fits)) {
      pieces.push_back(job_.make_piece(prefix + std::string(text), sentence, pieces.size()));
    }
    return pieces;
  }

 private:
  const TokenizerBase& tokenizer_;
  const SearchJob& job_;
  std::string prefix_;
  std::size_t limit_;
};

void append_piece(std::string& text, std::string piece) {
  // A model with byte tokens can spell a line end, which would shift every later line of the output.
  std::replace_if(
      piece.begin(), piece.end(), [](char c) { return c == '\n' || c == '\r' || c == '\t'; }, ' ');
  const bool spaced = !text.ends_with("。") && !text.ends_with("！") && !text.ends_with("？") && !text.ends_with("，");
  if (spaced && !text.empty() && !piece.empty()) text += ' ';
  text += piece;
}

/// Hypothesis `i` of a line joins hypothesis `i` of each piece.
Translation join(const std::vector<Piece>& pieces, const TokenizerBase& tokenizer, double length_penalty) {
  std::size_t count = 1;
  for (const Piece& piece : pieces) count = std::max(count, piece.found.size());
  Translation translation{.hypotheses = std::vector<Hypothesis>(count), .warnings = {}};
  int cut_at = -1;
  for (std::size_t i = 0; i < count; ++i) {
    Hypothesis& hypothesis = translation.hypotheses[i];
    for (const Piece& piece : pieces) {
      const Found& found = piece.found[std::min(i, piece.found.size() - 1)];
      append_piece(hypothesis.text, tokenizer.decode(found.tokens));
      hypothesis.log_probability += found.log_probability;
      hypothesis.tokens += found.length();
      if (!found.complete) cut_at = found.length();
    }
    hypothesis.score = penalised(hypothesis.log_probability, hypothesis.tokens, length_penalty);
  }
  if (cut_at >= 0) {
    translation.warnings.push_back(fmt::format("{} translation was stopped at the length limit of {} tokens",
                                               count > 1 || pieces.size() > 1 ? "a" : "the", cut_at));
  }
  return translation;
}

}  // namespace

std::vector<Translation> Translator::translate(std::span<const std::string> sources, const SearchOptions& options,
                                               const Conditions& conditions) const {
  const SearchJob job(*state_, options, conditions);
  const LineCutter cutter(*state_, job, options, conditions);
  std::vector<std::vector<Piece>> lines(sources.size());
  state_->share_out_small(lines.size(), [&](std::size_t i) { lines[i] = cutter.cut(sources[i], i); });

  std::vector<Piece*> pieces;
  for (std::vector<Piece>& line : lines) {
    for (Piece& piece : line) pieces.push_back(&piece);
  }
  job.run(pieces);

  std::vector<Translation> translations(lines.size());
  state_->share_out_small(lines.size(), [&](std::size_t i) {
    translations[i] = join(lines[i], *state_->tokenizers.target, job.settings().length_penalty);
    if (lines[i].size() < 2) return;
    std::vector<std::string>& warnings = translations[i].warnings;
    warnings.insert(warnings.begin(),
                    fmt::format("the source has more than {} tokens, so it was translated in {} pieces", cutter.limit(),
                                lines[i].size()));
  });
  return translations;
}

Translation Translator::translate(std::string_view source, const SearchOptions& options,
                                  const Conditions& conditions) const {
  return std::move(translate({std::string(source)}, options, conditions).front());
}

}  // namespace heed
