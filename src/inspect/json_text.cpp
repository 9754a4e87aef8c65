#include "inspect/json_text.hpp"

#include <nlohmann/json.hpp>

#include "support/printable.hpp"

namespace heed {

std::string json_string(std::string_view text) {
  const bool ascii_only = printable(text) != text;
  return nlohmann::json(text).dump(-1, ' ', ascii_only, nlohmann::json::error_handler_t::replace);
}

}  // namespace heed
