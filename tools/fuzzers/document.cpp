#include <algorithm>
#include <random>

#include "document/characters.hpp"
#include "document/paragraph.hpp"
#include "document/projection.hpp"
#include "document/warnings.hpp"
#include "support/utf8.hpp"
#include "support/words.hpp"
#include "targets.hpp"

namespace heed::fuzz {

void document(std::string_view input) {
  using namespace heed::document;
  const std::string_view line = input.substr(0, input.find('\n'));
  const std::string_view translation = trim(input.substr(line.size()));
  const MarkedText marked = mark_spans(line);
  require(MarkedView{marked.text, marked.spans}.unmarked() == line, "a line unmarks to itself");
  std::vector<std::string> warnings;
  check_numbers(line, translation, warnings);

  const auto knows = [](std::string_view text) { return text.find_first_of("q\xC5\xE2\xF0") == text.npos; };
  const Paragraph paragraph = parse_paragraph(line, knows, [](std::string_view text) { return text.size() < 200; });
  std::string whole;
  for (const Sentence& sentence : paragraph.sentences) {
    const MaskedText masked = mask(sentence.marked.text, 'X', line.size() % 2 == 0);
    const std::string text = project_spans(sentence.marked.spans, masked, translation.substr(0, 300), [&] {
      std::minstd_rand random(line.size());
      WordAlignment weights(split_into_words(translation.substr(0, 300)).size(),
                            std::vector<float>(split_into_words(masked.text).size()));
      for (auto& row : weights) std::ranges::generate(row, [&] { return std::generate_canonical<float, 24>(random); });
      return weights;
    });
    for (const Span& span : sentence.marked.spans) require(text.find(span.text) != text.npos, "every span comes out");
    whole += sentence.lead + MarkedView{sentence.marked.text, sentence.marked.spans}.unmarked();
  }
  whole = replace_all(to_upper(to_lower(whole + paragraph.tail)), "’", "'");
  require(!is_utf8(line) || whole == replace_all(to_upper(to_lower(line)), "’", "'"),
          "a paragraph holds all of its line");
}

}  // namespace heed::fuzz
