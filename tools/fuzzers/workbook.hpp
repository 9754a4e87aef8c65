// Excel workbooks put together from their parts, for the fuzzer and the tests.
#pragma once

#include <zlib.h>

#include <cstdint>
#include <string>
#include <utility>
#include <vector>

namespace heed::test {

/// Each file's path and content.
using ZipFiles = std::vector<std::pair<std::string, std::string>>;

/// A zip archive without compression.
inline std::string zipped(const ZipFiles& files) {
  const auto number = [](std::uint64_t value, int size) {
    std::string bytes;
    for (int i = 0; i < size; ++i) bytes += static_cast<char>(value >> (8 * i));
    return bytes;
  };
  std::string body;
  std::string directory;
  for (const auto& [path, content] : files) {
    const auto crc = crc32_z(0, reinterpret_cast<const Bytef*>(content.data()), content.size());
    const std::string header = number(20, 2) + number(0, 8) + number(crc, 4) + number(content.size(), 4) +
                               number(content.size(), 4) + number(path.size(), 4);
    directory.append("PK\1\2" + number(20, 2)).append(header).append(number(0, 6) + number(0, 4));
    directory.append(number(body.size(), 4)).append(path);
    body.append("PK\3\4").append(header).append(path).append(content);
  }
  return body + directory + "PK\5\6" + number(0, 4) + number(files.size(), 2) + number(files.size(), 2) +
         number(directory.size(), 4) + number(body.size(), 4) + number(0, 2);
}

/// Sheets called S1, S2 and so on, from their `<row>` elements, with these `<si>` elements. Style 1 is a date.
inline ZipFiles workbook_parts(const std::vector<std::string>& sheets, const std::string& strings = "") {
  const auto link = [](const std::string& id, const std::string& type) {
    return "<Relationship Id='" + id + "' Type='http://example.org/" + type + "' Target='" + id + ".xml'/>";
  };
  std::string links = link("strings", "sharedStrings") + link("styles", "styles");
  std::string list;
  ZipFiles parts;
  for (const std::string& rows : sheets) {
    const std::string name = "S" + std::to_string(parts.size() + 1);
    links += link(name, "worksheet");
    list.append("<sheet name='" + name).append("' r:id='" + name).append("'/>");
    parts.emplace_back("xl/" + name + ".xml", "<worksheet><sheetData>" + rows + "</sheetData></worksheet>");
  }
  parts.emplace_back("xl/strings.xml", "<sst>" + strings + "</sst>");
  parts.emplace_back("xl/styles.xml",
                     "<styleSheet><cellXfs><xf numFmtId='0'/><xf numFmtId='14'/></cellXfs></styleSheet>");
  parts.emplace_back("xl/workbook.xml", "<workbook><sheets>" + list + "</sheets></workbook>");
  parts.emplace_back("xl/_rels/workbook.xml.rels", "<Relationships>" + links + "</Relationships>");
  return parts;
}

}  // namespace heed::test
