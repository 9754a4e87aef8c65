#include "text/read/corpus.hpp"

#include <random>

#include <heed/error.hpp>

#include "catch.hpp"
#include "saved.hpp"
#include "text/words.hpp"

using namespace heed;
using namespace heed::test;

namespace {

Lines as_lines(const std::vector<TextPair>& pairs) {
  Lines lines;
  for (const TextPair& pair : pairs) lines.push_back(pair.source + " > " + pair.target);
  return lines;
}

struct Reader {
  std::vector<TextPair> pairs(const std::string& bytes, const std::string& columns = "") {
    warnings.text.clear();
    return read_pairs({"", "", scratch.write("data", bytes), columns}, {"", warnings.sink()});
  }
  Lines read(const std::string& bytes, const std::string& columns = "") { return as_lines(pairs(bytes, columns)); }
  Lines read_parallel(const std::string& source, const std::string& target) const {
    return as_lines(read_pairs({scratch.write("a.en", source), scratch.write("a.de", target), "", ""}));
  }

  Scratch scratch;
  Warnings warnings;
};

const Lines three{"A dog runs. > Ein Hund läuft.", "Yes, it does. > Ja, das tut er.", "Good night. > Gute Nacht."};
const std::string tsv = "A dog runs.\tEin Hund läuft.\nYes, it does.\tJa, das tut er.\nGood night.\tGute Nacht.\n";
const std::string csv = "A dog runs.,Ein Hund läuft.\n\"Yes, it does.\",\"Ja, das tut er.\"\nGood night.,Gute Nacht.\n";
const std::string semicolons = replace_all(tsv, "\t", ";");

/// The three pairs, each with `before`, `between` and `after` around its sides.
std::string framed(const std::string& before, const std::string& between, const std::string& after) {
  std::string text;
  for (const std::string& pair : three) text.append(before).append(replace_all(pair, " > ", between)).append(after);
  return text;
}

}  // namespace

TEST_CASE_METHOD(Reader, "parallel files pair up line for line") {
  CHECK(read_parallel("a\rb\n\nc\u2028d\n", gzipped("x\r\ny\r\nz\tw")) == Lines{"a\rb > x", " > y", "c\u2028d > z\tw"});
  CHECK_THROWS_WITH(read_parallel("a\nb\nc\n", "x\ny\n"),
                    ContainsSubstring("a.en has 3 lines") && ContainsSubstring("a.de has 2 lines"));
  CHECK_THROWS_WITH(read_parallel("a\n", "x\ny\nz\n"),
                    ContainsSubstring("a.en has 1 line ") && ContainsSubstring("a.de has 3 lines"));
}

TEST_CASE_METHOD(Reader, "every form of table gives the same pairs") {
  const std::string flat = framed(R"({"en": ")", R"(", "de": ")", "\"}\n");
  const Lines forms{
      tsv,
      csv,
      semicolons,
      framed("", " ||| ", "\n"),
      framed("\"", "\"\t\"", "\"\n"),
      framed("\"", "\", \"", "\"\n"),
      framed("", "\t", "\tCC-BY 2.0, by someone\n"),
      framed("", ";", ";;\n;;;\n\n"),
      "sep=;\n" + semicolons,
      "en\tde\n" + tsv,
      "Source,Target\n" + csv,
      "My sentences\n\nEnglish;German\n" + semicolons,
      "My sentences,\n,\nEnglish,German\n" + csv,
      "# exported on Monday\n" + tsv,
      "```csv\nen,de\n" + csv + "```\n",
      "English;German;Remarks\n" + framed("", ";", ";checked twice\n"),
      "id;english;german\n" + framed("a7;", ";", "\n"),
      ";en;de\n" + framed("7;", ";", "\n"),
      replace_all(csv, "Yes, it", "Yes,\nit"),
      flat,
      "// exported on Monday\n\n" + flat,
      "```json\n" + flat + "```\n",
      replace_all(flat, "ä", "\\u00e4"),
      replace_all(flat, "Yes, it", "Yes,\\nit"),
      framed(R"({"id": 7, "source": ")", R"(", "by": "me", "target": ")", "\"}\n"),
      framed(R"({"id": "a b", "translation": {"en": ")", R"(", "de": ")", "\"}}\n"),
      "[\n" + replace_all(framed("  {\n  \"en\": \"", "\",\n  \"de\": \"", "\"\n  },\n") + "]", ",\n]", "\n]"),
  };
  for (const std::string& form : forms) {
    CAPTURE(form);
    CHECK(read(form) == three);
    CHECK(read(gzipped(form)) == three);
    CHECK(read(encoded("\uFEFF" + replace_all(form, "\n", "\r\n"), "UTF-16LE")) == three);
  }
}

TEST_CASE_METHOD(Reader, "quotes in TSV are text unless a spreadsheet wrote them") {
  CHECK(read("\"Stop,\" he said.\t\"Halt\", sagte er.\nGo.\tGeh.\n") ==
        Lines{R"("Stop," he said. > "Halt", sagte er.)", "Go. > Geh."});
  CHECK(read("\"Hello\"\t\"Hallo\"\nGo.\tGeh.\n") == Lines{R"("Hello" > "Hallo")", "Go. > Geh."});
  CHECK(read("\"It begins\tEs beginnt\nand goes on\tund geht weiter\nand ends.\"\tund endet.\n") ==
        Lines{"\"It begins > Es beginnt", "and goes on > und geht weiter", "and ends.\" > und endet."});
  CHECK(read("\"A 5\"\" nail\"\tEin Nagel\nGo.\tGeh.\n") == Lines{"A 5\" nail > Ein Nagel", "Go. > Geh."});
  CHECK(read("Go.\tGeh.\n\"two\nlines\"\tzwei Zeilen\nStop.\tHalt.\n").at(1) == "two lines > zwei Zeilen");
}

TEST_CASE_METHOD(Reader, "random cells survive a spreadsheet's quoting") {
  const std::string separator = GENERATE(",", ";", "\t");
  const Lines parts{"dog", "Hund", "a, b", "c; d", "\"so\"", "5\"", "x\ny", "狗"};
  std::mt19937 random(GENERATE(1, 2, 3));
  std::string file;
  Lines expected(300);
  for (std::string& pair : expected) {
    for (const bool is_source : {true, false}) {
      std::string cell = parts[random() % parts.size()];
      cell += ' ' + parts[random() % parts.size()];
      pair += replace_all(cell, "\n", " ") + (is_source ? " > " : "");
      file += cell.find_first_of(separator + "\"\n") == std::string::npos ? cell
                                                                          : '"' + replace_all(cell, "\"", "\"\"") + '"';
      file += is_source ? separator : "\r\n";
    }
  }
  CHECK(read(file) == expected);
}

TEST_CASE_METHOD(Reader, "columns are chosen by name or number") {
  const std::string table = "Tag,Français,Klingon,Elvish\nx,un chien,targh,hu\ny,un chat,vIghro,mewi\n";
  const Lines expected{"hu > un chien", "mewi > un chat"};
  CHECK(read(table, "ELVISH, français") == expected);
  CHECK(read(table, "elvish,2") == expected);
  CHECK(read(table.substr(table.find('\n') + 1), "4,2") == expected);
  CHECK(read(R"({"translation": {"de": "Hund", "en": "dog", "fr": "chien"}})", "EN,fr") == Lines{"dog > chien"});
  CHECK(read("target\tsource\nHund\tdog\n") == Lines{"dog > Hund"});

  CHECK_THROWS_WITH(read(table),
                    ContainsSubstring("--columns") && ContainsSubstring("2 Français, 3 Klingon, 4 Elvish"));
  CHECK_THROWS_WITH(read(table, "german,2"), ContainsSubstring("no column 'german'") && ContainsSubstring("3 Klingon"));
  CHECK_THROWS_WITH(read(tsv, "1,3"), ContainsSubstring("no column '3'"));
  CHECK_THROWS_WITH(read(tsv, "0,1"), ContainsSubstring("no column '0'"));
  CHECK_THROWS_WITH(read(framed("7\t", "\t", "\tby me\n")), ContainsSubstring("2 (\"A dog runs.\")"));
  CHECK_THROWS_AS(read(tsv, "1"), UsageError);
}

TEST_CASE_METHOD(Reader, "a direction taken from the order of the columns is announced") {
  const std::string sorted_keys = R"({"translation": {"de": "Hund", "en": "dog"}})";
  CHECK(read(sorted_keys) == Lines{"Hund > dog"});
  CHECK_THAT(warnings.text, ContainsSubstring("'de' as source") && ContainsSubstring("--columns en,de"));
  CHECK(read(sorted_keys, "en,de") == Lines{"dog > Hund"});
  CHECK(warnings.text.empty());
  CHECK(read(framed("7\t", "\t", "\n")) == three);
  CHECK_THAT(warnings.text, ContainsSubstring("--columns 3,2"));
  CHECK(read(tsv) == three);
  CHECK(warnings.text.empty());
}

TEST_CASE_METHOD(Reader, "a missing side leaves a blank, with its line") {
  const std::vector<TextPair> rows = pairs("a b\tc d\n\ne f\t\ng h\n\ti j\nk l\tm n\n");
  CHECK(as_lines(rows) == Lines{"a b > c d", "e f > ", "g h > ", " > i j", "k l > m n"});
  CHECK(rows.back().line == 6);
  CHECK(read(joined({R"({"de": "a"})", R"({"en": "b", "de": null})", R"({"en": "c", "de": "d"})"})) ==
        Lines{" > a", "b > ", "c > d"});
}

TEST_CASE_METHOD(Reader, "a tab in the text never shifts a pair's sides") {
  CHECK(read(tsv + "a\ttab inside\tein Tabulator\n") == three);
  CHECK_THAT(warnings.text, ContainsSubstring("data:4: this row has 3 cells"));
}

TEST_CASE_METHOD(Reader, "a broken table is refused with its line") {
  CHECK_THROWS_WITH(read(csv + "No, never.,Nie.\n"), ContainsSubstring("data:4: this row has 3 cells"));
  CHECK_THROWS_WITH(read(csv + "\"Open,Offen\n"), ContainsSubstring("data:4: a quote opens here"));
  CHECK_THROWS_WITH(read("A dog runs.\nIt is old.\nYes, it is.\nSo what?\nWell.\n"),
                    ContainsSubstring("--source and --target"));
  CHECK_THROWS_WITH(read("\n \n"), ContainsSubstring("the file is empty"));

  CHECK_THROWS_WITH(read(R"(["a dog", "ein Hund"])"), ContainsSubstring("data:1: a JSON object should start here"));
  const std::string record = "{\"en\": \"a\", \"de\": \"b\"}\n";
  CHECK_THROWS_WITH(read(record + "{\"en\": \"a\", \"de\": \"b\n" + record),
                    ContainsSubstring("data:2: the JSON object"));
  CHECK_THROWS_WITH(read(record + "{\"en\": \"a\",}\n"), ContainsSubstring("data:2: not valid JSON"));
  CHECK_THROWS_WITH(read(record + "{\"en\": [1], \"de\": \"b\"}"),
                    ContainsSubstring("data:2: the field 'en' holds a list"));
  CHECK_THROWS_WITH(read(record + "{\"en\": " + std::string(100, '[')),
                    ContainsSubstring("data:2: the JSON is nested"));
}
