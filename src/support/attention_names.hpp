// Kinds of attention, heads and probe points, as flags, messages and JSON spell them.
#pragma once

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <string>
#include <string_view>

#include <heed/intervention.hpp>

namespace heed {

inline constexpr std::array attention_kinds{AttentionKind::encoder, AttentionKind::decoder, AttentionKind::cross};

constexpr std::string_view name_of(AttentionKind kind) {
  return kind == AttentionKind::encoder ? "encoder" : kind == AttentionKind::decoder ? "decoder" : "cross";
}

/// As `--ablate` takes it: "cross:2:1".
inline std::string name_of(const HeadId& head) {
  return fmt::format("{}:{}:{}", name_of(head.kind), head.layer, head.head);
}

/// In the order of `ProbePoint`.
inline constexpr std::array<std::string_view, 13> point_names{"embeddings",
                                                              "residual_pre",
                                                              "attention_input",
                                                              "queries",
                                                              "keys",
                                                              "values",
                                                              "heads",
                                                              "attention_output",
                                                              "residual_mid",
                                                              "feed_forward_input",
                                                              "feed_forward_hidden",
                                                              "feed_forward_output",
                                                              "residual_post"};

constexpr std::string_view name_of(ProbePoint point) { return point_names[static_cast<std::size_t>(point)]; }

/// As `--ablate` takes it: "decoder:residual_post:6".
inline std::string name_of(const ProbeSite& site) {
  return fmt::format("{}:{}:{}", name_of(site.kind), name_of(site.point), site.layer);
}

inline std::optional<AttentionKind> kind_named(std::string_view name) {
  const auto found = std::ranges::find_if(attention_kinds, [&](AttentionKind kind) { return name_of(kind) == name; });
  return found != attention_kinds.end() ? std::optional(*found) : std::nullopt;
}

/// A dash may stand for an underscore.
inline std::optional<ProbePoint> point_named(std::string name) {
  std::ranges::replace(name, '-', '_');
  const auto number = std::ranges::find(point_names, name) - point_names.begin();
  return number < std::ssize(point_names) ? std::optional(static_cast<ProbePoint>(number)) : std::nullopt;
}

}  // namespace heed
