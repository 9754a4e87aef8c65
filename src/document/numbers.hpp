// Comparing the numbers of a translation with those of its source. Separators and scripts may differ.
#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace heed::document {

/// The source's numbers whose value is not in the translation.
std::vector<std::string_view> lost_numbers(std::string_view source, std::string_view translation);

/// Whether `mend_numbers` may change a translation of this text.
bool has_long_number(std::string_view source);

/// Restores each number of four or more digits whose separators or order the model has miscopied, as 48,213.07 into
/// 48.213.07. Other digits are left, since a right translation may convert a unit, a year or a time of day.
std::string mend_numbers(std::string_view source, std::string translation);

}  // namespace heed::document
