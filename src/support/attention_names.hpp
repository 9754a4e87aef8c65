// Kinds of attention and heads, as flags, messages and JSON spell them.
#pragma once

#include <fmt/core.h>

#include <array>
#include <string>
#include <string_view>

#include <heed/attention_maps.hpp>

namespace heed {

inline constexpr std::array attention_kinds{AttentionKind::encoder, AttentionKind::decoder, AttentionKind::cross};

constexpr std::string_view name_of(AttentionKind kind) {
  return kind == AttentionKind::encoder ? "encoder" : kind == AttentionKind::decoder ? "decoder" : "cross";
}

/// As `--ablate` takes it: "cross:2:1".
inline std::string name_of(const HeadId& head) {
  return fmt::format("{}:{}:{}", name_of(head.kind), head.layer, head.head);
}

}  // namespace heed
