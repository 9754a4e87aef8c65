// The documents in one column of a table, or one field of JSON records.
#pragma once

#include <filesystem>
#include <functional>
#include <string>
#include <string_view>

#include "data/text_stream.hpp"

namespace heed {

/// Streams the cells that are not empty, with their line breaks and indents. `column` is a name or a number from 1.
/// If it is empty, it is the column called `text`, or else the one that has nine tenths of the text.
void read_column(const std::filesystem::path& file, const std::string& column,
                 const std::function<void(std::string_view)>& visit, const ReadOptions& options = {});

}  // namespace heed
