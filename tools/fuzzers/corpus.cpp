#include "data/corpus.hpp"

#include <algorithm>
#include <array>

#include "data/documents.hpp"
#include "data/labelled/labelled.hpp"
#include "data/multiple_choice.hpp"
#include "data/prompts.hpp"
#include "data/texts.hpp"
#include "support/utf8.hpp"
#include "support/words.hpp"
#include "targets.hpp"
#include "workbook.hpp"

namespace heed::fuzz {

namespace {

constexpr std::array columns{"", "en,de", "2,1", "3,translation"};

void check_sides(const TextPair& pair) {
  for (const std::string& side : {pair.source, pair.target}) {
    require(is_utf8(side), "a side is UTF-8");
    require(side.find_first_of("\n\0", 0, 2) == std::string::npos, "a side is one line of text");
    require(is_utf8(clean_text(side)), "clean text is UTF-8");
  }
}

}  // namespace

void corpus(std::string_view input) {
  if (input.empty()) return;
  constexpr std::array encodings{"", "windows-1252", "utf-16le", "gb18030"};
  const auto choice = static_cast<unsigned char>(input.front());
  input.remove_prefix(1);

  CorpusFiles files{"", "", {"first"}, columns[choice % 4]};
  if (choice >= 0xF0) {
    put("first", (choice % 2 == 0 ? "text\tanswer\n" : "") + std::string(input));
    for (const PromptRow& row : read_prompts("first", "pair", {})) require(is_utf8(row.text), "a prompt is UTF-8");
    return;
  }
  if (choice >= 0x80) {
    files = {"first", "second", {}, ""};
    put(files.target, input.substr(input.size() / 2));
    input = input.substr(0, input.size() / 2);
  }
  put("first", input);

  std::size_t line = 1;
  for_each_pair(files, {encodings[choice / 4 % 4], [](const std::string&) {}}, [&](const TextPair& pair) {
    require(pair.line >= line, "pairs come in the order of their lines");
    line = pair.line;
    check_sides(pair);
  });
}

void records(std::string_view input) {
  if (input.empty()) return;
  constexpr std::array names{"", "", "a.de", "1", "en,de"};
  const auto choice = static_cast<unsigned char>(input.front());
  const std::string column = names[choice % 8 % names.size()], file = (choice & 8U) != 0 ? "first.csv" : "first";
  put(file, input.substr(1));
  if ((choice & 0x80U) != 0) {
    TextReader reader(file, column, {});
    for (std::string text; reader.next(text);) require(is_utf8(text), "a text is UTF-8");
    return;
  }
  const Documents documents = read_documents({{file}, column.empty() ? std::nullopt : std::optional(column)}, {});
  for (const std::string& text : documents.texts) require(!text.empty() && is_utf8(text), "a document is UTF-8");
  for (const std::vector<ChatMessage>& messages : documents.conversations) {
    require(std::ranges::count(messages, "assistant", &ChatMessage::role) > 0, "the assistant has a turn");
    for (const auto& [role, content] : messages) require(is_utf8(role) && is_utf8(content), "a message is UTF-8");
  }
}

void labelled(std::string_view input) {
  if (input.empty()) return;
  constexpr std::array names{"", "", "1,2", "text,2,3"};
  const auto choice = static_cast<unsigned char>(input.front());
  put("first", input.substr(1));
  if ((choice & 0x80U) != 0) {
    for (const ChoiceRow& row : read_choices("first", names[choice % 4], {}))
      require(row.right < row.choices.size(), "a choice is right");
    return;
  }
  LabelRequest request{names[choice % 4]};
  if ((choice & 0x40U) != 0) request.task = static_cast<EncoderTask>(choice / 4 % 8 % 5);
  const LabelledTexts data = read_labelled({"first"}, request, {});
  for (const LabelledText& text : data.texts) {
    require(data.task != EncoderTask::classify || data.has_several_labels || text.labels.size() == 1,
            "a text has one label");
    require(text.answers.empty() || text.pair->substr(text.answer_begin).starts_with(text.answers[0]),
            "an answer is in its passage");
    for (std::size_t done = 0; const LabelledSpan& span : text.spans) {
      require(done <= span.begin && span.begin < span.end && span.end <= text.text.size(), "spans follow each other");
      done = span.end;
    }
  }
  require(is_utf8(labelled_json_lines(data, data.texts)), "labelled texts are UTF-8");
}

void xlsx(std::string_view input) {
  if (input.empty()) return;
  const auto choice = static_cast<unsigned char>(input.front());
  test::ZipFiles parts = test::workbook_parts({"", ""});
  for (auto& [path, content] : parts) {
    if (input.empty()) break;
    input.remove_prefix(1);
    content = input.substr(0, input.find('\0'));
    input.remove_prefix(content.size());
  }
  put("first", test::zipped(parts));
  for_each_pair({"", "", {"first"}, columns[choice % 4]}, {"", [](const std::string&) {}}, check_sides);
}

}  // namespace heed::fuzz
