#include "synthetic_maps.hpp"

#include <sstream>

#include "analysis/view.hpp"

namespace heed::test {
namespace {

std::vector<AttendedToken> tokens_of(const std::string& marked, std::string& plain) {
  std::vector<AttendedToken> tokens;
  std::istringstream words(marked);
  int count = 0;
  for (std::string word; std::getline(words, word, ' ');) {
    const bool in_prefix = word.starts_with('^');
    std::istringstream pieces("▁" + word.substr(in_prefix ? 1 : 0));
    for (std::string piece; std::getline(pieces, piece, '|');) tokens.push_back({piece, in_prefix ? -1 : count});
    if (in_prefix) continue;
    std::erase(word, '|');
    plain += (count++ > 0 ? " " : "") + word;
  }
  tokens.push_back({"</s>", -1});
  return tokens;
}

LayerAttention layer_of(HeadId id, std::size_t heads, std::size_t queries, std::size_t keys, const Affinity& affinity) {
  LayerAttention layer{
      heads, queries, keys, {}, std::vector<float>(heads * keys, 1), std::vector<float>(queries * keys)};
  for (id.head = 0; id.head < static_cast<int>(heads); ++id.head) {
    std::vector<float> scores(queries * keys);
    for (std::size_t i = 0; i < scores.size(); ++i) {
      if (id.kind != AttentionKind::decoder || i % keys <= i / keys) scores[i] = affinity(id, i / keys, i % keys);
    }
    const std::vector<float> weights =
        inspect::normalized(inspect::HeatMap::from(scores, axes::Query(queries), axes::Key(keys))).to_vector();
    layer.weights.insert(layer.weights.end(), weights.begin(), weights.end());
    for (std::size_t i = 0; i < weights.size(); ++i) layer.contributions[i] += weights[i];
  }
  return layer;
}

}  // namespace

float diagonal_affinity(const HeadId& head, std::size_t query, std::size_t key) {
  return key == query + head.head ? 20.0F * static_cast<float>(head.layer + 1) : 1.0F;
}

AttentionMaps synthetic_maps(const std::string& source, const std::string& target, int layers, int heads,
                             const Affinity& affinity) {
  AttentionMaps maps;
  maps.source = tokens_of(source, maps.source_text);
  maps.target = tokens_of(target, maps.target_text);
  const std::size_t sources = maps.source.size();
  const std::size_t targets = maps.target.size();
  for (int layer = 0; layer < layers; ++layer) {
    maps.encoder.push_back(layer_of({AttentionKind::encoder, layer}, heads, sources, sources, affinity));
    maps.decoder.push_back(layer_of({AttentionKind::decoder, layer}, heads, targets, targets, affinity));
    maps.cross.push_back(layer_of({AttentionKind::cross, layer}, heads, targets, sources, affinity));
  }
  return maps;
}

std::string numbered_words(const std::string& stem, int count) {
  std::string words;
  for (int i = 0; i < count; ++i) words += (i > 0 ? " " : "") + stem + std::to_string(i);
  return words;
}

}  // namespace heed::test
