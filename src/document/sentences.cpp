#include "document/sentences.hpp"

#include <algorithm>
#include <utility>

#include "document/characters.hpp"
#include "document/spans.hpp"
#include "support/utf8.hpp"
#include "support/words.hpp"

namespace heed::document {
namespace {

// The lists are in lower case, for English, German, French, Spanish and a little of their neighbours.

/// These never end a sentence.
constexpr std::string_view titles =
    " mr mrs ms dr prof rev hon gen col capt lt sgt gov sen rep pres mt messrs hr fr frl dipl ing mme mlle mm sr sra"
    " srta dott sig vs cf e.g i.e z.b d.h bzw ca vgl ggf inkl evtl sog zzgl bspw approx ";
/// These end one only before a usual first word, as do initials, "U.S." and short words without a vowel.
constexpr std::string_view abbreviations =
    " etc inc co corp bros ave dept univ ed eds al misc incl usw mio tsd allg geb av avda ud uds env ул им стр рис см"
    " проф тыс руб ";
/// These end none before a number.
constexpr std::string_view before_numbers =
    " no nos art fig figs vol sec eq ref tel ext est min max jan feb mar apr jun jul aug sep sept oct okt nov dec dez"
    " abs abb kap pag pág núm ";
constexpr std::string_view first_words =
    " a an the this that these those there i he she it we you they his her its our your their my in on at but and if"
    " when then however what why how who please do der die das ein eine er sie es wir ich dann doch aber le la les un "
    "une"
    " il elle nous je el los las una ";
/// A number between one of the first and a capital, or before one of the second, is an ordinal: "am 3. Mai".
constexpr std::string_view before_ordinals =
    " am im vom zum zur beim der die das dem den des ihr ihre ihren ihrem sein seine seinen seinem ";
constexpr std::string_view after_ordinals =
    " januar februar märz april mai juni juli august september oktober november dezember jahrhundert ";
/// Captions often lack a full stop. One of these, with its capital, between words in lower case begins a sentence...
constexpr std::string_view openers = " a an the two three four several some there ";
/// ...unless one of these is beside it, as in "vitamin A" and "from A to B".
constexpr std::string_view beside_names =
    " a an the and or of to from in on at by for with as than is are was were has have had will can may does called"
    " named titled says reads read vitamin hepatitis plan option type class grade group team point part section figure"
    " table appendix model letter key column row side size series level major minor ";

bool is_in(std::string_view list, std::string_view word) {
  return !word.empty() && word.size() < 16 && list.find(' ' + to_lower(word) + ' ') != list.npos;
}

bool is_unspaced_stop(char32_t code) { return is_one_of(U"。！？｡", code); }
bool is_stop(char32_t code) { return is_unspaced_stop(code) || is_one_of(U".!?…‼⁇؟۔।॥։።။។", code); }
bool is_closer(char32_t code) {
  return is_one_of(U"\"'”’»›", code) || category_of(code) == "Pe" || code == marker_of(SpanKind::close);
}

/// What stands around a stop.
struct Context {
  std::string_view earlier, word, stop, after;
  bool has_capitals;
};

bool is_abbreviation(std::string_view word) {
  const std::string_view last = word.substr(word.rfind('.') + 1);
  std::string_view rest = last;
  if (!rest.empty() && is_letter(take_character(rest).code) && (rest.empty() || (last != word && rest.size() == 1)))
    return true;
  const bool is_ascii_word = std::ranges::all_of(rest, [](char letter) { return letter >= 'a' && letter <= 'z'; });
  return is_in(abbreviations, word) || (is_letter(first_code(word)) && word.size() <= 4 && is_ascii_word &&
                                        word.find_first_of("aeiouyAEIOUY") == word.npos);
}

bool ends_sentence(Context context) {
  auto& [earlier, word, stop, after, has_capitals] = context;
  if (take_while(after, is_space).empty() || is_one_of(U",;:", first_code(after))) {
    // Chinese text may have the narrow marks too.
    return (stop == "!" || stop == "?") && is_unspaced(last_code(word)) && is_unspaced(first_code(after));
  }
  if (is_stop(first_code(after))) return false;
  after = after.substr(0, 64);
  take_while(after, [](char32_t code) {
    return !is_word_character(code) && !is_letter(code) && code != marker_of(SpanKind::literal);
  });
  const std::string_view next = take_while(after, is_word_character);
  // Where nothing has a capital, a sentence may begin without one.
  if (is_lower(first_code(next)) && (has_capitals || (stop != "." && !word.empty() && stop.size() > 1))) return false;
  if (stop != ".") return true;
  if (is_in(titles, word) || (is_in(before_numbers, word) && is_digit(first_code(next)))) return false;
  if (is_abbreviation(word))
    return !is_lower(first_code(next)) && (is_in(first_words, next) || is_in(openers, next)) && !after.starts_with('.');
  const bool is_small_number = !word.empty() && word.size() <= 3 && std::ranges::all_of(word, is_digit);
  return !is_small_number || is_in(first_words, next) ||
         !(is_in(before_ordinals, earlier) || is_in(after_ordinals, next));
}

/// `word` is the last of `before`.
bool lacks_stop(std::string_view before, std::string_view word, std::string_view after) {
  const auto take_word = [&] {
    take_while(after, [](char32_t code) { return code == ' ' || is_marker(code); });
    return take_while(after, is_word_character);
  };
  const std::size_t space = after.find(' '), size = after.size();
  const std::string_view first = take_word();
  if (space >= size - after.size()) return false;
  if (first.empty() || is_lower(first_code(first)) || !is_lower(first_code(word)) || !is_in(openers, first))
    return false;
  const std::string_view second = take_word();
  return is_lower(first_code(second)) && !is_in(beside_names, word) && !is_in(beside_names, second) &&
         std::ranges::count(before.substr(0, 256), ' ') >= 3;
}

}  // namespace

std::vector<std::string_view> split_sentences(std::string_view text) {
  std::vector<std::string_view> sentences;
  std::string_view rest = text;
  take_while(rest, [](char32_t code) { return category_of(code) != "Lu"; });
  Context context{"", "", "", "", !rest.empty()};
  std::size_t start = 0;
  const auto cut = [&](std::size_t end) {
    if (!is_blank(text.substr(start, end - start))) sentences.push_back(trim(text.substr(start, end - start)));
    start = end;
  };
  for (rest = text; !rest.empty();) {
    const char32_t code = first_code(rest);
    // These are one word each: "3.5", "z.B" and "Ann's".
    std::string_view ahead = rest;
    take_character(ahead);
    const bool is_inner = is_one_of(context.word.empty() ? U"." : U".'’", code) && is_word_character(first_code(ahead));
    if (is_word_character(code) || is_letter(code) || is_inner) {
      if (context.word.empty() || context.word.end() != rest.begin()) context.word = rest.substr(0, 0);
      context.word = {context.word.begin(), take_character(rest).bytes.end()};
    } else if (!is_stop(code)) {
      take_character(rest);
      if (context.word.empty()) continue;
      context.earlier = std::exchange(context.word, {});
      const std::size_t end = offset_in(text, context.earlier) + context.earlier.size();
      if (lacks_stop(text.substr(start, end - start), context.earlier, text.substr(end, 64)))
        cut(std::min(text.find(' ', end), text.size()));
    } else {
      context.stop = take_while(rest, is_stop);
      const bool is_unspaced = is_unspaced_stop(last_code(context.stop));
      take_while(
          rest, is_unspaced ? is_closer : [](char32_t next) { return is_closer(next) || is_one_of(U"“‘«", next); });
      if (rest.starts_with(" »") || rest.starts_with("\u00a0»"))
        rest.remove_prefix(is_letter(first_code(rest.substr(rest.find("»") + 2))) ? 0 : rest.find("»") + 2);
      context.after = rest;
      if (is_unspaced ? !rest.starts_with("と") || text.substr(0, offset_in(text, rest)).ends_with(context.stop)
                      : ends_sentence(context))
        cut(offset_in(text, rest));
      context.earlier = std::exchange(context.word, {});
    }
  }
  cut(text.size());
  return sentences;
}

std::size_t bullet_size(std::string_view text) {
  std::string_view rest = text;
  take_while(rest, is_space);
  for (bool has_number = false;;) {
    std::string_view after = rest;
    const std::string_view symbols =
        take_while(after, [](char32_t code) { return is_one_of(U"-*+>#•◦▪‣·–—●○■□", code); });
    if (symbols.empty() && (rest.starts_with("[ ]") || rest.starts_with("[x]"))) {
      after.remove_prefix(3);
    } else if (symbols.empty()) {
      // "1.", "2.3.", "4)", "(5)", "a)" and "(iv)", but not the initial "A." or the day in "3. Mai".
      if (after.starts_with('(')) after.remove_prefix(1);
      std::string_view label = take_while(after, [](char32_t code) { return is_word_character(code) || code == '.'; });
      const bool is_number = label.find_first_not_of("0123456789.") == label.npos && is_digit(first_code(label)) &&
                             label.find('.') + 1 <= 4;
      const bool is_letters = label.size() == 1 || (!label.empty() && label.find_first_not_of("ivx") == label.npos);
      if (std::exchange(has_number, true)) break;
      if (after.starts_with(')') && (is_number || is_letters)) {
        after.remove_prefix(1);
      } else if (std::string_view next = after.substr(after.empty() ? 0 : 1);
                 !is_number || !label.ends_with('.') || is_in(after_ordinals, take_while(next, is_letter))) {
        break;
      }
    }
    if (take_while(after, is_space).empty() && !is_one_of(U"•◦▪‣●○■□", last_code(symbols))) break;
    rest = after;
  }
  return offset_in(text, rest);
}

}  // namespace heed::document
