// The manual as plain text in blocks, and its two forms: the man page and docs/cli.md.
#pragma once

#include <span>
#include <string>
#include <variant>
#include <vector>

#include "options/command.hpp"

namespace heed::cli {

struct Heading {
  std::string text;
};

struct Paragraph {
  std::string text;
};

/// Lines of shell.
struct Listing {
  std::string title;  ///< empty where the heading says it
  std::vector<std::string> lines;
};

struct Definition {
  std::string term;         ///< typed as it stands: "--beam"
  std::string placeholder;  ///< what follows it, if anything: "N"
  std::string meaning;
};

struct Definitions {
  std::string title;  ///< empty where the heading says it
  std::vector<Definition> rows;
};

using Page = std::vector<std::variant<Heading, Paragraph, Listing, Definitions>>;

Page manual_page(std::span<const Command> commands);

std::string as_man_page(const Page& page);
std::string as_markdown(const Page& page);

}  // namespace heed::cli
