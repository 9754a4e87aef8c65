// The rows of an Excel workbook, which is a zip archive of XML files.
#include <fmt/core.h>

#include <algorithm>
#include <charconv>
#include <cstdint>
#include <cstdlib>
#include <exception>
#include <map>
#include <set>
#include <utility>

#include "data/formats/table.hpp"
#include "data/formats/xml.hpp"
#include "data/unpack.hpp"
#include "support/option_values.hpp"
#include "support/utf8.hpp"
#include "support/words.hpp"

namespace heed {
namespace {

constexpr std::size_t max_shared_bytes = std::size_t{1} << 30;
constexpr std::size_t max_workbook_entries = 100'000;
constexpr std::size_t max_sheets = 1000;
constexpr std::size_t max_sheet_columns = 16'384;

/// Excel writes a control character as `_x000D_`, and the underscore of text that looks so as `_x005F_`.
std::string without_excel_escapes(std::string_view text) {
  std::string plain;
  for (std::size_t at = 0; (at = text.find("_x")) != std::string_view::npos && at + 7 <= text.size();) {
    std::uint16_t code = 0;
    const bool is_escape = std::from_chars(&text[at + 2], &text[at + 6], code, 16).ptr == &text[at + 6] &&
                           text[at + 6] == '_' && (code < 0xD800 || code >= 0xE000);
    plain += text.substr(0, is_escape ? at : at + 2);
    if (is_escape) append_utf8(plain, code);
    text.remove_prefix(at + (is_escape ? 7 : 2));
  }
  return plain.append(text);
}

void parse_part(XmlReader& reader, int descriptor, const std::string& path) {
  std::unique_ptr<ByteSource> part;
  reader.parse([&](std::string& bytes) {
    if (!part) part = unzipped(descriptor, path);
    return part->read(bytes);
  });
}

/// All that the sheets refer to.
class Workbook final : public XmlReader {
 public:
  struct Sheet {
    std::string name;
    std::string path;
  };

  Workbook(int descriptor, const Place& place) : XmlReader(place) {
    parse_part(*this, descriptor, "xl/_rels/workbook.xml.rels");
    parse_part(*this, descriptor, "xl/workbook.xml");
    for (const std::string& path : std::array{styles_path_, strings_path_})
      if (!path.empty()) parse_part(*this, descriptor, path);
  }

  std::optional<std::string_view> shared_string(std::size_t index) const {
    if (index >= ends_.size()) return std::nullopt;
    const std::size_t begin = index > 0 ? ends_[index - 1] : 0;
    return std::string_view(strings_).substr(begin, ends_[index] - begin);
  }
  bool formats_numbers(std::size_t style) const { return style < formatted_.size() && formatted_[style]; }

  std::vector<Sheet> sheets;  ///< those that are shown

 private:
  void open(std::string_view name, XmlAttributes attributes) override {
    if (name == "rPh" || name == "si") in_reading_aid_ = name == "rPh";
    if (name != "Relationship" && name != "sheet" && name != "numFmt" && name != "xf") return;
    if (++entries_ > max_workbook_entries || sheets.size() > max_sheets)
      refuse("the workbook has more than 1,000 sheets, or 100,000 parts and styles");
    const auto value = [&](std::string_view attribute) { return std::string(attributes[attribute].substr(0, 200)); };
    if (name == "Relationship") {
      const std::string path = value("Target").starts_with('/') ? value("Target").substr(1) : "xl/" + value("Target");
      if (value("Type").ends_with("/worksheet")) sheet_paths_[value("Id")] = path;
      if (value("Type").ends_with("/styles")) styles_path_ = path;
      if (value("Type").ends_with("/sharedStrings")) strings_path_ = path;
    } else if (name == "sheet") {
      if (sheet_paths_.contains(value("id")) && !value("state").ends_with("idden"))
        sheets.push_back({value("name"), sheet_paths_[value("id")]});
    } else if (name == "numFmt") {
      if (comparable_name(value("formatCode")) == "general" || value("formatCode") == "@")
        plain_formats_.insert(value("numFmtId"));
    } else if (parent() == "cellXfs") {
      formatted_.push_back(!plain_formats_.contains(value("numFmtId")));
    }
  }

  void text(std::string_view characters) override {
    if (parent() == "t" && !in_reading_aid_) append(string_, characters);
  }

  void close(std::string_view name) override {
    if (name != "si") return;
    if (strings_.size() + string_.size() + sizeof(std::uint32_t) * ends_.size() > max_shared_bytes)
      refuse("the workbook has more than 1 GiB of text; save it as CSV");
    strings_ += without_excel_escapes(std::exchange(string_, {}));
    ends_.push_back(strings_.size());
  }

  std::size_t entries_ = 0;
  std::map<std::string, std::string> sheet_paths_;
  std::string styles_path_;
  std::string strings_path_;
  std::set<std::string> plain_formats_{"", "0", "49"};
  std::vector<bool> formatted_;
  std::string strings_;
  std::vector<std::uint32_t> ends_;
  std::string string_;
  bool in_reading_aid_ = false;  ///< the pronunciation that Japanese Excel keeps beside a text
};

class SheetReader final : public XmlReader {
 public:
  SheetReader(const Place& place, const Workbook& workbook, bool verbatim, std::function<void(Row)> take)
      : XmlReader(place), workbook_(workbook), verbatim_(verbatim), take_(std::move(take)) {}

 private:
  struct Cell {
    std::string type;
    std::size_t style = 0;
    std::string value{};
    bool has_formula = false;
    bool in_reading_aid = false;
  };

  void open(std::string_view name, XmlAttributes attributes) override {
    if (name == "row") {
      row_ = {{}, std::max(whole_number<std::uint32_t>(attributes["r"]).value_or(0) + std::size_t{0}, row_.line + 1)};
      column_ = row_bytes_ = 0;
    } else if (name == "c") {
      std::size_t stated = 0;
      for (const char letter : attributes["r"].substr(0, 4))
        if (letter >= 'A' && letter <= 'Z') stated = 26 * stated + (letter - 'A' + 1);
      column_ = stated > 0 ? stated : column_ + 1;
      if (column_ > max_sheet_columns) place().refuse(row_.line, "the row has more than 16,384 cells");
      cell_ = {std::string(attributes["t"]), whole_number<std::size_t>(attributes["s"]).value_or(0)};
    }
    cell_.has_formula |= name == "f";
    cell_.in_reading_aid |= name == "rPh";
  }

  void text(std::string_view characters) override {
    if (parent() == "v" || (parent() == "t" && !cell_.in_reading_aid)) append(cell_.value, characters);
  }

  void close(std::string_view name) override {
    if (name == "row" && !row_.cells.empty()) take_(std::exchange(row_, {{}, row_.line}));
    if (name != "c" || column_ == 0) return;
    const bool is_number = (cell_.type.empty() || cell_.type == "n") && !cell_.value.empty();
    if (cell_.type == "e" || (is_number && workbook_.formats_numbers(cell_.style)) ||
        (cell_.has_formula && cell_.value.empty() && cell_.type != "str"))
      row_.computed.push_back(column_ - 1);
    std::string text = cell_.value.empty() ? "" : is_number ? shown_number() : cell_text();
    if (!verbatim_) {
      std::ranges::replace_if(
          text, [](char byte) { return byte == '\n' || byte == '\r' || byte == '\0'; }, ' ');
      text = std::string(trim(text));
    }
    row_bytes_ += text.size() + 1;
    if (row_bytes_ > max_line_bytes) place().refuse(row_.line, "the row is longer than 16 MiB");
    if (text.empty()) return;
    row_.cells.resize(std::max(row_.cells.size(), column_));
    row_.cells[column_ - 1] = std::move(text);
  }

  /// Excel stores 17 digits, and shows 15.
  std::string shown_number() const {
    double number = 0;
    const std::string& value = cell_.value;
    const bool is_read = std::from_chars(value.data(), value.data() + value.size(), number).ec == std::errc{};
    return is_read && value.find('.') != std::string::npos ? fmt::format("{:.15g}", number) : value;
  }

  std::string cell_text() const {
    if (cell_.type == "e") return "";
    if (cell_.type == "b") return cell_.value == "0" ? "FALSE" : "TRUE";
    if (cell_.type != "s") return without_excel_escapes(cell_.value);
    const auto text = workbook_.shared_string(whole_number<std::size_t>(trim(cell_.value)).value_or(SIZE_MAX));
    if (!text) place().refuse(row_.line, "a cell refers to a text that the workbook lacks; save it again");
    return std::string(*text);
  }

  const Workbook& workbook_;
  bool verbatim_;
  std::function<void(Row)> take_;
  Row row_;
  std::size_t row_bytes_ = 0;
  std::size_t column_ = 0;  ///< from 1
  Cell cell_;
};

}  // namespace

// Reads the first sheet that has the columns, and those after it that start with the same row.
void read_xlsx(int descriptor, const Place& place, const ColumnRequest& request, const TakeRecord& take) {
  struct OtherTable {};
  const Workbook workbook(descriptor, place);
  std::optional<std::vector<std::string>> top_row;  // of the sheet that was read
  std::exception_ptr first_refusal;
  std::string left_out;
  for (const auto& [name, path] : workbook.sheets) {
    const Place sheet(workbook.sheets.size() > 1 ? fmt::format("{}[{}]", place.name(), excerpt_of(name)) : place.name(),
                      place.warnings());
    Table table(sheet, Table::Kind::sheet, request, take);
    std::optional<std::vector<std::string>> first_row;
    bool is_choosing = false;
    std::size_t last_line = 0;
    SheetReader reader(sheet, workbook, !request.is_pair(), [&](Row row) {
      // A sheet has about a million rows, whatever numbers a broken one gives them.
      row.blank_before = row.line < (1 << 20) && row.line > last_line ? row.line - last_line - 1 : 0;
      last_line = std::max(last_line, row.line);
      if (!first_row) first_row = row.cells;
      if (top_row && first_row != top_row) throw OtherTable();
      is_choosing = true;
      table.add(std::move(row));
      is_choosing = false;
    });
    try {
      parse_part(reader, descriptor, path);
      if (!first_row) continue;
      is_choosing = true;
      table.finish();
      top_row = first_row;
      continue;
    } catch (const OtherTable&) {
    } catch (const Error&) {
      if (!is_choosing || table.has_columns()) throw;
      if (!first_refusal) first_refusal = std::current_exception();
    }
    left_out += (left_out.empty() ? "" : ", ") + excerpt_of(name);
  }
  if (!top_row && first_refusal) std::rethrow_exception(first_refusal);
  if (!top_row) throw Error(place.name() + ": the workbook is empty");
  if (!left_out.empty() && place.warnings())
    place.warnings()(fmt::format("{}: these sheets have other columns, and are left out: {}", place.name(), left_out));
}

}  // namespace heed
