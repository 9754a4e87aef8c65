#include "data/lines.hpp"

#include <unistd.h>

#include <array>

#include <heed/error.hpp>

#include "catch.hpp"
#include "saved.hpp"
#include "support/files.hpp"

using namespace heed;
using namespace heed::test;
using namespace std::string_literals;

namespace {

struct LineFile {
  Lines read(const std::string& bytes, const std::string& encoding = "") {
    warnings.text.clear();
    return read_lines(scratch.write("text.txt", bytes), {encoding, warnings.sink()});
  }

  Scratch scratch;
  Warnings warnings;
};

}  // namespace

TEST_CASE_METHOD(LineFile, "ordinary ways to save a file give the same lines") {
  // The longer text puts characters and line ends across the reader's chunks.
  const int copies = GENERATE(1, 9000);
  Lines lines;
  for (int i = 0; i < copies; ++i) lines.insert(lines.end(), {"Grüße " + std::to_string(i), "", "狗 🐕"});
  const std::string clean = joined(lines);
  const std::string windows = "\uFEFF" + joined(lines, "\r\n");
  const std::vector<std::pair<std::string, std::string>> forms{
      {"clean", clean},
      {"BOM", "\uFEFF" + clean},
      {"BOM and CRLF", windows},
      {"CR", joined(lines, "\r")},
      {"CR, CR and LF", joined(lines, "\r\r\n")},
      {"no final newline", clean.substr(0, clean.size() - 1)},
      {"UTF-16LE", encoded(windows, "UTF-16LE")},
      {"UTF-16BE", encoded(windows, "UTF-16BE")},
      {"UTF-32LE", encoded(windows, "UTF-32LE")},
      {"gzip", gzipped(clean)},
      {"gzip in two members", gzipped(clean.substr(0, 3)) + gzipped(clean.substr(3))},
      {"gzipped UTF-16", gzipped(encoded(windows, "UTF-16LE"))},
  };
  for (const auto& [form, bytes] : forms) {
    CAPTURE(form, copies);
    CHECK((read(bytes) == lines));
    CHECK(warnings.text.empty());
  }
}

TEST_CASE_METHOD(LineFile, "empty files and empty lines") {
  CHECK(read("").empty());
  CHECK(read("\uFEFF").empty());
  CHECK(read(gzipped("")).empty());
  CHECK(read("\n\n") == Lines{"", ""});
  CHECK(read("\uFEFFa\n\uFEFFb\n") == Lines{"a", "b"});
}

TEST_CASE_METHOD(LineFile, "other line separators inside a line do not end it") {
  for (const std::string inside : {"\r", "\u2028", "\u2029", "\xC2\x85", "\f", "\v", "\t"}) {
    CAPTURE(inside);
    for (const Lines& lines :
         {Lines{"a" + inside + "b", "c"}, Lines{"a", "b" + inside + "c"}, Lines{"a" + inside + "b"}})
      CHECK(read(joined(lines)) == lines);
  }
}

TEST_CASE_METHOD(LineFile, "Western text in Windows-1252 is read with a warning") {
  const Lines lines{"plain", "„Schöne Grüße“ für 5 €", "l’été à Noël", "Anna‘s"};
  CHECK(read(encoded(joined(lines), "WINDOWS-1252")) == lines);
  CHECK_THAT(warnings.text, ContainsSubstring("text.txt:2:") && ContainsSubstring("windows-1252 (\"„Schöne Grüße“"));
  for (const Lines& little : {Lines{"für"}, Lines{"It’s a dog."}, Lines(500, "I don’t know what he’s doing.")})
    CHECK(read(encoded(joined(little), "WINDOWS-1252")) == little);

  // The sample that decides is all ISO-8859-1, and the quotes come after it.
  Lines many(40'000, "Der Hund läuft über die Straße und bellt.");
  many.emplace_back("„Schön“, sagt er.");
  CHECK((read(encoded(joined(many), "WINDOWS-1252")) == many));

  CHECK(read(encoded("no mark\nhere\n", "UTF-16LE")) == Lines{"no mark", "here"});
  CHECK_THAT(warnings.text, ContainsSubstring("UTF-16LE"));
}

TEST_CASE_METHOD(LineFile, "other encodings are detected, and the warning shows how the text was read") {
  const std::vector<std::pair<std::string, std::string>> samples{
      {"windows-1251", "Собака бежит по улице, и никто не знает, что она будет делать после этого."},
      {"windows-1250", "Żółty pies biegnie przez łąkę, ale nie wiadomo, czy się zatrzyma na ścieżce."},
      {"GB18030", "一只狗在街上跑，我们都不知道它要到什么地方去。"},
      {"Shift_JIS", "犬が道を走っていますが、どこへ行くのかは誰も知りません。"},
  };
  for (const auto& [encoding, line] : samples) {
    const Lines lines{"plain", line, line, line};
    CHECK(read(encoded(joined(lines), encoding.c_str())) == lines);
    CHECK_THAT(warnings.text, ContainsSubstring("text.txt:2: not UTF-8, so the file is read as " + encoding));
  }
}

TEST_CASE_METHOD(LineFile, "Japanese and Korean are read as Windows saves them") {
  const Lines japanese{"①犬が道を走っていますが、どこへ行くのかは誰も知りません。C:\\data~1"};
  const Lines korean{"똠방각하는 오늘 학교에 가서 친구들과 함께 공부를 했습니다."};
  for (const char* name : {"", "shift_jis"}) CHECK(read(encoded(joined(japanese), "CP932"), name) == japanese);
  for (const char* name : {"", "EUC-KR"}) CHECK(read(encoded(joined(korean), "CP949"), name) == korean);
}

TEST_CASE_METHOD(LineFile, "a few words whose encoding is in doubt are refused") {
  const auto [encoding, line] = GENERATE(table<std::string, std::string>({
      {"CP1250", "Żółty pies"},
      {"CP1250", "Děkuji, mám se dobře."},
      {"KOI8-R", "Собака бежит по улице."},
      {"CP1253", "Καλημέρα κόσμε"},
      {"CP932", "こんにちは"},
      {"CP949", "안녕하세요"},
      {"GB18030", "你好世界"},
  }));
  const std::string bytes = encoded("plain\n" + line + '\n', encoding.c_str());
  CHECK_THROWS_WITH(read(bytes), ContainsSubstring("text.txt:2: ") && ContainsSubstring("--encoding"));
  CHECK(read(bytes, encoding).at(1) == line);
}

TEST_CASE_METHOD(LineFile, "any encoding can be named") {
  const std::vector<std::pair<std::string, std::string>> samples{
      {"WINDOWS-1251", "Собака бежит по улице"},
      {"WINDOWS-1250", "Żółty pies biegnie przez łąkę"},
      {"ISO-8859-2", "Příliš žluťoučký kůň"},
      {"WINDOWS-1253", "Ο σκύλος τρέχει"},
      {"WINDOWS-1254", "Köpek dışarıda koşuyor"},
      {"GB18030", "狗在街上跑"},
      {"SHIFT_JIS", "犬が走っている"},
      {"MACINTOSH", "Schöne Grüße"},
  };
  for (const auto& [encoding, line] : samples) {
    CAPTURE(encoding);
    const std::string bytes = encoded("plain\n" + line + "\n", encoding.c_str());
    CHECK(read(bytes, encoding) == Lines{"plain", line});
  }
  CHECK_THROWS_AS(read("a\n", "no-such-encoding"), UsageError);
  CHECK_THROWS_WITH(read("a\n\xFF\n", "ascii"), ContainsSubstring("text.txt:2: this is not valid ascii"));
}

TEST_CASE_METHOD(LineFile, "a named encoding does not garble a file that is UTF-8") {
  CHECK(read("Grüße\n", "windows-1252") == Lines{"Grüße"});
  CHECK_THAT(warnings.text, ContainsSubstring("this file is UTF-8"));
}

TEST_CASE_METHOD(LineFile, "a file in two encodings is refused where it changes") {
  CHECK_THROWS_WITH(read("für\nx\nf\xFCr\n"), ContainsSubstring("text.txt:3: this line is not UTF-8"));
  CHECK_THROWS_WITH(read("f\xFCr\nfür\n"), ContainsSubstring("text.txt:2: this line is UTF-8"));
}

TEST_CASE_METHOD(LineFile, "what is not text is refused with its cause") {
  const std::string packed = gzipped(joined(Lines(50, "a line of text")));
  std::string damaged = packed;
  damaged[damaged.size() - 6] ^= 1;
  CHECK_THROWS_WITH(read(packed.substr(0, packed.size() - 12)), ContainsSubstring("cut off"));
  CHECK_THROWS_WITH(read(damaged), ContainsSubstring("damaged"));
  CHECK_THROWS_WITH(read("some text\nwith a \0 in it\n"s), ContainsSubstring("text.txt:2: the line holds a zero byte"));
  CHECK_THROWS_WITH(read_lines(scratch / "absent"), ContainsSubstring("absent: cannot open"));
  CHECK_THROWS_WITH(read_lines(scratch.path()), ContainsSubstring("folder"));
}

TEST_CASE_METHOD(LineFile, "a line may be as long as the limit and no longer") {
  const std::string longest(max_line_bytes, 'a');
  CHECK(read("b\n" + longest + "\n").at(1).size() == max_line_bytes);
  CHECK_THROWS_WITH(read("b\n" + longest + "a\n"), ContainsSubstring("text.txt:2: the line is longer than 16 MiB"));
}

TEST_CASE_METHOD(LineFile, "densely packed text is read while it stays below the limit") {
  const std::string packed = gzipped(joined(Lines(3000, std::string(1000, 'a'))), 9);
  REQUIRE(packed.size() * 250 < 3'000'000);
  CHECK(read(packed).size() == 3000);
  CHECK_THROWS_WITH(read(packed.substr(0, packed.size() - 4)),
                    ContainsSubstring("text.txt:3001: the gzip data is cut"));
}

TEST_CASE("a line from a pipe is handed over before more arrives") {
  const auto [sent, first] =
      GENERATE(std::pair("a\nb"s, "a"s), std::pair("f\xFCr\nb"s, "für"s), std::pair(gzipped("a\nb"), "a"s));
  std::array<int, 2> ends{};
  REQUIRE(pipe(ends.data()) == 0);
  const Descriptor reading(ends[0]);
  std::optional<Descriptor> writing(std::in_place, ends[1]);
  LineReader reader("/dev/fd/" + std::to_string(ends[0]));
  CHECK_FALSE(reader.ready());

  REQUIRE(write(ends[1], sent.data(), sent.size()) == std::ssize(sent));
  std::string line;
  REQUIRE(reader.ready());
  CHECK((reader.next(line) && line == first));
  CHECK_FALSE(reader.ready());

  writing.reset();
  CHECK((reader.next(line) && line == "b"));
  CHECK_FALSE(reader.next(line));
  CHECK(reader.line_number() == 2);
}
