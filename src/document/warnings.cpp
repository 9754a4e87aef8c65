#include "document/warnings.hpp"

#include <algorithm>
#include <map>
#include <set>

#include "document/characters.hpp"
#include "document/numbers.hpp"
#include "document/sentences.hpp"
#include "document/spans.hpp"
#include "support/printable.hpp"
#include "support/utf8.hpp"
#include "support/words.hpp"

namespace heed::document {
namespace {

constexpr std::size_t most_details = 10;

void warn_of(std::string warning, const std::vector<std::string_view>& details, std::vector<std::string>& warnings) {
  if (details.empty()) return;
  warning += ':';
  for (const std::string_view detail : std::span(details).first(std::min(details.size(), most_details)))
    warning += ' ' + truncate_to_width(detail.substr(0, 1024), 60);
  warnings.push_back(details.size() > most_details ? warning + " …" : warning);
}

}  // namespace

bool is_known(const PipelineTokenizer& tokenizer, std::string_view text) {
  return std::ranges::count(tokenizer.encode(text), tokenizer.special().unknown) == 0;
}

void check_numbers(std::string_view source, std::string_view translation, std::vector<std::string>& warnings) {
  warn_of("a number is changed or missing in the translation", lost_numbers(source, translation), warnings);
}

void warn_of_unknown(std::string warning, std::string_view source, const PipelineTokenizer& tokenizer,
                     std::vector<std::string>& warnings) {
  std::vector<std::string_view> details;
  std::set<std::string_view> seen;
  const bool by_words = tokenizer.kind() == TokenizerKind::word;
  for (const std::string_view part : by_words ? split_into_words(source, false) : graphemes(source)) {
    if (details.size() <= most_details && seen.insert(part).second && !is_known(tokenizer, part))
      details.push_back(part);
  }
  warn_of(std::move(warning), details, warnings);
}

void check_plain_line(const PlainLine& line, const PipelineTokenizer& tokenizer, std::vector<std::string>& warnings) {
  const MarkedText marked = mark_spans(line.source);
  const std::string_view text = std::string_view(marked.text).substr(bullet_size(marked.text));
  if (!line.was_split && std::ranges::count_if(split_sentences(text), has_letter) > 1)
    warnings.emplace_back("the line has several sentences, and the model may drop some; --document translates each");

  std::vector<std::string_view> details;
  std::map<std::string_view, std::size_t> searched;
  for (const Span& span : marked.spans) {
    if (details.size() > most_details || searched.size() > 1000) break;
    if (is_blank(span.text)) continue;
    std::size_t& from = searched[span.text];
    from = line.translation.find(span.text, from);
    from == text.npos ? details.push_back(span.text) : static_cast<void>(from += span.text.size());
  }
  warn_of("a tag, address or placeholder is changed or missing, which --document would keep", details, warnings);

  if (line.has_unknown) {
    warn_of_unknown("the model's vocabulary lacks some of the text, which --document would carry over", line.source,
                    tokenizer, warnings);
  } else if (is_in_capitals(text) && split_words(text).size() > 1 && is_known(tokenizer, to_lower(line.source))) {
    warnings.emplace_back(
        "the line is in capitals, which models translate badly; --document translates it in ordinary case");
  }
}

}  // namespace heed::document
