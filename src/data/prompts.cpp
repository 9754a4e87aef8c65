#include "data/prompts.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>

#include "support/words.hpp"

namespace heed {
namespace {

std::vector<std::string> tabbed_cells(std::string_view line) {
  std::vector<std::string> cells;
  for (std::size_t end = 0; end != std::string_view::npos; line.remove_prefix(end + 1))
    cells.emplace_back(line.substr(0, end = line.find('\t')));
  return cells;
}

}  // namespace

std::vector<PromptRow> read_prompts(const std::string& file, const std::string& second, const ReadOptions& options) {
  const std::vector<std::string> lines = read_lines(file, options);
  std::vector<std::string> names = tabbed_cells(lines.empty() ? "" : lines.front());
  for (std::string& name : names) name = case_folded(trim(name));
  const std::array<std::string, 5> known{"text", "answer", "versus", "against", second};
  const auto has = [&](const std::string& name) { return std::ranges::count(names, name) == 1; };
  if (!has("text") || !has("answer") || std::ranges::count_if(known, has) != std::ssize(names)) {
    throw Error(
        fmt::format("{}:1: this line must name the columns, with tabs between them: text, answer, and perhaps versus, "
                    "against or {}",
                    file, second));
  }
  std::vector<PromptRow> rows;
  for (std::size_t i = 1; i < lines.size(); ++i) {
    if (is_blank(lines[i])) continue;
    const std::string place = fmt::format("{}:{}", file, i + 1);
    const std::vector<std::string> cells = tabbed_cells(lines[i]);
    if (cells.size() != names.size())
      throw Error(fmt::format("{}: there are {} cells, and the first line has {}", place, cells.size(), names.size()));
    const auto cell = [&](const std::string& name) {
      return has(name) ? std::optional(cells[std::ranges::find(names, name) - names.begin()]) : std::nullopt;
    };
    rows.push_back(
        {place, cell("text").value_or(""), cell(second), cell("answer").value_or(""), cell("versus"), cell("against")});
  }
  return rows;
}

}  // namespace heed
