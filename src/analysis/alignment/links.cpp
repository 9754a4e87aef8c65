#include "analysis/alignment/links.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <optional>

#include <heed/error.hpp>

#include "support/option_values.hpp"
#include "support/printable.hpp"
#include "support/words.hpp"

namespace heed::inspect {
namespace {

std::optional<int> index_in(std::string_view digits) {
  const std::optional<int> index = whole_number<int>(digits);
  return index >= 0 ? index : std::nullopt;
}

void tidy(Links& links) {
  std::ranges::sort(links);
  links.erase(std::unique(links.begin(), links.end()), links.end());
}

std::size_t count_shared(const Links& some, const Links& others) {
  return std::ranges::count_if(some, [&](const Link& link) { return std::ranges::binary_search(others, link); });
}

/// With nothing to find or nothing found, nothing is wrong.
double percent(std::size_t part, std::size_t whole) {
  return whole == 0 ? 100 : 100 * static_cast<double>(part) / static_cast<double>(whole);
}

}  // namespace

std::string pharaoh_line(const Links& links) {
  std::string line;
  for (const Link& link : links) line += fmt::format("{}{}-{}", line.empty() ? "" : " ", link.source, link.target);
  return line;
}

GoldLinks parse_gold(std::string_view line, const GoldForm& form, std::size_t source_words, std::size_t target_words) {
  GoldLinks gold;
  for (const std::string_view item : split_words(line)) {
    const std::size_t mark = item.find_first_of("-p?");
    const std::optional<int> left = index_in(item.substr(0, mark));
    const std::optional<int> right = mark == std::string_view::npos ? std::nullopt : index_in(item.substr(mark + 1));
    if (!left || !right) {
      throw Error(fmt::format("'{}' is not a link; write a sure one as 3-4 and a possible one as 3p4",
                              truncate_to_width(printable(item), 40)));
    }
    Link link{*left - form.first_index, *right - form.first_index};
    if (form.target_first) std::swap(link.source, link.target);
    if (static_cast<std::size_t>(link.source) >= source_words ||
        static_cast<std::size_t>(link.target) >= target_words) {
      throw Error(fmt::format(
          "the link {} lies outside a source of {} words and a target of {}; if the file counts from {} pass "
          "--gold-base {}, and if it names the {} word first pass --gold-order {}",
          item, source_words, target_words, 1 - form.first_index, 1 - form.first_index,
          form.target_first ? "source" : "target", form.target_first ? "source-target" : "target-source"));
    }
    gold.possible.push_back(link);
    if (item[mark] == '-') gold.sure.push_back(link);
  }
  tidy(gold.sure);
  tidy(gold.possible);
  return gold;
}

void AlignmentScore::add(const Links& found, const GoldLinks& gold) {
  found_ += found.size();
  sure_ += gold.sure.size();
  found_sure_ += count_shared(found, gold.sure);
  found_possible_ += count_shared(found, gold.possible);
}

double AlignmentScore::precision() const { return percent(found_possible_, found_); }
double AlignmentScore::recall() const { return percent(found_sure_, sure_); }
double AlignmentScore::error_rate() const { return 100 - percent(found_sure_ + found_possible_, found_ + sure_); }

}  // namespace heed::inspect
