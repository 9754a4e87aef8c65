#include "render/arrays.hpp"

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
  Json json{{"text", maps.source_text}, {"tokens", token_list(maps, false, options)}};
  if (!options.words) json["ids"] = Json::array();
  for (const AttendedToken& token : options.words ? AttendedTokens() : listed(maps, false, options))
    json["ids"].push_back(token.id);
  if (options.weighting == Weighting::gradient) json["outputs"] = token_list(maps, true, options);
  return json;
}

void for_each_array(const AttentionMaps& maps, std::span<const AttentionKind> kinds, const ViewOptions& options,
                    const auto& take) {
  if (options.weighting == Weighting::gradient) return take("gradient", signed_gradients(maps, options));
  for (const AttentionKind kind : kinds) take(name_of(kind), make_view(maps, kind, options).heads);
}

}  // namespace

std::string attention_json(const AttentionMaps& maps, std::span<const AttentionKind> kinds, const ViewOptions& options,
                           const std::optional<HeadRanking>& ranking) {
  Json json = texts_json(maps, options);
  for (const auto& [id, weight] : ranking ? std::span(ranking->heads) : std::span<const HeadRanking::Entry>())
    json["heads"].push_back(
        {{"kind", name_of(id.kind)}, {"layer", id.layer}, {"head", id.head}, {"weight", as_decimal(weight)}});
  std::string line = printable_json(json);
  for_each_array(maps, kinds, options, [&](std::string_view name, const auto& values) {
    add_json_array(line, name, values.to_vector(), values.shape());
  });
  line += '\n';
  return line;
}

void AttentionTensors::add(const AttentionMaps& maps, std::span<const AttentionKind> kinds,
                           const ViewOptions& options) {
  const auto named = [&](std::string_view what) { return fmt::format("{}.{}", sentences_, what); };
  metadata_["weights"] = weighting_names[static_cast<int>(options.weighting)];
  const Json texts = texts_json(maps, options);
  for (const auto& [key, value] : texts.items())
    metadata_[named(key)] = value.is_string() ? value.get<std::string>() : printable_json(value);
  for_each_array(maps, kinds, options, [&](std::string_view name, const auto& values) {
    const std::array shape = values.shape();
    bytes_ += values.size() * sizeof(float);
    tensors_[named(name)] = owned_tensor({shape.begin(), shape.end()}, values.to_vector());
  });
  ++sentences_;
}

}  // namespace heed::inspect
