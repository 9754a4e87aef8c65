// Pairs from a gettext PO file.
#include <fmt/core.h>

#include <algorithm>
#include <charconv>
#include <map>
#include <utility>

#include "data/formats/units.hpp"
#include "support/utf8.hpp"
#include "support/words.hpp"

namespace heed {
namespace {

constexpr std::size_t max_po_keywords = 100;

/// The keyword that starts a line, before a quoted string: `msgid`, `msgstr[1]` and so on.
std::string_view po_keyword(std::string_view line) { return trim(line.substr(0, line.find('"'))); }

struct PoEntry {
  std::map<std::string, std::string, std::less<>> strings;  ///< by keyword
  std::size_t line = 0;
  std::size_t bytes = 0;
  bool is_fuzzy = false;
  bool has_translation = false;
};

class PoReader {
 public:
  PoReader(Lookahead& lines, const ColumnRequest& request, const TakeRecord& take)
      : lines_(lines), units_(lines, request, take) {}

  void read() {
    for (; lines_.peek(0) != nullptr; lines_.drop(1)) {
      const std::string_view line = trim(*lines_.peek(0));
      if (line.empty() || is_code_fence(line)) continue;
      const std::string_view keyword = po_keyword(line);
      if (entry_.has_translation && !keyword.empty() && !keyword.starts_with("msgstr")) end_entry();
      if (line.starts_with('#')) {
        read_comment(line);
        continue;
      }
      if (!keyword.empty()) start_string(keyword);
      if (string_ == nullptr) refuse("this string follows no keyword such as msgid");
      entry_.bytes += line.size();
      if (entry_.bytes > max_line_bytes) refuse("an entry is longer than 16 MiB");
      append_strings(line.substr(keyword.size()));
    }
    if (!entry_.strings.empty() && !entry_.has_translation) lines_.refuse(entry_.line, "this entry has no msgstr");
    if (entry_.has_translation) end_entry();
    units_.finish();
  }

 private:
  [[noreturn]] void refuse(std::string_view cause) const { lines_.refuse(lines_.number(), cause); }

  void read_comment(std::string_view line) {
    if (line.starts_with("#,") || line.starts_with("#="))
      entry_.is_fuzzy |= line.find("fuzzy") != std::string_view::npos;
    if (!line.starts_with("#~") || po_keyword(line.substr(2)) != "msgid") return;
    units_.skip("obsolete", lines_.number());
    entry_.is_fuzzy = false;
  }

  void start_string(std::string_view keyword) {
    const bool is_translation = keyword == "msgstr" || (keyword.starts_with("msgstr[") && keyword.ends_with(']'));
    if (!is_translation && keyword != "msgctxt" && keyword != "msgid" && keyword != "msgid_plural")
      refuse(fmt::format("'{}' is not a keyword of a PO file; fix the line", excerpt_of(keyword)));
    if (is_translation && !entry_.strings.contains("msgid")) refuse("this msgstr follows no msgid");
    if (entry_.strings.size() == max_po_keywords) refuse("an entry has more than 100 strings");
    const auto [place, is_new] = entry_.strings.try_emplace(std::string(keyword));
    if (!is_new)
      refuse(fmt::format("the entry has a second {}; a line is missing before this one", excerpt_of(keyword)));
    if (entry_.line == 0) entry_.line = lines_.number();
    entry_.has_translation |= is_translation;
    string_ = &place->second;
  }

  /// Strings as C writes them.
  void append_strings(std::string_view rest) {
    do {
      rest = trim(rest);
      if (!rest.starts_with('"')) refuse("text stands outside the quotes; write a quote inside them as \\\"");
      for (rest.remove_prefix(1); !rest.starts_with('"');) {
        if (rest.size() < 2) refuse("the string does not end on its line; close its quote");
        const char byte = rest[0];
        rest.remove_prefix(1);
        *string_ += byte == '\\' ? take_escape(rest) : byte;
      }
      rest.remove_prefix(1);
    } while (!rest.empty());
  }

  char take_escape(std::string_view& rest) const {
    if (const std::size_t at = std::string_view("abfnrtv\\\"'?").find(rest[0]); at != std::string_view::npos) {
      rest.remove_prefix(1);
      return "\a\b\f\n\r\t\v\\\"'?"[at];
    }
    const bool is_hex = rest[0] == 'x';
    unsigned char byte = 0;
    const auto [end, fault] = std::from_chars(
        rest.data() + (is_hex ? 1 : 0), rest.data() + std::min<std::size_t>(rest.size(), 3), byte, is_hex ? 16 : 8);
    if (fault != std::errc{}) refuse(R"(a backslash starts no known escape; write one that is text as \\)");
    rest.remove_prefix(end - rest.data());
    return static_cast<char>(byte);
  }

  void end_entry() {
    PoEntry entry = std::exchange(entry_, {});
    string_ = nullptr;
    auto& strings = entry.strings;
    for (const auto& [keyword, text] : strings)
      if (!is_utf8(text))
        lines_.refuse(entry.line, "this entry's escapes are not UTF-8; convert the file with msgconv");
    if (strings["msgid"].empty() && !strings.contains("msgctxt")) {
      const std::string header = '\n' + strings["msgstr"];
      const auto value_of = [&](const std::string& label) {
        const std::size_t start = std::min(header.find(label), header.size() - 1) + label.size();
        return start > header.size() ? ""
                                     : trim(std::string_view(header).substr(start, header.find('\n', start) - start));
      };
      const std::string_view language = value_of("\nLanguage:");
      return units_.set_languages(value_of("\nX-Source-Language:"), language.substr(0, language.find_first_of("@.")),
                                  entry.line);
    }
    if (entry.is_fuzzy) return units_.skip("fuzzy", entry.line);
    if (!strings.contains("msgid_plural")) return units_.add(strings["msgid"], strings["msgstr"], entry.line);

    // The forms for one and for a few. Languages with six forms start with that for none.
    const auto forms =
        std::ranges::count_if(strings, [](const auto& string) { return string.first.starts_with("msgstr["); });
    units_.add(strings["msgid"], strings[forms == 6 ? "msgstr[1]" : "msgstr[0]"], entry.line);
    units_.add(strings["msgid_plural"],
               strings[forms == 6  ? "msgstr[3]"
                       : forms > 1 ? "msgstr[1]"
                                   : "msgstr[0]"],
               entry.line);
    for (int form = 2; form < forms; ++form) units_.skip("further plural forms", entry.line);
  }

  Lookahead& lines_;
  BilingualUnits units_;
  PoEntry entry_;
  std::string* string_ = nullptr;  ///< the one that a line without a keyword continues
};

}  // namespace

bool starts_po(std::string_view head) {
  while (head.starts_with('#') || head.starts_with("```"))
    head = trim(head.substr(std::min(head.find_first_of("\r\n"), head.size())));
  const std::string_view keyword = po_keyword(head.substr(0, 100));
  // A table's header may have these names too.
  return (keyword == "msgid" || keyword == "msgctxt") && head.find('"') < head.find_first_of("\r\n");
}

void read_po(Lookahead& lines, const ColumnRequest& request, const TakeRecord& take) {
  PoReader(lines, request, take).read();
}

}  // namespace heed
