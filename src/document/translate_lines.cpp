// From lines to segments, and from what was found for the segments back to lines.
#include <algorithm>

#include <fmt/core.h>

#include "document/segments.hpp"
#include "document/translate_document.hpp"
#include "document/warnings.hpp"
#include "support/words.hpp"

namespace heed {
namespace {

using inference::Segment, inference::TextStreamer, inference::TranslationJob;

std::vector<Segment> split_line(const TranslationJob& job, std::string_view line, std::size_t number) {
  line = trim(line);
  if (line.empty()) return {};
  std::vector<Segment> segments{job.make_segment(job.model().prefix() + std::string(line), number, 0)};
  if (segments.front().source.size() <= job.source_limit()) return segments;

  segments.clear();
  const std::string prefix = job.take_prefix(line);
  const auto fits = [&](std::string_view text) { return job.fits(prefix + std::string(text)); };
  for (const std::string_view text : split_into_segments(line, fits))
    segments.push_back(job.make_segment(prefix + std::string(text), number, segments.size()));
  return segments;
}

std::string joined_text(const TranslationJob& job, std::span<const Segment* const> segments, std::size_t rank) {
  std::string text;
  for (const Segment* segment : segments)
    append_segment(text, on_one_line(job.model()->tokenizers.target->decode(job.without_end(segment->ranked(rank)))));
  return text;
}

/// Runs the segments of one line, one after another.
void stream_segments(const TranslationJob& job, std::span<Segment* const> segments, TextStreamer& streamer) {
  for (std::size_t i = 0; i < segments.size(); ++i) {
    segments[i]->on_text = [&, done = joined_text(job, segments.first(i), 0)](std::string_view so_far) {
      std::string text = done;
      append_segment(text, on_one_line(std::string(so_far)));
      streamer.show(text);
    };
    job.run(segments.subspan(i, 1));
  }
}

Translation join_line(const TranslationJob& job, std::string_view line, std::span<const Segment* const> segments) {
  const Tokenizers& tokenizers = job.model()->tokenizers;
  Translation translation = job.join(segments, [&](std::size_t rank) { return joined_text(job, segments, rank); });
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
  const bool may_translate = job.model().purpose() != Purpose::other;
  if (may_translate) {
    document::check_plain_line({line, translation.text(), segments.size() > 1, reads_unknown}, *tokenizers.source,
                               warnings);
  } else if (reads_unknown) {
    document::warn_of_unknown("the model's vocabulary lacks some of the text", line, *tokenizers.source, warnings);
  }
  if (writes_unknown && !reads_unknown) warnings.emplace_back(document::unknown_output_warning);
  if (may_translate) document::check_numbers(line, translation.text(), warnings);
  return translation;
}

/// As `translate_document`, for lines that are taken as they stand.
std::vector<Translation> translate_plain(const TranslationJob& job, std::span<const std::string> sources,
                                         std::size_t first, TextStreamer* streamer) {
  std::vector<std::vector<Segment>> lines(sources.size());
  job.model()->parallel_for_small(lines.size(),
                                  [&](std::size_t i) { lines[i] = split_line(job, sources[i], first + i); });
  std::vector<Segment*> segments;
  std::vector<std::size_t> starts;
  for (std::vector<Segment>& line : lines) {
    starts.push_back(segments.size());
    for (Segment& segment : line) segments.push_back(&segment);
  }
  streamer != nullptr ? stream_segments(job, segments, *streamer) : job.run(segments);

  std::vector<Translation> translations(lines.size());
  job.model()->parallel_for_small(lines.size(), [&](std::size_t i) {
    translations[i] = join_line(job, sources[i], std::span(segments).subspan(starts[i], lines[i].size()));
  });
  return translations;
}

}  // namespace

std::vector<Translation> Translator::translate(std::span<const std::string> sources, const SearchOptions& options,
                                               const Conditions& conditions) const {
  const ConditionedModel model(*this, conditions);
  const TranslationJob job(model, options);
  if (!model.prefix().empty() && model->tokenizers.source->encode(model.prefix()).size() >= job.source_limit()) {
    throw UsageError(
        fmt::format("the prefix alone fills the {} tokens of a source; shorten it or raise the maximum source length",
                    job.source_limit()));
  }
  const auto is_document = [&](const std::string& line) {
    return options.document.value_or(model.purpose() == Purpose::translation || job.typed_prefix(line) > 0);
  };
  const auto translated = [&](std::span<const std::string> lines, std::size_t first, TextStreamer* streamer) {
    std::vector<Translation> results;
    for (auto rest = lines; !rest.empty(); rest = lines.subspan(results.size())) {
      const bool as_document = is_document(rest.front());
      const auto end = std::ranges::find_if(
          rest, [&](const std::string& line) { return !is_blank(line) && is_document(line) != as_document; });
      const auto translate_lines = as_document ? document::translate_document : translate_plain;
      std::ranges::move(translate_lines(job, {rest.begin(), end}, first + results.size(), streamer),
                        std::back_inserter(results));
    }
    // A blank line gives an empty one with any model, unless the caller asks for a document's layout.
    for (std::size_t i = 0; i < lines.size() && !options.document; ++i) {
      if (is_blank(lines[i])) results[i].hypotheses.front().text.clear();
    }
    return results;
  };
  if (!options.on_text) return translated(sources, 0, nullptr);

  std::vector<Translation> translations;
  for (std::size_t i = 0; i < sources.size(); ++i) {
    if (options.on_progress) options.on_progress(static_cast<double>(i) / static_cast<double>(sources.size()));
    TextStreamer streamer(options.stop, options.on_text, i);
    translations.push_back(std::move(translated(sources.subspan(i, 1), i, &streamer).front()));
    streamer.finish(translations.back().text());
  }
  return translations;
}

Translation Translator::translate(std::string_view source, const SearchOptions& options,
                                  const Conditions& conditions) const {
  return std::move(translate({std::string(source)}, options, conditions).front());
}

}  // namespace heed
