#include "inspect/render/arrays.hpp"

#include <fmt/core.h>

#include <nlohmann/json.hpp>

#include "support/json.hpp"

namespace heed::inspect {
namespace {

Json token_list(const AttentionMaps& maps, bool target, const ViewOptions& options) {
  Json list = Json::array();
  for (const AttendedToken& token : listed(maps, target, options)) list.push_back(token.text);
  return list;
}

Json texts_json(const AttentionMaps& maps, const ViewOptions& options) {
  if (!has_one_stack(maps)) {
    return {{"source_text", maps.source_text},
            {"target_text", maps.target_text},
            {"source", token_list(maps, false, options)},
            {"target", token_list(maps, true, options)}};
  }
  Json json{{"text", maps.source_text}, {"tokens", token_list(maps, false, options)}, {"ids", Json::array()}};
  for (const AttendedToken& token : options.words ? maps.source : listed(maps, false, options))
    json["ids"].push_back(token.id);
  return json;
}

}  // namespace

std::string attention_json(const AttentionMaps& maps, std::span<const AttentionKind> kinds,
                           const ViewOptions& options) {
  std::string line = printable_json(texts_json(maps, options));
  for (const AttentionKind kind : kinds) {
    const auto heads = make_view(maps, kind, options).heads;
    add_json_array(line, name_of(kind), heads.to_vector(), heads.shape());
  }
  line += '\n';
  return line;
}

void AttentionTensors::add(const AttentionMaps& maps, std::span<const AttentionKind> kinds,
                           const ViewOptions& options) {
  const auto named = [&](std::string_view what) { return fmt::format("{}.{}", sentences_, what); };
  metadata_["weights"] = std::array{"raw", "norm", "rollout"}[static_cast<int>(options.weighting)];
  const Json texts = texts_json(maps, options);
  for (const auto& [key, value] : texts.items())
    metadata_[named(key)] = value.is_string() ? value.get<std::string>() : printable_json(value);
  for (const AttentionKind kind : kinds) {
    const auto heads = make_view(maps, kind, options).heads;
    const std::array shape = heads.shape();
    bytes_ += heads.size() * sizeof(float);
    tensors_[named(name_of(kind))] = owned_tensor({shape.begin(), shape.end()}, heads.to_vector());
  }
  ++sentences_;
}

}  // namespace heed::inspect
