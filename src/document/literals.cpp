// Recognising placeholders and addresses.
#include <algorithm>

#include "document/characters.hpp"
#include "document/spans.hpp"
#include "support/utf8.hpp"

namespace heed::document {
namespace {

constexpr std::size_t longest_placeholder = 256;

/// The size of the `%s`, `%2$.1f`, `%(name)s`, `%1` or `%NAME%` that starts `text`, or 0.
std::size_t conversion_size(std::string_view text) {
  const auto skip = [&](std::size_t from, std::string_view set) {
    return std::min(text.find_first_not_of(set, from), text.size());
  };
  const std::size_t name = skip(1, "ABCDEFGHIJKLMNOPQRSTUVWXYZ_");
  if (text.substr(name).starts_with('%')) return name + 1;
  const std::size_t end =
      skip(skip(text.starts_with("%(") ? std::max<std::size_t>(1, text.find(')') + 1) : 1, "0123456789$-+#.*"), "hlz");
  if (end < text.size() && is_one_of(U"sdiufFeEgGxXocpr@", text[end])) return end + 1;
  return skip(1, "0123456789") > 1 ? skip(1, "0123456789") : 0;
}

/// The same for those, for `{count}`, `{{ user.name }}`, `${HOME}` and `$HOME`, and for `&amp;`.
std::size_t placeholder_size(std::string_view text, char32_t before) {
  text = text.substr(0, longest_placeholder);
  const bool has_sigil = is_one_of(U"$%#", text[0]);
  if (text.substr(has_sigil ? 1 : 0).starts_with('{')) {
    int depth = 0;
    for (std::size_t i = has_sigil ? 1 : 0; i < text.size(); ++i) {
      depth += text[i] == '{' ? 1 : text[i] == '}' ? -1 : 0;
      if (depth == 0) return i + 1;
    }
  }
  if (text[0] == '%') return is_digit(before) ? 0 : conversion_size(text);
  if (text[0] != '&' && text[0] != '$') return 0;
  std::string_view rest = text.substr(text.starts_with("&#") ? 2 : 1);
  const std::string_view name = take_while(rest, [](char32_t code) { return code == '_' || is_word_character(code); });
  if (text[0] == '$') return is_letter(first_code(name)) ? name.size() + 1 : 0;
  return !name.empty() && rest.starts_with(';') ? offset_in(text, rest) + 1 : 0;
}

/// Whether its backslashes are more than the `\n`, `\r` and `\t` of a program's strings.
bool is_windows_path(std::string_view run) {
  for (std::size_t at = run.find('\\'); at != run.npos; at = run.find('\\', at + 1))
    if (!is_one_of(U"nrt", first_code(run.substr(at + 1)))) return true;
  const std::size_t dot = run.find('.', run.rfind('\\'));
  const bool is_file = dot != run.npos && is_lower(first_code(run.substr(dot + 1))) && run.find("://") == run.npos;
  return is_file || run.find(":\\") == 1;
}

/// The same for a URL, an e-mail address, a path, a file's name, `@user`, `#topic`, `--option` or `snake_case`.
std::size_t address_size(std::string_view text, char32_t before) {
  if (is_word_character(before) || is_one_of(U".-+%=&?~#@\\", before) || (before == '/' && text[0] == '/')) return 0;
  if (!is_word_character(first_code(text)) && !is_one_of(U"/\\.~@#-", text[0])) return 0;
  std::string_view rest = text;
  int depth = 0;
  for (char32_t last = 0; !rest.empty(); last = take_character(rest).code) {
    const char32_t code = first_code(rest);
    depth += is_one_of(U"([{", code) ? 1 : is_one_of(U")]}", code) ? -1 : 0;
    const bool is_in_path = is_letter(code) && (is_one_of(U"/=#", last) || is_unspaced(last));
    const bool is_ascii_symbol = code > ' ' && code < 0x7F && !is_one_of(U"<>\"`|*", code);
    if (depth < 0 || rest.starts_with("&nbsp;") || !(is_ascii_symbol || is_word_character(code) || is_in_path)) break;
  }
  std::string_view run = text.substr(0, offset_in(text, rest));
  if (!is_windows_path(run)) run = run.substr(0, run.find('\\'));
  run = run.substr(0, run.find_last_not_of(".,;:!?'([{_~") + 1);

  // The first symbols decide, so that "and/or" and "see:http://..." are not taken whole.
  std::string_view symbols = run;
  const std::string_view head =
      take_while(symbols, [](char32_t code) { return is_word_character(code) || code == '-' || code == '+'; });
  if (run.starts_with("--")) return is_lower(first_code(run.substr(2))) ? run.size() : 0;
  if (head.empty()) {
    const std::size_t name = std::min(run.find_first_not_of("/\\.~"), run.size());
    const bool is_path =
        name > 0 && is_one_of(U"/\\", run[name - 1]) && !is_one_of(U")]}>", before) && !is_unspaced(before);
    const bool is_handle = name == 0 && (run.starts_with('@') || run.starts_with('#'));
    return (is_path || is_handle) && is_letter(first_code(run.substr(is_path ? name : 1))) ? run.size() : 0;
  }
  if (symbols.starts_with("://") || symbols.starts_with(":\\") || (head == "mailto" && symbols.starts_with(':')))
    return run.size();
  const std::string_view name = run.substr(0, run.find_first_of("/?,;:()'"));
  const std::size_t dot = name.rfind('.');
  const bool has_suffix =
      dot != name.npos && dot + 2 < name.size() && is_lower(name[dot + 1]) && is_lower(name[dot + 2]);
  const bool is_file = !has_suffix && symbols.starts_with('/') && run.find('.') != run.npos &&
                       is_lower(first_code(run.substr(run.rfind('.') + 1)));
  if (name.find_first_of("@_\\") == name.npos && !has_suffix && !is_file) return 0;
  return run.substr(name.size()).starts_with('\'') ? name.size() : run.size();
}

}  // namespace

std::size_t literal_size(std::string_view text, char32_t before) {
  // Tokenizers turn "m²" into "m2", and "™" into letters.
  std::string_view rest = text;
  if (const Character sign = take_character(rest); is_one_of(U"™℠", sign.code) || category_of(sign.code) == "No")
    return sign.bytes.size();
  // An address shows itself early, so a long run of other text is not read to its end at each of its words.
  const bool is_address = address_size(text.substr(0, longest_placeholder), before) > 0;
  return is_address ? address_size(text, before) : placeholder_size(text, before);
}

}  // namespace heed::document
