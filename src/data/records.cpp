#include "data/records.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <filesystem>
#include <utility>

#include <heed/error.hpp>

#include "data/formats/formats.hpp"
#include "data/formats/xml.hpp"
#include "support/words.hpp"

namespace heed {
namespace {

std::string_view without_opening_space(std::string_view head) {
  if (head.starts_with("\uFEFF")) head.remove_prefix(3);
  return trim(head);
}

/// The cells are a system message, an instruction, its input and the answer, as `ColumnRequest::documents` chooses
/// them.
void turn_into_messages(Record& record) {
  std::vector<std::string> cells = std::exchange(record.cells, {});
  if (cells.size() == 2) cells = {"", std::move(cells[0]), "", std::move(cells[1])};
  if (!is_blank(cells[0])) record.messages.push_back({"system", std::move(cells[0])});
  record.messages.push_back({"user", is_blank(cells[2]) ? cells[1] : cells[1] + "\n\n" + cells[2]});
  record.messages.push_back({"assistant", std::move(cells[3])});
}

void read_by_format(TextStream text, const ColumnRequest& request, const TakeRecord& take) {
  const std::string_view head = without_opening_space(text.peek(format_head_bytes));
  if (const auto workbook = text.workbook()) return read_xlsx(*workbook, Place(text), request, take);
  if (starts_json_records(head) || (!request.is_pair() && starts_json_strings(head, is_named_as_table(text.name()))))
    return request.takes_all() ? read_json_rows(text, take) : read_json_records(text, request, take);

  const std::string_view root = xml_root(head);
  const bool is_po = starts_po(head);
  if (!request.is_pair() && (root == "tmx" || root == "xliff" || is_po))
    throw Error(text.name() + ": this file holds translations; give a table or JSON records");
  if (root == "tmx") return read_tmx(text, request, take);
  if (root == "xliff") return read_xliff(text, request, take);
  if (head.starts_with("<?xml "))
    throw Error(fmt::format("{}: this is XML of <{}>, and of XML heed reads just TMX and XLIFF; convert it to a table",
                            text.name(), excerpt_of(root)));

  Lookahead lines(std::move(text), !request.is_pair());
  while (lines.peek(0) != nullptr && (is_blank(*lines.peek(0)) || is_code_fence(*lines.peek(0)))) lines.drop(1);
  if (lines.peek(0) == nullptr) throw Error(fmt::format("{}: the file is empty", lines.name()));
  (is_po ? read_po : holds_markdown_table(lines) ? read_markdown_table : read_delimited)(lines, request, take);
}

}  // namespace

bool is_named_as_table(std::string_view name) {
  std::filesystem::path file(name);
  const auto is_among = [&](std::initializer_list<std::string_view> extensions) {
    std::string own = file.extension();
    std::ranges::transform(own, own.begin(), [](unsigned char c) { return std::tolower(c); });
    return std::ranges::count(extensions, own) > 0;
  };
  if (is_among({".gz", ".xz", ".bz2", ".zst", ".zip"})) file = file.stem();
  return is_among({".jsonl", ".ndjson", ".csv", ".tsv", ".xlsx", ".parquet"});
}

bool holds_records(const TextStream& text, std::string_view head) {
  head = without_opening_space(head);
  if (text.workbook()) return true;
  if (head.empty()) return false;
  return is_named_as_table(text.name()) || is_surely_json(head) || starts_json_strings(head, false) ||
         starts_with_table_header(head);
}

void read_records(TextStream text, const ColumnRequest& request, const TakeRecord& take) {
  read_by_format(std::move(text), request, [&](Record& record) {
    if (request.takes_conversations() && record.cells.size() > 1) turn_into_messages(record);
    take(record);
  });
}

}  // namespace heed
