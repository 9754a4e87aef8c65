// TMX, XLIFF, PO and .xlsx.
#include "../../tools/fuzzers/workbook.hpp"
#include "catch.hpp"
#include "corpus_reader.hpp"

using namespace heed;
using namespace heed::test;

namespace {

std::string tmx(const std::string& units, const std::string& source = "en-GB") {
  return "<?xml version='1.0' encoding='UTF-8'?>\n<!DOCTYPE tmx SYSTEM 'tmx14.dtd'>\n<tmx><header srclang='" + source +
         "'/><body>\n" + units + "</body></tmx>\n";
}

/// From languages and segments in turn.
std::string tu(const Lines& parts) {
  std::string unit = "<tu><note>A note.</note>";
  for (std::size_t i = 0; i < parts.size(); i += 2)
    unit += "<tuv xml:lang='" + parts[i] + "'><prop type='a'>b</prop><seg>" + parts[i + 1] + "</seg></tuv>";
  return unit + "</tu>\n";
}

std::string xliff_1(const std::string& units, const std::string& target = "de") {
  return "<file source-language='en-US' target-language='" + target + "'><body>" + units + "</body></file>\n";
}

const std::string po_header = "# A remark\n#, fuzzy\nmsgid \"\"\nmsgstr \"\"\n\"Language: de_DE\\n\"\n\n";

std::string cell(const std::string& text) { return "<c t='inlineStr'><is><t>" + text + "</t></is></c>"; }
std::string row(const std::string& a, const std::string& b) { return "<row>" + cell(a) + cell(b) + "</row>"; }

}  // namespace

TEST_CASE_METHOD(Reader, "translators' files give the same pairs, in either direction") {
  const std::string memory = tmx(framed("<tu><tuv xml:lang='en-GB'><seg>\n  ",
                                        "</seg></tuv><tuv lang='DE_de'><seg><![CDATA[", "]]></seg></tuv></tu>"));
  const Lines forms{
      memory,
      "\n\n" + memory,
      "<xliff>" +
          xliff_1(framed("<trans-unit><source>", "</source><target state='final'>",
                         "</target><alt-trans><source>a</source><target>b</target></alt-trans></trans-unit>")) +
          "</xliff>",
      "<!-- <a> --><x:xliff srcLang='en' trgLang='de'><x:file>" +
          framed("<x:unit><x:segment><x:source>", "</x:source><x:target>",
                 "</x:target></x:segment><x:ignorable><x:source>a</x:source></x:ignorable></x:unit>") +
          "</x:file></x:xliff>",
      po_header + framed("#: a.c:1\nmsgctxt \"menu\"\nmsgid \"\"\n\"", "\\n\"\nmsgstr \"", "\"\n\n"),
      po_header + replace_all(framed("msgid \"", "\"\nmsgstr \"", "\"\n"), "ä", "\\303\\xa4"),
  };
  for (const std::string& form : forms) {
    CAPTURE(form);
    CHECK(read(form) == three);
    CHECK(warnings.text.empty());
    CHECK(read(gzipped(form), "EN,de") == three);
    CHECK(read(encoded("\uFEFF" + replace_all(form, "\n", "\r\n"), "UTF-16LE"), "1,2") == three);
    CHECK(read(form, "de,en").at(2) == "Gute Nacht. > Good night.");
    CHECK_THROWS_WITH(read(form, "en,fr"),
                      ContainsSubstring("3 in other languages") && ContainsSubstring("its languages are"));
  }
}

TEST_CASE_METHOD(Reader, "a translation memory's languages are chosen, and what is skipped is counted") {
  const std::string file =
      tmx(tu({"de", "Farbe", "en-US", "color", "en-GB", "colour"}) + tu({"en", "red", "fr", "rouge"}) +
          tu({"en", "blue", "de", " "}) + tu({"en", "go", "de", "geh", "de", "lauf"}));
  CHECK(read(file, "en-gb,en-us") == Lines{"colour > color"});
  CHECK(read(file, "en,de") == Lines{"color > Farbe", "colour > Farbe", "go > geh", "go > lauf"});
  CHECK_THAT(warnings.text, ContainsSubstring("data:4: both en-US and en-GB give pairs"));
  CHECK_THAT(warnings.text,
             ContainsSubstring("data:5: skipped 2 of 6 units, the first here: 1 in other languages, 1 untranslated"));
  CHECK_THROWS_WITH(read(file), ContainsSubstring("--columns") && ContainsSubstring("1 en, 2 de, 3 fr"));
  CHECK(read(tmx(tu({"de", "rot", "en", "red"}))) == Lines{"red > rot"});
  CHECK(read(tmx(tu({"de", "rot", "en", "red"}), "*all*")) == Lines{"rot > red"});
  CHECK_THAT(warnings.text, ContainsSubstring("--columns en,de"));
}

TEST_CASE_METHOD(Reader, "inline codes are left out") {
  CHECK(read(tmx(tu(
            {"en",
             "A <bpt>&lt;a title='<sub>no</sub>'&gt;</bpt><hi>red</hi><ept>&lt;/a&gt;</ept> <ph>{1}</ph> car &amp; me",
             "de", "Eins<ph>&lt;br/&gt;</ph>zwei<ph type='lb'/>drei"}))) == Lines{"A red car & me > Eins zwei drei"});
  CHECK_THAT(warnings.text, ContainsSubstring("data:4: inline codes are left out of 1 of 1 pairs"));
  CHECK(read("<xliff><segment><source><pc id='1'>a</pc><ph id='2'/>b</source><target><g>c</g><x ctype='lb'/>d<cp "
             "hex='E4'/>"
             "</target></segment></xliff>") == Lines{"ab > c dä"});
}

TEST_CASE_METHOD(Reader, "XLIFF's states, segments and files are heeded") {
  const auto unit = [](const std::string& state) {
    return "<trans-unit><source>a</source><target state='" + state + "'>b</target></trans-unit>";
  };
  const std::string segments =
      "<trans-unit><source>A. B. C.</source><seg-source><mrk mtype='seg' mid='1'>A.</mrk> <mrk mtype='seg' "
      "mid='2'>B.</mrk> "
      "<mrk mtype='seg' mid='3'>C.</mrk></seg-source><target><mrk mtype='seg' mid='3'><g>Z.</g></mrk> "
      "<mrk mtype='seg' mid='1'>X.</mrk><mrk mtype='seg' mid='2'/></target></trans-unit>";
  const std::string german =
      xliff_1(unit("needs-review-translation") + "<group translate='no'>" + unit("final") + "</group>" + segments);
  CHECK(read("<xliff>" + german + "</xliff>") == Lines{"A. > X.", "C. > Z."});
  CHECK_THAT(warnings.text, ContainsSubstring("1 fuzzy, 1 not to be translated, 1 untranslated"));
  const std::string both = "<xliff>" + german + xliff_1(unit("translated"), "fr") + "</xliff>";
  CHECK(read(both, "fr,en") == Lines{"b > a"});
  CHECK_THROWS_WITH(read(both), ContainsSubstring("data:2: the languages change here"));
}

TEST_CASE_METHOD(Reader, "broken XML is refused with its line, and no entity is expanded") {
  const std::string good = tu({"en", "a", "de", "b"});
  CHECK_THROWS_WITH(read(tmx(good + tu({"en", "a & b"}))), ContainsSubstring("data:5: not valid XML"));
  CHECK_THROWS_WITH(read(tmx(good + tu({"en", "a&nbsp;b"}))),
                    ContainsSubstring("data:5: heed does not expand the entity 'nbsp'"));
  CHECK_THROWS_WITH(
      read("<!DOCTYPE tmx [<!ENTITY other SYSTEM '" + scratch.write("other", "text") + "'>]><tmx>&other;</tmx>"),
      ContainsSubstring("the entity 'other'"));
  CHECK_THROWS_WITH(read("<tmx><body>" + good), ContainsSubstring("cut off inside <body>"));
  CHECK_THROWS_WITH(read("<?xml version='1.0'?><resources/>"), ContainsSubstring("XML of <resources>"));
  CHECK(read("<b>Go</b>\t<b>Geh</b>\n") == Lines{"<b>Go</b> > <b>Geh</b>"});
}

TEST_CASE_METHOD(Reader, "a PO file's plurals are pairs, and its doubtful entries are counted") {
  const std::string entries = joined({"#, c-format, fuzzy", R"(#| msgid "old")", R"(msgid "a")", R"(msgstr "b")",  //
                                      "#, fuzzy", R"(#~ msgid "c")", R"(#~ msgstr "d")",                           //
                                      R"(msgid "a \"file\"")", R"(msgid_plural "files")", R"(msgstr[0] "Datei")",
                                      R"(msgstr[1] "Dateien")", R"(msgid "e")", R"(msgstr "")"});
  CHECK(read(po_header + entries) == Lines{"a \"file\" > Datei", "files > Dateien"});
  CHECK_THAT(warnings.text,
             ContainsSubstring("data:9: skipped 3 of 5 units, the first here: 1 fuzzy, 1 obsolete, 1 untranslated"));
  CHECK(read(encoded(joined({R"(msgid "")", R"(msgstr "")", R"("Content-Type: text/plain; charset=ISO-8859-13\n")",
                             R"(msgid "river")", R"(msgstr "upė")"}),
                     "ISO-8859-13")) == Lines{"river > upė"});
  CHECK(read("msgid,msgstr\n\"a\",\"b\"\n", "msgid,msgstr") == Lines{"a > b"});

  CHECK_THROWS_WITH(read("msgid \"a\"\nmsgstr \"b\n"), ContainsSubstring("data:2: the string does not end"));
  CHECK_THROWS_WITH(read("msgid \"a \"b\"\"\n"), ContainsSubstring("data:1: text stands outside"));
  CHECK_THROWS_WITH(read("msgid \"a\"\n\nmsgid \"b\"\nmsgstr \"c\"\n"),
                    ContainsSubstring("data:3: the entry has a second msgid"));
  CHECK_THROWS_WITH(read(po_header + "msgid \"a\"\n"), ContainsSubstring("data:7: this entry has no msgstr"));
}

TEST_CASE_METHOD(Reader, "a workbook's cells are read as they are shown, or a warning says not") {
  const std::string strings =
      "<si><r><t>A </t></r><r><t>dog</t></r></si><si><t>犬_x000D_\nだ_x005F_x0041_</t><rPh><t>イヌ</t></rPh></si>";
  const std::string rows =
      "<row r='2'><c r='B2' t='s'><v>0</v></c><c r='D2' t='s'><v>1</v></c></row>"
      "<row r='5'><c r='B5'><v>0.30000000000000004</v></c><c r='D5' t='str'><f>A1</f><v>a third</v></c></row>"
      "<row r='7'><c r='B7' t='b'><v>1</v></c><c r='D7' s='1'><v>45000</v></c></row>";
  CHECK(read(zipped(workbook_parts({rows}, strings))) ==
        Lines{"A dog > 犬  だ_x0041_", "0.3 > a third", "TRUE > 45000"});
  CHECK_THAT(warnings.text, ContainsSubstring("data:7: dates"));
  CHECK_THROWS_WITH(read(zipped(workbook_parts({rows}))), ContainsSubstring("data:2: a cell refers to a text"));
}

TEST_CASE_METHOD(Reader, "the sheets with the columns are read, and the others are named") {
  const std::string header = row("English", "German");
  const std::string book = zipped(workbook_parts({"<row>" + cell("Read me") + "</row>", header + row("a", "b"), "",
                                                  row("English", "French") + row("c", "d"), header + row("e", "f")}));
  CHECK(read(book) == Lines{"a > b", "e > f"});
  CHECK_THAT(warnings.text, ContainsSubstring("left out: S1, S4\n"));
  CHECK(read(gzipped(book), "french,english") == Lines{"d > c"});
  CHECK_THROWS_WITH(read(zipped(workbook_parts({""}))), ContainsSubstring("the workbook is empty"));
}
