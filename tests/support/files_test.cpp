#include "support/files.hpp"

#include <sys/stat.h>

#include <iterator>

#include "catch.hpp"
#include "scratch.hpp"

using namespace heed;
using namespace heed::test;

namespace {

auto entries(const Scratch& scratch) { return std::distance(std::filesystem::directory_iterator(scratch.path()), {}); }

}  // namespace

TEST_CASE("a file is replaced whole or not at all") {
  const Scratch scratch;
  const std::string file = scratch.write("file", "old");
  {
    AtomicFile abandoned(file);
    abandoned.write("half");
  }
  CHECK(slurp(file) == "old");
  CHECK(entries(scratch) == 1);

  const MappedFile mapped(file);
  AtomicFile atomic(file);
  atomic.write("ne");
  atomic.write("w");
  CHECK(slurp(file) == "old");
  atomic.commit();
  CHECK(slurp(file) == "new");
  CHECK(entries(scratch) == 1);
  mapped.release(mapped.bytes().substr(1));
  CHECK(mapped.bytes() == "old");
}

TEST_CASE("partial files are removed, and no others") {
  const Scratch scratch;
  scratch.write(".hidden", "");
  const AtomicFile unfinished(scratch / "file");
  REQUIRE(entries(scratch) == 2);
  remove_partial_files(scratch.path());
  CHECK(entries(scratch) == 1);
  CHECK(std::filesystem::exists(scratch / ".hidden"));
}

TEST_CASE("failures name the file and the cause") {
  const Scratch scratch;
  const std::string file = scratch.write("file", "12345");
  CHECK(read_file(file, 5) == "12345");
  CHECK(read_file(scratch.write("empty", ""), 5).empty());
  CHECK_THROWS_WITH(read_file(file, 4), ContainsSubstring("file: the file has 5 bytes, and the limit is 4"));
  CHECK_THROWS_WITH(read_file(scratch / "absent", 4), ContainsSubstring("absent: cannot read"));
  CHECK_THROWS_WITH(write_file(scratch / "absent/file", ""), ContainsSubstring("absent/file: cannot write"));
  CHECK_THROWS_WITH(make_folder(scratch / "file/below"), ContainsSubstring("below: cannot make the folder"));

  REQUIRE(mkfifo((scratch / "pipe").c_str(), 0600) == 0);
  CHECK_THROWS_WITH(read_file(scratch / "pipe", 4), ContainsSubstring("not a regular file"));
  CHECK_THROWS_WITH(write_file(scratch / "pipe", ""), ContainsSubstring("not a regular file"));
}

TEST_CASE("a folder has one lock at a time") {
  const Scratch scratch;
  {
    const FolderLock first(scratch.path());
    CHECK_THROWS_WITH(FolderLock(scratch.path()), ContainsSubstring("another run"));
  }
  CHECK_NOTHROW(FolderLock(scratch.path()));
}
