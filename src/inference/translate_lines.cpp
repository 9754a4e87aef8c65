// From lines to segments, and from what was found for the segments back to lines.
#include <algorithm>

#include <fmt/core.h>

#include "document/translate_document.hpp"
#include "document/warnings.hpp"
#include "inference/search_job.hpp"
#include "inference/segments.hpp"
#include "support/words.hpp"

namespace heed {
namespace {

std::vector<Segment> split_line(const SearchJob& job, std::string_view line, std::size_t number) {
  line = trim(line);
  if (line.empty()) return {};
  std::vector<Segment> segments{job.make_segment(job.prefix() + std::string(line), number, 0)};
  if (segments.front().source.size() <= job.source_limit()) return segments;

  segments.clear();
  const std::string prefix = job.take_prefix(line);
  const auto fits = [&](std::string_view text) { return job.fits(prefix + std::string(text)); };
  for (const std::string_view text : split_into_segments(line, fits))
    segments.push_back(job.make_segment(prefix + std::string(text), number, segments.size()));
  return segments;
}

Translation join_line(const SearchJob& job, std::string_view line, std::span<const Segment* const> segments) {
  const Tokenizers& tokenizers = job.model().tokenizers;
  Translation translation = job.join(segments, [&](std::size_t rank) {
    std::string text;
    for (const Segment* segment : segments)
      append_segment(text, on_one_line(tokenizers.target->decode(segment->ranked(rank).tokens)));
    return text;
  });
  std::vector<std::string>& warnings = translation.warnings;
  if (segments.size() > 1) {
    warnings.insert(warnings.begin(),
                    fmt::format("the source has more than {} tokens, so it was translated in {} pieces",
                                job.source_limit(), segments.size()));
  }
  bool reads_unknown = false, writes_unknown = false;
  for (const Segment* segment : segments) {
    reads_unknown |= std::ranges::count(segment->source, tokenizers.source->special().unknown) > 0;
    writes_unknown |= std::ranges::count(segment->ranked(0).tokens, tokenizers.target->special().unknown) > 0;
  }
  job.take_prefix(line);
  document::check_plain_line({line, translation.text(), segments.size() > 1, reads_unknown}, *tokenizers.source,
                             warnings);
  if (writes_unknown && !reads_unknown) warnings.emplace_back(document::unknown_output_warning);
  document::check_numbers(line, translation.text(), warnings);
  return translation;
}

}  // namespace

std::vector<Translation> Translator::translate(std::span<const std::string> sources, const SearchOptions& options,
                                               const Conditions& conditions) const {
  const SearchJob job(*model_, options, conditions);
  if (!job.prefix().empty() && model_->tokenizers.source->encode(job.prefix()).size() >= job.source_limit()) {
    throw UsageError(
        fmt::format("the prefix alone fills the {} tokens of a source; shorten it or raise the maximum source length",
                    job.source_limit()));
  }
  if (options.document) return document::translate_document(job, sources);

  std::vector<std::vector<Segment>> lines(sources.size());
  model_->parallel_for_small(lines.size(), [&](std::size_t i) { lines[i] = split_line(job, sources[i], i); });
  std::vector<Segment*> segments;
  std::vector<std::size_t> starts;
  for (std::vector<Segment>& line : lines) {
    starts.push_back(segments.size());
    for (Segment& segment : line) segments.push_back(&segment);
  }
  job.run(segments);

  std::vector<Translation> translations(lines.size());
  model_->parallel_for_small(lines.size(), [&](std::size_t i) {
    translations[i] = join_line(job, sources[i], std::span(segments).subspan(starts[i], lines[i].size()));
  });
  return translations;
}

Translation Translator::translate(std::string_view source, const SearchOptions& options,
                                  const Conditions& conditions) const {
  return std::move(translate({std::string(source)}, options, conditions).front());
}

}  // namespace heed
