#include "train/history.hpp"

#include <fmt/core.h>

#include <cerrno>
#include <fstream>
#include <nlohmann/json.hpp>
#include <system_error>

#include <heed/error.hpp>

#include "support/files.hpp"

namespace heed {
namespace {

std::string to_text(const LogLine& line) {
  std::string text = fmt::format(
      R"({{"step": {}, "epoch": {:.4f}, "loss": {:.7g}, "learning_rate": {:.6g}, "gradient_norm": {:.5g}, )"
      R"("seconds": {:.6f}, "target_tokens": {})",
      line.step, line.epoch, line.loss, line.learning_rate, line.gradient_norm, line.seconds, line.target_tokens);
  if (const auto& scores = line.validation) {
    text += fmt::format(R"(, "valid_loss": {:.7g}, "valid_bleu": {:.4f}, "valid_exact_match": {:.4f})", scores->loss,
                        scores->bleu, scores->exact_match);
  }
  return text + "}\n";
}

/// Empty for a line that was cut off or edited.
std::optional<LogLine> from_text(const std::string& text) try {
  constexpr std::size_t longest_line = 4096;
  if (text.size() > longest_line) return std::nullopt;
  const auto json = nlohmann::json::parse(text);
  LogLine line{json.at("step"),          json.at("epoch"),   json.at("loss"),         json.at("learning_rate"),
               json.at("gradient_norm"), json.at("seconds"), json.at("target_tokens")};
  if (json.contains("valid_loss")) {
    line.validation = {line.step, json.at("valid_loss"), json.at("valid_bleu"), json.at("valid_exact_match")};
  }
  return line;
} catch (const nlohmann::json::exception&) {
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
