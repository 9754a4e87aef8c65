// Attention maps made without a model.
#pragma once

#include <cstddef>
#include <functional>
#include <string>

#include <heed/attention_maps.hpp>

namespace heed::test {

/// How much a head's query likes a key. Rows are scaled to sum to 1, and the decoder's are made causal.
using Affinity = std::function<float(const HeadId& head, std::size_t query, std::size_t key)>;

/// Head `h` mostly looks at the key `h` places after the query, and more sharply in higher layers.
float diagonal_affinity(const HeadId& head, std::size_t query, std::size_t key);

/// Spaces part the words of the texts, and `|` the tokens of a word; source words that start with `^` are a prefix.
/// Every value has the norm 1, and the heads' contributions add up.
AttentionMaps synthetic_maps(const std::string& source, const std::string& target, int layers, int heads,
                             const Affinity& affinity = diagonal_affinity);

/// "w0 w1 w2" for "w" and 3.
std::string numbered_words(const std::string& stem, int count);

}  // namespace heed::test
