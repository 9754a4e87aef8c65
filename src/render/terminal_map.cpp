// One heat map with its labels, as text.
#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "render/captions.hpp"
#include "render/terminal.hpp"
#include "support/printable.hpp"

namespace heed::inspect {
namespace {

/// A run of columns that fits on the screen.
struct ColumnRange {
  Index first = 0;
  Index count = 0;
};

/// A column's label starts above its cell and may reach over the cells to its right, or past the last of them.
std::vector<ColumnRange> blocks_of(std::span<const std::string> keys, int cell, int room, std::size_t most_columns) {
  std::vector<ColumnRange> blocks(1);
  for (Index key = 0; key < std::ssize(keys); ++key) {
    const std::size_t count = blocks.back().count;
    const int reach = static_cast<int>(count) * cell + std::max(cell, display_width(keys[key]));
    if (count > 0 && (reach > room || count == most_columns)) blocks.push_back({key, 0});
    ++blocks.back().count;
  }
  return blocks;
}

/// As few blocks as will do, and of like sizes.
std::vector<ColumnRange> even_blocks_of(std::span<const std::string> keys, int cell, int room) {
  const std::size_t fewest = blocks_of(keys, cell, room, keys.size()).size();
  for (std::size_t most_columns = (keys.size() + fewest - 1) / fewest;; ++most_columns) {
    std::vector<ColumnRange> blocks = blocks_of(keys, cell, room, most_columns);
    if (blocks.size() == fewest) return blocks;
  }
}

/// Labels stay upright and unbroken, which suits every script: each is raised just above those that it reaches over,
/// and a thin line leads down to its column. The lowest is 0.
std::vector<int> heights_of(std::span<const std::string> keys, int cell) {
  std::vector<int> heights(keys.size());
  for (std::size_t key = keys.size(); key-- > 0;) {
    const std::size_t last_covered = std::min(keys.size() - 1, key + display_width(keys[key]) / cell);
    for (std::size_t other = key + 1; other <= last_covered; ++other) {
      heights[key] = std::max(heights[key], heights[other] + 1);
    }
  }
  return heights;
}

std::string column_labels(std::span<const std::string> keys, int cell, int margin, const AnsiFormatter& ansi) {
  const std::vector<int> heights = heights_of(keys, cell);
  std::string text;
  for (int height = std::ranges::max(heights); height >= 0; --height) {
    int used = 0;
    for (std::size_t key = 0; key < keys.size(); ++key) {
      if (heights[key] < height) continue;
      const int start = margin + static_cast<int>(key) * cell;
      text += repeated(" ", start - used) + (heights[key] == height ? keys[key] : ansi.faint("│"));
      used = start + (heights[key] == height ? display_width(keys[key]) : 1);
    }
    text += "\n";
  }
  return text;
}

std::string number_of(float value, int cell) {
  const long percent = std::lround(value * 100);
  return fmt::format("{:<{}}", percent == 0 ? "·" : fmt::format("{}", percent), cell);
}

}  // namespace

std::string draw_labelled_map(const Figure& figure, const HeatMap& weights, const AnsiFormatter& ansi, int width,
                              bool numbers) {
  const int longest_label = std::clamp(width / 4, 6, 20);
  const std::vector<std::string> queries = captions_of(figure.queries, longest_label);
  const std::vector<std::string> keys = captions_of(figure.keys, longest_label);
  const int margin = widest_of(queries) + 1;
  // Wide cells keep the labels low, but narrow ones are better than a second block.
  int cell = 4;
  if (!numbers && even_blocks_of(keys, cell, width - margin).size() > 1) cell = 3;
  const std::vector<ColumnRange> blocks = even_blocks_of(keys, cell, width - margin);

  std::string text;
  for (const ColumnRange& block : blocks) {
    text += "\n";
    if (blocks.size() > 1) {
      const std::string range =
          fmt::format("columns {}-{} of {}", block.first + 1, block.first + block.count, keys.size());
      text += ansi.faint(truncate_to_width(range, width)) + "\n";
    }
    text += column_labels(std::span(keys).subspan(block.first, block.count), cell, margin, ansi);
    for (Index query = 0; query < std::ssize(queries); ++query) {
      text += repeated(" ", margin - 1 - display_width(queries[query])) + queries[query] + " ";
      for (const float value :
           slice<Key>(weights.at<Query>(query), block.first, block.first + block.count).to_vector()) {
        text += numbers && value != masked_weight ? ansi.written(value / figure.top, number_of(value, cell))
                                                  : ansi.cell(value / figure.top, cell);
      }
      if (!ansi.has_colour()) text.erase(text.find_last_not_of(' ') + 1);
      text.append(ansi.reset()).append("\n");
    }
  }
  return text;
}

}  // namespace heed::inspect
