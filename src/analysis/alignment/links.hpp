// Word alignments in Pharaoh form, and their error rate.
#pragma once

#include <compare>
#include <cstddef>
#include <string>
#include <string_view>
#include <vector>

namespace heed::inspect {

/// A source word and a target word, counted from 0.
struct Link {
  int source = 0;
  int target = 0;

  auto operator<=>(const Link&) const = default;
};

/// Sorted, with none twice.
using Links = std::vector<Link>;

/// "0-0 1-2 2-1"
std::string pharaoh_line(const Links& links);

struct GoldLinks {
  Links sure;
  Links possible;  ///< includes the sure ones
};

/// How a file of gold links is written.
struct GoldForm {
  int first_index = 0;
  bool target_first = false;
};

/// Reads `3-4` as a sure link and `3p4` or `3?4` as a possible one. Throws Error, which does not name the file, for
/// anything else and for a link to a word that the sentences do not have.
GoldLinks parse_gold(std::string_view line, const GoldForm& form, std::size_t source_words, std::size_t target_words);

/// The alignment error rate of Och and Ney (2003), summed over a corpus. The scores run from 0 to 100.
class AlignmentScore {
 public:
  void add(const Links& found, const GoldLinks& gold);

  double precision() const;
  double recall() const;
  double error_rate() const;

 private:
  std::size_t found_ = 0;
  std::size_t sure_ = 0;
  std::size_t found_sure_ = 0;
  std::size_t found_possible_ = 0;
};

}  // namespace heed::inspect
