// What heed-parquet.so offers: a Parquet file's rows as JSON Lines, through Arrow.
#pragma once

#include <cstdint>
#include <memory>
#include <string>

namespace heed {

class ParquetRows {
 public:
  virtual ~ParquetRows() = default;
  /// Appends some more lines. False at the end. Throws std::runtime_error with the cause.
  virtual bool read(std::string& lines) = 0;
  /// About how much of the file those have come from.
  virtual std::uint64_t position() const = 0;
};

}  // namespace heed

/// `descriptor` is that of a regular file, and stays the caller's.
extern "C" void heed_open_parquet_1(int descriptor, std::unique_ptr<heed::ParquetRows>& rows);
