#include "support/progress.hpp"

#include <thread>

#include "catch.hpp"
#include "scratch.hpp"

using namespace heed;

namespace {

std::string shown(Progress::Style style, int pause_milliseconds) {
  const test::Scratch scratch;
  std::FILE* stream = std::fopen((scratch / "shown").c_str(), "w");
  REQUIRE(stream != nullptr);
  {
    Progress progress(style, pause_milliseconds > 0 ? 0.2 : 60, stream);
    progress.update(0.25, "early");
    std::this_thread::sleep_for(std::chrono::milliseconds(pause_milliseconds));
    progress.update(0.5, "half");
    progress.print("note");
  }
  std::fclose(stream);
  return test::slurp(scratch / "shown");
}

}  // namespace

TEST_CASE("durations are short") {
  CHECK(format_duration(41.7) == "42s");
  CHECK(format_duration(185) == "3m05s");
  CHECK(format_duration(7620) == "2h07m");
}

TEST_CASE("a bar is redrawn below a note and erased at the end") {
  const std::string text = shown(Progress::Style::bar, 250);
  CHECK_THAT(text, ContainsSubstring("#-") && ContainsSubstring(" 50%  half") && ContainsSubstring("\x1b[Knote\n[#"));
  CHECK(text.ends_with("left\r\x1b[K"));
}

TEST_CASE("plain progress has no escape codes, and a quick or silent job shows none") {
  const std::string text = shown(Progress::Style::lines, 250);
  CHECK_THAT(text,
             ContainsSubstring(" 50%  half  ") && ContainsSubstring("s left\nnote\n") && !ContainsSubstring("\x1b"));
  CHECK(shown(Progress::Style::lines, 0) == "note\n");
  CHECK(shown(Progress::Style::silent, 250) == "note\n");
}
