#include "tokenize/pipeline/pattern.hpp"

#define PCRE2_CODE_UNIT_WIDTH 8
#include <fmt/core.h>
#include <pcre2.h>

#include <array>
#include <new>

#include "support/printable.hpp"

namespace heed::pipeline {
namespace {

std::string pcre2_message(int code) {
  std::array<PCRE2_UCHAR, 256> buffer{};
  pcre2_get_error_message(code, buffer.data(), buffer.size());
  return reinterpret_cast<const char*>(buffer.data());
}

/// PCRE2's own `\s` includes U+180E, and its `\w` lacks the marks.
std::string in_pcre2_syntax(std::string_view source) {
  const auto refuse = [&](std::string_view what) {
    throw Error(fmt::format("the pattern '{:.80}' uses '{}', which heed does not support", printable(source), what));
  };
  std::string result = "(*LF)(*LIMIT_HEAP=262144)";
  bool in_class = false;
  for (std::string_view rest = source; !rest.empty();) {
    const std::string_view next = rest.substr(0, rest.front() == '\\' ? 2 : 1);
    for (const std::string_view other : {"\\h", "\\H", "\\v", "\\K", "\\Q", "\\G", "(*", "(?m", "}+"})
      if (rest.starts_with(other) && (!in_class || other.front() == '\\') &&
          (other != "}+" || std::isdigit(result.back())))
        refuse(other);
    if (in_class && (next == "[" || rest.starts_with("&&"))) refuse(next == "[" ? "[ inside a class" : "&&");
    const std::string_view members = next == "\\s" || next == "\\S"   ? R"(\p{Z}\t-\r\x{85})"
                                     : next == "\\w" || next == "\\W" ? R"(\p{L}\p{M}\p{Nd}\p{Nl}\p{Pc})"
                                                                      : "";
    const bool negated = next == "\\S" || next == "\\W";
    if (members.empty() || (in_class && negated))
      result += next;
    else
      result += in_class ? std::string(members) : fmt::format("[{}{}]", negated ? "^" : "", members);
    in_class = next == "[" || (in_class && next != "]");
    rest.remove_prefix(next.size());
  }
  return result;
}

}  // namespace

Pattern Pattern::regex(std::string_view source) {
  return {in_pcre2_syntax(source), PCRE2_UCP | PCRE2_MULTILINE | PCRE2_NEVER_BACKSLASH_C};
}

Pattern Pattern::literal(std::string_view text) { return {text, PCRE2_LITERAL}; }

Pattern::Pattern(std::string_view source, unsigned options) {
  int fault = 0;
  PCRE2_SIZE where = 0;
  pcre2_code* code = pcre2_compile(reinterpret_cast<PCRE2_SPTR>(source.data()), source.size(), options | PCRE2_UTF,
                                   &fault, &where, nullptr);
  if (code == nullptr) throw Error("a pattern is not valid: " + pcre2_message(fault));
  code_.reset(code, pcre2_code_free);
  pcre2_jit_compile(code, PCRE2_JIT_COMPLETE);  // where that fails, the interpreter runs
}

void Pattern::partition(std::string_view text, const std::function<void(Range, bool)>& visit) const {
  const std::unique_ptr<pcre2_match_data, void (*)(pcre2_match_data*)> match(pcre2_match_data_create(1, nullptr),
                                                                             pcre2_match_data_free);
  if (!match) throw std::bad_alloc();
  const PCRE2_SIZE* found = pcre2_get_ovector_pointer(match.get());
  std::size_t done = 0;
  const auto search = [&](unsigned options) {
    return pcre2_match(static_cast<const pcre2_code*>(code_.get()), reinterpret_cast<PCRE2_SPTR>(text.data()),
                       text.size(), done, options | PCRE2_NO_UTF_CHECK, match.get(), nullptr);
  };
  for (unsigned options = 0; done < text.size(); options = PCRE2_NOTEMPTY_ATSTART) {
    int status = search(options);
    if (status == PCRE2_ERROR_JIT_STACKLIMIT) status = search(options | PCRE2_NO_JIT);
    if (status == PCRE2_ERROR_NOMATCH) return visit({done, text.size()}, false);
    if (status < 0) throw Error("the tokenizer's pattern fails on this text: " + pcre2_message(status));
    if (found[0] > done) visit({done, found[0]}, false);
    visit({found[0], found[1]}, true);
    done = found[1];
  }
}

}  // namespace heed::pipeline
