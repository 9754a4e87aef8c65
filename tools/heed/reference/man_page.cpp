#include <fmt/core.h>

#include <array>
#include <cctype>

#include "options/help.hpp"
#include "page.hpp"

namespace heed::cli {
namespace {

/// Text that roff takes for no request, and prints in the ASCII characters that a shell needs.
std::string roff_text(std::string_view text) {
  std::string out = text.starts_with('.') ? "\\&" : "";
  constexpr std::string_view special = "\\-'\"`^~";
  constexpr std::array spelled{"\\e", "\\-", "\\(aq", "\\(dq", "\\(ga", "\\(ha", "\\(ti"};
  for (const char c : text) {
    const std::size_t found = special.find(c);
    out += found == std::string_view::npos ? std::string(1, c) : spelled.at(found);
  }
  return out;
}

std::string subheading(const std::string& title) {
  return title.empty() ? "" : fmt::format(".SS {}\n", roff_text(title));
}

std::string roff(Heading heading) {
  for (char& c : heading.text) c = static_cast<char>(std::toupper(static_cast<unsigned char>(c)));
  return fmt::format(".SH {}\n", roff_text(heading.text));
}

std::string roff(const Paragraph& paragraph) { return fmt::format(".PP\n{}\n", roff_text(paragraph.text)); }

/// A line that is too long for the screen goes on with an indent.
std::string roff(const Listing& listing) {
  std::string out = subheading(listing.title) + ".PP\n.PD 0\n";
  for (const std::string& line : listing.lines) {
    out += fmt::format(".HP 4\n\\f{}{}\\fR\n", line.starts_with('#') ? 'R' : 'B', roff_text(line));
  }
  return out + ".PD\n";
}

std::string roff(const Definitions& definitions) {
  std::string out = subheading(definitions.title);
  for (const auto& [term, placeholder, meaning] : definitions.rows) {
    out += fmt::format(".TP\n\\fB{}\\fR{}\n{}\n", roff_text(term),
                       placeholder.empty() ? "" : " \\fI" + roff_text(placeholder) + "\\fR", roff_text(meaning));
  }
  return out;
}

}  // namespace

std::string as_man_page(const Page& page) {
  std::string out = fmt::format(".TH HEED 1 \"\" \"heed {}\" \"User Commands\"\n.nh\n.ad l\n.SH NAME\nheed \\- {}\n",
                                HEED_RELEASE, roff_text(purpose));
  for (const auto& block : page) out += std::visit([](const auto& content) { return roff(content); }, block);
  return out;
}

}  // namespace heed::cli
