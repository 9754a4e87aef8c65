// How sacreBLEU cuts a line into words, to the last quirk.
#pragma once

#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace heed {

/// sacreBLEU's `13a`, `none`, `char`, `zh` and `intl`.
enum class BleuTokenizer { v13a, none, character, chinese, international };

/// Throws UsageError for another name.
BleuTokenizer parse_bleu_tokenizer(std::string_view name);
std::string_view bleu_tokenizer_name(BleuTokenizer tokenizer);

/// `zh` for lines that are mostly Chinese, `char` for Japanese, and otherwise `13a`.
BleuTokenizer bleu_tokenizer_for(std::span<const std::string> lines);

std::vector<std::u32string> bleu_words(std::string_view line, BleuTokenizer tokenizer);
/// The words of chrF++, each parted from one ASCII punctuation mark at its end or else its start.
std::vector<std::u32string> chrf_words(std::string_view line);
/// Without whitespace.
std::u32string chrf_characters(std::string_view line);

/// As Python's `str.lower`.
std::string lowercased(std::string_view line);

}  // namespace heed
