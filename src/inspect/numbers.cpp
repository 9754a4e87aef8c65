#include "inspect/numbers.hpp"

#include <fmt/core.h>

#include <memory>

#include "inspect/json_text.hpp"

namespace heed {
namespace {

std::string token_list(const Labels& tokens, std::string_view sentence, const Reading& reading) {
  return json_array(group(tokens, sentence, reading.words, reading.hide_special).labels,
                    [](const Label& label) { return json_string(label.text); });
}

std::string matrix_json(const Matrix& map) {
  std::vector<std::span<const float>> rows(map.rows);
  for (std::size_t row = 0; row < map.rows; ++row) rows[row] = map.row(row);
  return json_array(rows, [](std::span<const float> row) {
    return json_array(row, [](float value) { return fmt::format("{}", value); });
  });
}

}  // namespace

std::string attention_json(const AttentionMaps& maps, std::span<const AttentionKind> kinds, const Reading& reading) {
  std::string line =
      fmt::format(R"({{"source_text":{},"target_text":{},"source":{},"target":{})", json_string(maps.source_text),
                  json_string(maps.target_text), token_list(maps.source, maps.source_text, reading),
                  token_list(maps.target, maps.target_text, reading));
  for (const AttentionKind kind : kinds) {
    line += fmt::format(R"(,"{}":)", name_of(kind));
    line += json_array(read_stack(maps, kind, reading).layers,
                       [](const StackLayer& layer) { return json_array(layer.heads, matrix_json); });
  }
  return line + "}\n";
}

void AttentionTensors::add(const AttentionMaps& maps, std::span<const AttentionKind> kinds, const Reading& reading) {
  const auto named = [&](std::string_view what) { return fmt::format("{}.{}", sentences_, what); };
  metadata_["weights"] = name_of(reading.weighting);
  metadata_[named("source_text")] = maps.source_text;
  metadata_[named("target_text")] = maps.target_text;
  metadata_[named("source")] = token_list(maps.source, maps.source_text, reading);
  metadata_[named("target")] = token_list(maps.target, maps.target_text, reading);
  for (const AttentionKind kind : kinds) {
    const Stack stack = read_stack(maps, kind, reading);
    std::vector<float> values;
    for (const StackLayer& layer : stack.layers) {
      for (const Matrix& head : layer.heads) values.insert(values.end(), head.values.begin(), head.values.end());
    }
    bytes_ += values.size() * sizeof(float);
    tensors_[named(name_of(kind))] = owned_tensor({std::ssize(stack.layers), std::ssize(stack.layers.front().heads),
                                                   std::ssize(stack.queries), std::ssize(stack.keys)},
                                                  std::move(values));
  }
  ++sentences_;
}

}  // namespace heed
