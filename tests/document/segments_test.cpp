#include "document/segments.hpp"

#include "catch.hpp"
#include "support/utf8.hpp"

using namespace heed;
using Views = std::vector<std::string_view>;

TEST_CASE("a long line is cut at sentence ends") {
  const auto any = [](std::string_view) { return true; };
  CHECK(split_into_segments("Dr. Lee paid 3.50 on the 3. of June. \"Why?\" he asked ! ok", any) ==
        Views{"Dr. Lee paid 3.50 on the 3. of June.", "\"Why?\"", "he asked !", "ok"});
  CHECK(split_into_segments("a dog runs . a cat sits .", any) == Views{"a dog runs .", "a cat sits ."});
  CHECK(split_into_segments("你好。「走吧！」好", any) == Views{"你好。", "「走吧！」", "好"});
}

TEST_CASE("a long sentence is cut at commas, spaces or characters, and nothing is lost") {
  const auto fits = [](std::string_view text) { return text.size() <= 16; };
  CHECK(split_into_segments("aa bb cc, dd ee ff gg", fits) == Views{"aa bb cc,", "dd ee ff gg"});
  CHECK(split_into_segments("aaaa bbbb cccc dddd", fits) == Views{"aaaa bbbb", "cccc dddd"});
  const std::string_view unbroken = "äöü漢字😀漢字😀漢字😀äöüäöü";
  std::string joined;
  for (const std::string_view segment : split_into_segments(unbroken, fits)) {
    CHECK((fits(segment) && is_utf8(segment)));
    joined += segment;
  }
  CHECK(joined == unbroken);
  CHECK(split_into_segments("漢字", [](std::string_view) { return false; }) == Views{"漢", "字"});
}
