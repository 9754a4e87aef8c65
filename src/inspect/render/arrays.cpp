#include "inspect/render/arrays.hpp"

#include <fmt/core.h>

#include <nlohmann/json.hpp>

#include "support/json.hpp"

namespace heed::inspect {
namespace {

Json token_list(const AttendedTokens& tokens, std::string_view sentence, const ViewOptions& options) {
  Json list = Json::array();
  for (const AttendedToken& token : grouped(tokens, sentence, options)) list.push_back(token.text);
  return list;
}

}  // namespace

std::string attention_json(const AttentionMaps& maps, std::span<const AttentionKind> kinds,
                           const ViewOptions& options) {
  std::string line = printable_json({{"source_text", maps.source_text},
                                     {"target_text", maps.target_text},
                                     {"source", token_list(maps.source, maps.source_text, options)},
                                     {"target", token_list(maps.target, maps.target_text, options)}});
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
  metadata_[named("source_text")] = maps.source_text;
  metadata_[named("target_text")] = maps.target_text;
  metadata_[named("source")] = printable_json(token_list(maps.source, maps.source_text, options));
  metadata_[named("target")] = printable_json(token_list(maps.target, maps.target_text, options));
  for (const AttentionKind kind : kinds) {
    const auto heads = make_view(maps, kind, options).heads;
    const std::array shape = heads.shape();
    bytes_ += heads.size() * sizeof(float);
    tensors_[named(name_of(kind))] = owned_tensor({shape.begin(), shape.end()}, heads.to_vector());
  }
  ++sentences_;
}

}  // namespace heed::inspect
