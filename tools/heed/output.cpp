#include "output.hpp"

#include <unistd.h>

#include <cerrno>
#include <cstdio>
#include <system_error>

#include <fmt/core.h>

#include <heed/error.hpp>

#include "support/json.hpp"
#include "support/printable.hpp"

namespace heed::cli {
namespace {

[[noreturn]] void fail_to_write() {
  if (errno == EPIPE) throw ReaderGone();
  throw Error("cannot write the output: " + std::generic_category().message(errno));
}

}  // namespace

void print(std::string_view text) {
  if (!text.empty() && std::fwrite(text.data(), 1, text.size(), stdout) != text.size()) fail_to_write();
}

void flush_output() {
  if (std::fflush(stdout) != 0) fail_to_write();
  if (std::ferror(stdout) != 0) throw Error("cannot write the output");
}

bool stdout_is_terminal() { return isatty(STDOUT_FILENO) != 0; }

std::string warning_line(std::string_view message) { return "heed: warning: " + printable(message); }

void warn(std::string_view message) { std::fputs((warning_line(message) + "\n").c_str(), stderr); }

void WarningLog::add(const std::string& location, const std::string& warning, bool always) {
  std::string kind;
  for (const char letter : warning.substr(0, warning.find(':'))) {
    const bool is_digit = letter >= '0' && letter <= '9';
    if (!is_digit || !kind.ends_with('N')) kind += is_digit ? 'N' : letter;
  }
  if (always || ++counts_[kind] <= shown_) warn(location + ": " + warning);
}

void WarningLog::sum_up(std::string_view lister) const {
  for (const auto& [kind, count] : counts_) {
    if (count > shown_) warn(fmt::format("{} lines in all ({} lists them): {}", count, lister, kind));
  }
}

std::string FailedTexts::add(std::size_t line, const std::string& location, std::string_view cause) {
  ++count_;
  flush_output();
  std::fputs(fmt::format("heed: {}\n", printable(fmt::format("{}: {}", location, cause))).c_str(), stderr);
  return fmt::format("{{\"line\":{},\"error\":{}}}\n", line, json_string(printable(cause)));
}

void FailedTexts::finish() const {
  flush_output();
  if (count_ > 0) throw AlreadyReported();
}

}  // namespace heed::cli
