#include <unistd.h>

#include <array>

#include "catch.hpp"
#include "saved.hpp"
#include "store/formats/zip_archive.hpp"
#include "support/files.hpp"

using namespace heed;
using namespace heed::test;
using namespace std::string_literals;

namespace {

/// tools/reference/packed_files.sh writes these.
std::string packed(const std::string& name) { return slurp("data/packed/" + name); }

Lines from_file(const std::string& bytes) { return read_lines(Scratch().write("file", bytes)); }

Lines from_pipe(const std::string& bytes) {
  std::array<int, 2> ends{};
  REQUIRE(pipe(ends.data()) == 0);
  const Descriptor reading(ends[0]);
  REQUIRE(write(Descriptor(ends[1]).number(), bytes.data(), bytes.size()) == std::ssize(bytes));
  return read_lines("/dev/fd/" + std::to_string(ends[0]));
}

}  // namespace

TEST_CASE("compressed files and archives of one file are unpacked") {
  const auto read = GENERATE(&from_file, &from_pipe);
  const std::string text = packed("pairs.tsv");
  for (const std::string form : {"xz", "bzip2", "zstd", "zip", "tar", "tar.xz"}) {
    CAPTURE(form);
    CHECK(joined(read(packed("pairs." + form))) == text);
    CHECK(joined(read(gzipped(packed("pairs." + form)))) == text);
  }
  for (const std::string form : {"xz", "bzip2", "zstd"}) {
    CAPTURE(form);
    CHECK(joined(read(packed("pairs." + form) + packed("pairs." + form))) == text + text);
    CHECK(read(packed("empty." + form)).empty());
  }
  CHECK_THROWS_WITH(read(gzipped(gzipped(packed("pairs.tar.xz")))), ContainsSubstring("packed more than 3 times"));
}

TEST_CASE("an archive of several files is refused with their names") {
  const auto read = GENERATE(&from_file, &from_pipe);
  for (const char* name : {"several.zip", "several.tar.gz"})
    CHECK_THROWS_WITH(read(packed(name)), ContainsSubstring("several files (README, pairs.tsv)"));
  std::string line;
  CHECK_THROWS(LineReader("data/packed/several.tar.gz").next(line));
}

TEST_CASE("packed data that is cut off or has a wrong byte never gives other text") {
  const std::string form = GENERATE("xz", "bzip2", "zstd", "zip", "tar.xz", "gzip");
  const std::string text = packed("pairs.tsv");
  const std::string whole = form == "gzip" ? gzipped(text, 0) : packed("pairs." + form);
  const auto check = [&](const std::string& bytes) {
    std::string read = text;
    try {
      read = joined(from_file(bytes));
    } catch (const Error& error) {
      CHECK_THAT(error.what(), ContainsSubstring("file:"));
    }
    CHECK(read == text);
  };
  constexpr std::size_t longest_signature = 14;
  for (std::size_t at = longest_signature; at < whole.size(); at += 3) {
    CAPTURE(form, at);
    check(whole.substr(0, at));
    check(whole.substr(0, at) + static_cast<char>(whole[at] ^ 4) + whole.substr(at + 1));
  }
}

TEST_CASE("Parquet and Arrow are named, with a conversion") {
  CHECK_THROWS_WITH(from_file("PAR1\x15\x04\x15\0"s),
                    ContainsSubstring("Parquet") && ContainsSubstring("read_table('/"));
  CHECK_THROWS_WITH(from_file("ARROW1\0\0\xFF\xFF"s),
                    ContainsSubstring("Arrow") && ContainsSubstring("pyarrow.feather"));
  CHECK_THROWS_WITH(from_file("\xFF\xFF\xFF\xFF\x78\0\0\0"s),
                    ContainsSubstring("Arrow") && ContainsSubstring("open_stream"));
  CHECK(from_file("ARROW1\tPFEIL1\n") == Lines{"ARROW1\tPFEIL1"});
}

TEST_CASE("the stored members of a zip archive are views into it") {
  const std::string archive = slurp("store/data/zip.bin");
  const std::string_view pickle = zip_members(archive).at("zip/data.pkl");
  CHECK(pickle.data() == archive.data() + archive.find(pickle));
  CHECK_THROWS_WITH(zip_members(packed("pairs.zip")), ContainsSubstring("compressed"));
}
