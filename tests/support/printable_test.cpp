#include "support/printable.hpp"

#include "catch.hpp"
#include "support/markup.hpp"
#include "support/utf8.hpp"

using namespace heed;

TEST_CASE("only well-formed UTF-8 is accepted") {
  CHECK(is_utf8("aä狗🐕\uFFFD"));
  for (const char* bytes : {"\xE4", "\xC3", "\xC0\x80", "\xED\xA0\x80", "\xF4\x90\x80\x80", "a\x80"})
    CHECK_FALSE(is_utf8(bytes));
}

TEST_CASE("what could steer a terminal is spelled out") {
  CHECK(printable("\x1b[2J\r\n\xC2\x9B") == R"(\x1b[2J\x0d\x0a\x9b)");
  CHECK(printable("a\xFFz") == R"(a\xffz)");
  std::string right_to_left;
  append_utf8(right_to_left, 0x202E);
  CHECK(printable(right_to_left) == "\\u202e");
  CHECK(printable("می\u200Cخواهم 👩\u200D🔬") == "می\u200Cخواهم 👩\u200D🔬");
}

TEST_CASE("width counts a terminal's columns") {
  CHECK(display_width("la\u0308uft") == 5);
  CHECK(display_width("狗跑") == 4);
  for (const char* emoji : {"🐕", "👩\u200D🔬", "🇩🇪", "❤\uFE0F"}) CHECK(display_width(emoji) == 2);

  CHECK(truncate_to_width("狗在跑", 6) == "狗在跑");
  CHECK(truncate_to_width("狗在跑", 4) == "狗…");
  CHECK(truncate_to_width("la\u0308uft", 3) == "la\u0308…");
  CHECK(truncate_to_width("dog", 0).empty());
}

TEST_CASE("text stays text in markup") {
  CHECK(escape_markup(R"(<a b="c">&'ä)") == "&lt;a b=&quot;c&quot;&gt;&amp;&#39;ä");
  CHECK(escape_markup(std::string("\0\x1b\xff", 3) + "\xed\xa0\x80") == "\\x00\\x1b\\xff\\xed\\xa0\\x80");
  CHECK(escape_markup("\uFFFE\uFFFF ä我🙂") == "\uFFFD\uFFFD ä我🙂");
}
