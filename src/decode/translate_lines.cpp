// From lines to segments, and from what was found for the segments back to lines.
#include <algorithm>

#include <fmt/core.h>

#include "decode/search_job.hpp"
#include "decode/segments.hpp"
#include "support/limits.hpp"
#include "text/words.hpp"

namespace heed {
namespace {

/// Takes a leading `>>deu<<` off a line, for each of its segments to start with.
std::string take_language_token(std::string_view& line) {
  const std::size_t end = line.find("<<");
  if (!line.starts_with(">>") || end > 16) return "";
  const std::string token(line.substr(0, end + 2));
  line.remove_prefix(token.size());
  return token + ' ';
}

class LineSplitter {
 public:
  LineSplitter(const detail::LoadedModel& model, const SearchJob& job, const SearchOptions& options,
               const Conditions& conditions)
      : tokenizer_(*model.tokenizers.source),
        job_(job),
        prefix_(model.prefix(conditions)),
        limit_(options.max_source_length.value_or(std::min(model.generation.max_source_length, limits::tokens))) {
    if (!prefix_.empty() && tokenizer_.encode(prefix_).size() >= limit_) {
      throw UsageError(fmt::format(
          "the prefix alone fills the {} tokens of a source; shorten it or raise the maximum source length", limit_));
    }
  }

  std::size_t limit() const { return limit_; }

  std::vector<Segment> cut(std::string_view line, std::size_t sentence) const {
    std::vector<Segment> segments;
    line = trim(line);
    if (line.empty()) return segments;
    segments.push_back(job_.make_segment(prefix_ + std::string(line), sentence, 0));
    if (segments.front().source.size() <= limit_) return segments;

    segments.clear();
    const std::string prefix = prefix_ + (tokenizer_.kind() == TokenizerKind::marian ? take_language_token(line) : "");
    const auto fits = [&](std::string_view text) {
      return tokenizer_.encode(prefix + std::string(text)).size() <= limit_;
    };
    for (const std::string_view text : split_into_segments(line, fits)) {
      segments.push_back(job_.make_segment(prefix + std::string(text), sentence, segments.size()));
    }
    return segments;
  }

 private:
  const TokenizerBase& tokenizer_;
  const SearchJob& job_;
  std::string prefix_;
  std::size_t limit_;
};

void append_segment(std::string& text, std::string segment) {
  // A model with byte tokens can spell a line end, which would shift every later line of the output.
  std::replace_if(
      segment.begin(), segment.end(), [](char c) { return c == '\n' || c == '\r' || c == '\t'; }, ' ');
  const bool spaced = !text.ends_with("。") && !text.ends_with("！") && !text.ends_with("？") && !text.ends_with("，");
  if (spaced && !text.empty() && !segment.empty()) text += ' ';
  text += segment;
}

/// Hypothesis `i` of a line joins hypothesis `i` of each segment.
Translation join(const std::vector<Segment>& segments, const TokenizerBase& tokenizer, double length_penalty) {
  std::size_t count = 1;
  for (const Segment& segment : segments) count = std::max(count, segment.found.size());
  Translation translation{.hypotheses = std::vector<Hypothesis>(count), .warnings = {}};
  int cut_at = -1;
  for (std::size_t i = 0; i < count; ++i) {
    Hypothesis& hypothesis = translation.hypotheses[i];
    for (const Segment& segment : segments) {
      const Found& found = segment.found[std::min(i, segment.found.size() - 1)];
      append_segment(hypothesis.text, tokenizer.decode(found.tokens));
      hypothesis.log_probability += found.log_probability;
      hypothesis.tokens += found.length();
      if (!found.complete) cut_at = found.length();
    }
    hypothesis.score = penalised(hypothesis.log_probability, hypothesis.tokens, length_penalty);
  }
  if (cut_at >= 0) {
    translation.warnings.push_back(fmt::format("{} translation was stopped at the length limit of {} tokens",
                                               count > 1 || segments.size() > 1 ? "a" : "the", cut_at));
  }
  return translation;
}

}  // namespace

std::vector<Translation> Translator::translate(std::span<const std::string> sources, const SearchOptions& options,
                                               const Conditions& conditions) const {
  const SearchJob job(*model_, options, conditions);
  const LineSplitter splitter(*model_, job, options, conditions);
  std::vector<std::vector<Segment>> lines(sources.size());
  model_->parallel_for_small(lines.size(), [&](std::size_t i) { lines[i] = splitter.cut(sources[i], i); });

  std::vector<Segment*> segments;
  for (std::vector<Segment>& line : lines) {
    for (Segment& segment : line) segments.push_back(&segment);
  }
  job.run(segments);

  std::vector<Translation> translations(lines.size());
  model_->parallel_for_small(lines.size(), [&](std::size_t i) {
    translations[i] = join(lines[i], *model_->tokenizers.target, job.settings().length_penalty);
    if (lines[i].size() < 2) return;
    std::vector<std::string>& warnings = translations[i].warnings;
    warnings.insert(warnings.begin(),
                    fmt::format("the source has more than {} tokens, so it was translated in {} pieces",
                                splitter.limit(), lines[i].size()));
  });
  return translations;
}

Translation Translator::translate(std::string_view source, const SearchOptions& options,
                                  const Conditions& conditions) const {
  return std::move(translate({std::string(source)}, options, conditions).front());
}

}  // namespace heed
