#include <fmt/format.h>

#include "escape.hpp"
#include "page.hpp"

namespace heed::cli {
namespace {

std::string markdown_text(std::string_view text) { return with_backslashes(text, "\\`*<[|"); }

std::string markdown(const Heading& heading) { return fmt::format("## {}\n", markdown_text(heading.text)); }

std::string markdown(const Paragraph& paragraph) { return markdown_text(paragraph.text) + "\n"; }

std::string markdown(const Listing& listing) { return fmt::format("```sh\n{}\n```\n", fmt::join(listing.lines, "\n")); }

std::string markdown(const Definitions& definitions) {
  std::string out = fmt::format("| {} | |\n|---|---|\n", markdown_text(definitions.title));
  for (const auto& [term, placeholder, meaning] : definitions.rows) {
    const std::string typed = placeholder.empty() ? term : fmt::format("{} {}", term, placeholder);
    out += fmt::format("| `{}` | {} |\n", with_backslashes(typed, "|"), markdown_text(meaning));
  }
  return out;
}

}  // namespace

std::string as_markdown(const Page& page) {
  std::string out =
      "# The command line\n\n"
      "This page says what `heed --help` and `man heed` say. It is generated from the option definitions by\n"
      "`ninja -C build update-cli-docs`, and a test checks it.\n";
  for (const auto& block : page) out += "\n" + std::visit([](const auto& content) { return markdown(content); }, block);
  return out;
}

}  // namespace heed::cli
