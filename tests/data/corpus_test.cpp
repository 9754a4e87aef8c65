#include "data/corpus.hpp"

#include <random>

#include <heed/error.hpp>

#include "catch.hpp"
#include "corpus_reader.hpp"
#include "data/records.hpp"

using namespace heed;
using namespace heed::test;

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
      framed("fry\tltz_Latn\t", "\t", "\n"),
      framed("fry\t", "\tltz\t", "\tmade by me\n"),
      "source;target;a;b\n" + framed("fry;ltz;", ";", "\n"),
      "Quenya,German\n" + csv,
      "| English | German |\n|:--|--:|\n" + framed("| ", " | ", " |\n"),
      "# Pairs\n\nSome \"words\".\n\n**Quenya** | Sindarin\n--- | ---\n" + framed("", " | ", "\n") + "\nThe end.\n",
      "| | |\n|-|-|\n" + framed("|", "|", "|\n\n"),
      "+----+----+\n| en | de |\n+----+----+\n" + framed("| ", " | ", " |\n") + "+----+----+\n",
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
  CHECK_THROWS_WITH(read("7\tA dog runs.\tEin Hund läuft.\tby me\n8\tGo.\tGeh.\tby you\n"),
                    ContainsSubstring("2 (\"A dog runs.\")"));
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
                    ContainsSubstring("data:2: not valid JSON"));
  CHECK_THROWS_WITH(read(record + "{\"en\": \"a\",}\n"), ContainsSubstring("data:2: not valid JSON"));
  CHECK_THROWS_WITH(read(record + "{\"en\": [1], \"de\": \"b\"}"),
                    ContainsSubstring("data:2: the field 'en' holds a list"));
  CHECK_THROWS_WITH(read(record + "{\"en\": " + std::string(100, '[')),
                    ContainsSubstring("data:2: the JSON is nested"));
}

TEST_CASE_METHOD(Reader, "columns that hardly vary are passed over, unless they are needed") {
  CHECK(read(framed("fry\tltz\t", "\t", "\n")) == three);
  CHECK_THAT(warnings.text, ContainsSubstring("column '3' as source"));
  CHECK(read(framed("eng\tdeu\t", "\t", "\n")) == three);
  CHECK(read(framed("en,\"", "\",de,\"", "\"\n")) == three);
  CHECK_THROWS_WITH(read(framed("en\tde\t", "\t", "\n"), "en,de"), ContainsSubstring("no column 'en'"));
  CHECK(read("yes , a dog ||| ja , ein Hund\nno , a cat ||| nein , eine Katze\n").at(1) ==
        "no , a cat > nein , eine Katze");
  CHECK(read("s1\ta b\tc d\ns2\te f\tg h\ns3\ti j\tk l\n").at(2) == "i j > k l");
  CHECK(read("so good\tyes\nso fine\tyes\nso bad\tno\nso nice\tyes\n").at(2) == "so bad > no");
  CHECK(read("Go on.\tLos.\tby A\nGo on.\tWeiter.\tby B\nStop it.\tHalt.\tby C\nStop it.\tAus.\tby D\n").at(1) ==
        "Go on. > Weiter.");
}

TEST_CASE_METHOD(Reader, "a separator inside quotes or used as punctuation is none, and a tie is asked about") {
  for (const std::string inner : {"; ", ";", "|", "\t"}) {
    const std::string cell = 'a' + inner + 'b';
    CHECK(read(joined(Lines(3, replace_all(R"("X","X")", "X", cell)))) == Lines(3, replace_all("X > X", "X", cell)));
  }
  CHECK(read("a, b;c\nd, e;f\n") == Lines{"a, b > c", "d, e > f"});
  CHECK(read("a; b,c\nd; e,f\n") == Lines{"a; b > c", "d; e > f"});
  CHECK(read("1,5;one and a half\n2,5;two and a half\n").at(0) == "1,5 > one and a half");
  CHECK_THROWS_WITH(read("a,b;c\nd,e;f\n"),
                    ContainsSubstring("data:1: both ';' and ','") && ContainsSubstring("sep=;"));
  CHECK(read("sep=,\na,b;c\nd,e;f\n") == Lines{"a > b;c", "d > e;f"});
}

TEST_CASE_METHOD(Reader, "a first row with one known name is never taken either way in silence") {
  CHECK(read("sorbian,english\nwoda,water\ndom,house\n") == Lines{"woda > water", "dom > house"});
  CHECK_THAT(warnings.text, ContainsSubstring("data:1: this row is taken for a header"));
  CHECK(read("answer,Antwort\nwater,Wasser\n") == Lines{"answer > Antwort", "water > Wasser"});
  CHECK_THAT(warnings.text, ContainsSubstring("data:1: this row is read as a pair"));
}

TEST_CASE_METHOD(Reader, "Markdown tables are joined if they have one header") {
  const std::string table = "|en|de|\n|---|---|\n|a \\| b|c|\n| - | - |\n";
  CHECK(read(table + "\nMore:\n\n" + table) == Lines{"a | b > c", "- > -", "a | b > c", "- > -"});
  CHECK_THAT(warnings.text, ContainsSubstring("data:6: lines outside the table"));
  CHECK_THROWS_WITH(read(table + "\n|en|fr|\n|-|-|\n|a|b|\n"), ContainsSubstring("data:6: a table with other columns"));
  CHECK(read("|Go.|Geh.|\n|-|-|\n|Stop.|Halt.|\n") == Lines{"Go. > Geh.", "Stop. > Halt."});
}

TEST_CASE_METHOD(Reader, "JSON records are found at any depth") {
  const auto list = [](const std::string& members) { return members.substr(0, members.size() - 1); };
  const std::string records = list(framed(R"({"no": 1, "en": ")", R"(", "de": ")", "\"},"));
  std::string keyed;
  for (int id = 0; const std::string& pair : three)
    keyed += "\"k" + std::to_string(id++) + R"(": {"en": ")" + replace_all(pair, " > ", R"(", "de": ")") + "\"},";
  const Lines forms{
      R"({"version": 1, "name": "my set", "about": "it is small", "data": [)" + records + "]}",
      R"({"fields": [{"name": "en", "type": "text"}], "data": {"rows": [)" + records + "]}}",
      R"([{"title": "A day", "genre": "talk", "turns": [)" + records + R"(], "tags": ["a"]}])",
      '{' + list(keyed) + '}',
      R"({"about": {"by": "me"}, "pairs": {)" + list(keyed) + "}}",
      framed(R"({"id": "a", "pair": {"en": ")", R"(", "de": ")", "\"}, \"meta\": {\"n\": 1}}\n"),
      framed(R"({"en": ")", R"(", "de": ")", R"(", "words": [{"form": "a", "lemma": "b"}], "by": {"name": "me"}})"),
      framed(R"({"en": "web", "translation": {"en": ")", R"(", "de": ")", "\"}}\n"),
  };
  for (const std::string& form : forms) {
    CAPTURE(form);
    CHECK(read(form) == three);
    CHECK(read(form, "en,de") == three);
  }
  CHECK(read(forms[2], "turns.en,turns.de") == three);
  CHECK(read(forms[2], "title,de").at(2) == "A day > Gute Nacht.");
  CHECK_THROWS_WITH(read(forms[2], "en,fr"), ContainsSubstring("no column 'fr'") && ContainsSubstring("3 de"));

  const std::string sides =
      framed(R"({"source": {"lang": "en", "text": ")", R"("}, "target": {"lang": "de", "text": ")", "\"}}\n");
  CHECK(read(sides) == three);
  CHECK_THROWS_WITH(read(R"({"messages": [{"role": "user", "content": "a b"}, {"role": "bot", "content": "c d"}]})"),
                    ContainsSubstring("unclear which columns"));
  CHECK(read(sides, "target.text,source.text").at(2) == "Gute Nacht. > Good night.");
  CHECK(read(R"({"data": [{"en": "a"}, {"de": "b"}, {"en": "c", "de": "d"}]})", "en,de") ==
        Lines{"a > ", " > b", "c > d"});
}

TEST_CASE_METHOD(Reader, "JSON says when it joins splits or leaves objects out") {
  const std::string splits = R"({"train": [{"en": "a", "de": "b"}], "test": [{"en": "c", "de": "d"}]})";
  CHECK(read(splits, "en,de") == Lines{"a > b", "c > d"});
  CHECK_THAT(warnings.text, ContainsSubstring("--columns test.en,test.de"));
  CHECK(read(splits, "test.en,test.de") == Lines{"c > d"});
  CHECK(read("{\"a\": {\"en\": \"long one\", \"de\": \"lange\"},\n\"b\": {\"c\": {\"en\": \"x\", \"de\": \"y\"}}}",
             "a.en,a.de") == Lines{"long one > lange"});
  CHECK_THAT(warnings.text, ContainsSubstring("data:2: objects that have 'en' and 'de'"));
}

TEST_CASE_METHOD(Reader, "requested fields are found past the sample, on one line longer than a line's limit") {
  std::string file = R"({"authors": [)";
  while (file.size() <= max_line_bytes) file += R"({"name": ")" + std::string(1000, 'a') + R"(", "town": "b"},)";
  CHECK(read(file + R"({}], "data": [{"en": "a", "de": "b"}]})", "en,de") == Lines{"a > b"});
}

TEST_CASE_METHOD(Reader, "one column keeps its line breaks and indents") {
  const auto column = [&](const std::string& bytes, const std::string& name = "") {
    Lines cells;
    read_records(TextStream(scratch.write("data", bytes), {}), ColumnRequest::text(name), [&](const Record& record) {
      if (!record.cells.at(0).empty()) cells.push_back(record.cells[0]);
    });
    return cells;
  };
  const Lines documents{"  if a:\r\n\tb, \"c\"\n\n|x|y|\n|-|-|\n", " two words "};
  const std::string quoted = '"' + replace_all(documents[0], "\"", "\"\"") + '"';
  const std::string json = R"("  if a:\r\n\tb, \"c\"\n\n|x|y|\n|-|-|\n")";
  CHECK(column("id,text\r\n1," + quoted + "\r\n2,\r\n3, two words \r\n") == documents);
  CHECK(column("n\tbody\n1\t" + quoted + "\n2\t two words \n") == documents);
  CHECK(column("content\n" + quoted + "\n two words \n") == documents);
  CHECK(column(R"({"title": "A rather long title, longer than the text", "text": )" + json +
               "}\n{\"text\": \" two words \"}") == documents);
  CHECK(column(R"({"a": {"body": )" + json + R"(}}{"a": {"body": " two words "}})", "a.body") == documents);
  CHECK(column("text\n\"" + std::string(5000, '\n') + "a\"\n") == Lines{std::string(5000, '\n') + 'a'});
  CHECK(column(tsv, "2").at(2) == "Gute Nacht.");
  CHECK_THROWS_WITH(column("en\tde\n" + tsv),
                    ContainsSubstring("which column holds the text; name one of: 1 en, 2 de"));
}
