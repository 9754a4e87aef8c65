#include "train/history.hpp"

#include <fmt/core.h>

#include <cerrno>
#include <cmath>
#include <fstream>
#include <nlohmann/json.hpp>
#include <system_error>

#include <heed/error.hpp>

#include "support/files.hpp"
#include "support/json.hpp"

namespace heed {
namespace {

constexpr std::string_view validation_prefix = "valid_";

std::string to_text(const LogLine& line) {
  Json json{{"step", line.step},
            {"epoch", std::round(line.epoch * 1e4) / 1e4},
            {"loss", with_digits(line.loss, 7)},
            {"learning_rate", with_digits(line.learning_rate, 6)},
            {"gradient_norm", with_digits(line.gradient_norm, 5)},
            {"seconds", std::round(line.seconds * 1e6) / 1e6},
            {"target_tokens", line.target_tokens}};
  if (line.validation) {
    json["valid_loss"] = with_digits(line.validation->loss, 7);
    for (const auto& [key, value] : line.validation->metrics)
      json[std::string(validation_prefix) + key] = std::round(value * 1e4) / 1e4;
  }
  return spaced_json(json) + '\n';
}

/// Empty for a line that was cut off or edited.
std::optional<LogLine> from_text(const std::string& text) try {
  constexpr std::size_t longest_line = 4096;
  if (text.size() > longest_line) return std::nullopt;
  const JsonObject json = JsonObject::parse(text);
  const auto number = [&](const std::string& key) { return json.get<double>(key); };
  LogLine line{json.get<std::int64_t>("step"),
               number("epoch"),
               number("loss"),
               number("learning_rate"),
               number("gradient_norm"),
               number("seconds"),
               json.get<std::int64_t>("target_tokens")};
  if (!json.has("valid_loss")) return line;
  line.validation = {line.step, number("valid_loss")};
  for (const std::string& key : json.keys()) {
    if (key.starts_with(validation_prefix) && key != "valid_loss")
      line.validation->metrics[key.substr(validation_prefix.size())] = number(key);
  }
  return line;
} catch (const Error&) {
  return std::nullopt;
}

}  // namespace

std::vector<LogLine> read_history(const std::filesystem::path& file) {
  std::vector<LogLine> lines;
  if (std::error_code absent; !std::filesystem::is_regular_file(file, absent)) return lines;
  std::ifstream log(file);
  for (std::string text; std::getline(log, text);) {
    if (const auto line = from_text(text)) lines.push_back(*line);
  }
  return lines;
}

History::History(std::filesystem::path file, std::size_t kept) : file_(std::move(file)) {
  std::ifstream earlier(file_);
  std::string all;
  for (std::string text; kept > 0 && std::getline(earlier, text); --kept) {
    if (const auto line = from_text(text)) {
      lines_.push_back(*line);
      all += text + '\n';
    }
  }
  write_file(file_, all);
}

void History::append(const LogLine& line) {
  std::ofstream out(file_, std::ios::app);
  if (!(out << to_text(line) << std::flush)) {
    throw Error(fmt::format("cannot write {}: {}", file_.string(), std::generic_category().message(errno)));
  }
  lines_.push_back(line);
}

}  // namespace heed
