// Labelled texts, tags and choices, and tables that keep all their columns.
#include "data/labelled/labelled.hpp"

#include "catch.hpp"
#include "data/multiple_choice.hpp"
#include "data/rows.hpp"
#include "saved.hpp"
#include "support/words.hpp"

namespace heed::test {
namespace {

LabelledTexts labelled(std::string_view content, const LabelRequest& request = {}) {
  const Scratch scratch;
  return read_labelled({scratch.write("data", content)}, request, {});
}

/// All that was read, in one form.
std::string relabelled(std::string_view content, const LabelRequest& request = {}) {
  const LabelledTexts data = labelled(content, request);
  return labelled_json_lines(data, data.texts);
}

/// Rows whose texts all differ, with these cells after them in turn.
std::string rows_with(const std::string& header, const Lines& cells, int count = 60) {
  std::string table = header + '\n';
  for (int i = 0; i < count; ++i) table += "this is text number " + std::to_string(i) + cells[i % cells.size()] + '\n';
  return table;
}

}  // namespace

TEST_CASE("questions and their answers read the same however they are saved") {
  const std::string form = GENERATE(
      as<std::string>(),
      R"({"id": "1", "context": "Zoë had 12, 1 and 1", "question": "How many?", "answers": {"text": ["1"], "answer_start": [12]}})",
      R"({"version": "2", "data": [{"title": "A", "paragraphs": [{"context": "Zoë had 12, 1 and 1", "qas": [
          {"question": "Why?", "answers": []}, {"question": "How many?", "answers": [{"answer_start": 13, "text": "1"}]}]}]}]})",
      R"({"context": "Zoë had 12, 1 and 1", "question": "How many?", "answers": {"text": "1.", "answer_start": "12"}})",
      "question,context,answers\nHow many?,\"Zoë had 12, 1 and 1\",\"{'text': array(['1'], dtype=object), "
      "'answer_start': array([12], dtype=int32)}\"\n",
      R"({"passage": "Zoë had 12, 1 and 1", "question": "How many?", "answer": 1})",
      "\uFEFFQuestion;Context;Answer\r\nHow many?;Zoë had 12, 1 and 1;1 \r\n");
  CAPTURE(form);
  const std::string clean =
      R"({"question":"How many?","context":"Zoë had 12, 1 and 1","answers":["1"],"answer_start":12})"
      "\n";
  CHECK(relabelled(form) == clean);
  CHECK(relabelled(replace_all(clean, ":12", ":18")) == replace_all(clean, ":12", ":18"));
}

TEST_CASE("answers that are not in their passages are classes, or a slip") {
  const std::string columns = "context,question,answer";
  CHECK(labelled(rows_with(columns, {",is it so?,yes", ",is it not so?,no"})).fields == "question, context > answer");
  CHECK(labelled(rows_with(columns, {",what is it?,TEXT  Number"})).texts[0].answers[0] == "text number");
  CHECK(labelled("question,context,answer\nWho?,It was Zoë.,ZOË\n").texts[0].answers[0] == "Zoë");
  CHECK_THROWS_WITH(labelled(rows_with(columns, {",what is it?,text", ",what?,number", ",and now?,word"})),
                    ContainsSubstring(":4: the answer 'word' is not in its passage"));
  CHECK_THROWS_WITH(labelled("text,label\na b,c\n", {.task = EncoderTask::answer}),
                    ContainsSubstring("QUESTION,PASSAGE,ANSWER"));
}

TEST_CASE("labelled rows read the same however they are saved") {
  const std::string clean =
      "text,label\nI lost my card,lost\n\"Where is it, then?\",arrival\nIt was stolen today,lost\n";
  const std::string form = GENERATE_COPY(
      as<std::string>(),
      "\uFEFFText;Label\r\nI lost my card;lost \r\nWhere is it, then?;arrival\r\n;\r\nIt was stolen today;lost\r\n",
      "lost\tI lost my card\narrival\tWhere is it, then?\nlost\tIt was stolen today\n",
      "Tickets of May\n\nid\tCustomer message\tTicket type\n7\tI lost my card\tlost\n8\tWhere is it, then?\tarrival\n"
      "9\tIt was stolen today\tlost\n",
      R"({"version": 1, "data": [{"text": "I lost my card", "label": "lost"}, {"label": ["arrival"], "id": 2,
          "text": "Where is it, then?"}, {"text": "It was stolen today", "label": "lost"}, {"text": "no label"}]})",
      encoded("\uFEFF" + clean, "UTF-16LE"));
  CHECK(relabelled(form) == relabelled(clean));
  CHECK(labelled(clean).texts[1].place.ends_with("data:3"));
}

TEST_CASE("the kind of label is told from the data") {
  using enum EncoderTask;
  const auto [header, cells, task, labels] = GENERATE(table<std::string, Lines, EncoderTask, Lines>(
      {{"text,stars", {",1", ",5", ",3"}, classify, {"1"}},
       {"text,score", {",1.5", ",2", ",N/A"}, regress, {}},
       {"text,topic", {",\"Food, Drink\"", ",Travel"}, classify, {"Food, Drink"}},
       {"text,tags", {",a|b", ",a", ",b", ","}, classify, {"a", "b"}},
       {"text,tags", {",\"a, b\"", ",a", ",b"}, classify, {"a", "b"}},
       {"text,labels", {",\"['a', 'b']\"", ",['a']"}, classify, {"a", "b"}},
       {"text,labels", {",\"[1, 0, 1]\"", ",\"[0, 1, 0]\""}, classify, {"0", "2"}},
       {"comment_text,rude,spam", {",1,1", ",0,1", ",0,0"}, classify, {"rude", "spam"}}}));
  const LabelledTexts data = labelled(rows_with(header, cells));
  CAPTURE(header, cells);
  CHECK(data.task == task);
  CHECK(data.texts[0].labels == labels);
  CHECK(data.has_several_labels == (labels.size() > 1));
  CHECK(relabelled(relabelled(rows_with(header, cells))) == relabelled(rows_with(header, cells)));
}

TEST_CASE("two texts are a pair, with a label or for embeddings") {
  const std::string pairs =
      "question,answer\nWho wrote this book,It was an old poet\nWhere is the station,Just down the road\n";
  CHECK(labelled(pairs).task == EncoderTask::embed);
  CHECK(labelled(pairs, {.columns = "answer,question"}).texts[0].pair == "Who wrote this book");
  const LabelledTexts data = labelled(
      "premise,hypothesis,label\nA dog runs on grass,It is outside in the open,yes\n"
      "A cat sleeps all day,It runs around the house,no\n");
  CHECK(data.task == EncoderTask::classify);
  CHECK(data.text_columns == Lines{"premise", "hypothesis"});
  CHECK(label_key("Spam ") == label_key("spam"));
  CHECK(label_key("1.0") == label_key("1"));
}

TEST_CASE("labels that could be misread are refused with their line") {
  CHECK_THROWS_WITH(labelled(rows_with("text,team,priority", {",a,low", ",b,high"})),
                    ContainsSubstring("which column holds the labels") && ContainsSubstring("3 priority"));
  const std::string commas = rows_with("text;price", {";3,5", ";4"});
  CHECK_THROWS_WITH(labelled(commas), ContainsSubstring("data:2: '3,5' may be a number"));
  CHECK(labelled(commas, {.task = EncoderTask::regress}).texts[0].number == 3.5);
  CHECK_THROWS_WITH(labelled(rows_with("text;price", {";1,234"}), {.task = EncoderTask::regress}),
                    ContainsSubstring("thousands"));
  CHECK_THROWS_WITH(labelled(rows_with("text,score", {",0.5"}) + "the last of them,high\n"),
                    ContainsSubstring("data:62: 'high' is not a number"));
}

TEST_CASE("tags read the same from CoNLL, tagged words and spans") {
  const std::string expected =
      R"({"text":"Zoë Li saw Rome","spans":[{"start":0,"end":6,"label":"PER"},{"start":11,"end":15,"label":"LOC"}]})"
      "\n"
      R"({"text":"#hi there","spans":[]})"
      "\n";
  const std::string form = GENERATE_COPY(
      as<std::string>(), "Zoë\tB-PER\nLi\tI-PER\nsaw\tO\nRome\tB-LOC\n\t\n#hi\tO\nthere\tO",
      "-DOCSTART- -X- O\r\n\r\nZoë NNP I-PER\r\nLi NNP I-PER\r\nsaw VBD O\r\nRome NNP I-LOC\r\n\r\n#hi X O\r\nthere X "
      "O\r\n",
      "# id = 1\nZoë B-PER\nLi E-PER\nsaw O\nRome S-LOC\n\n\n#hi O\nthere O\n",
      R"({"tokens": ["Zoë", "Li", "saw", "Rome"], "ner_tags": ["B-PER", "I-PER", "O", "B-LOC"]}
         {"tokens": ["#hi", "there"], "ner_tags": ["O", "O"]})",
      R"({"text": "Zoë Li saw Rome", "label": [[10, 15, "LOC"], [0, 6, "PER"]]} {"text": "#hi there", "label": []})",
      expected);
  CHECK(relabelled(form) == expected);
}

TEST_CASE("broken tags are refused with their line") {
  CHECK_THROWS_WITH(labelled("a O\nb B-X\nc\n", {.task = EncoderTask::tag}), ContainsSubstring("data"));
  CHECK_THROWS_WITH(labelled(R"({"text": "abc", "spans": [[0, 9, "X"]]})"), ContainsSubstring("data:1: the span"));
  CHECK_THROWS_WITH(labelled(R"({"text": "abc", "spans": [[0, 2, "X"], [1, 3, "Y"]]})"), ContainsSubstring("overlap"));
  CHECK_THROWS_WITH(labelled(R"({"tokens": ["a", "b"], "tags": ["O"]})"), ContainsSubstring("one length"));
  CHECK_THROWS_WITH(labelled(R"({"tokens": ["a"], "tags": [3]})"), ContainsSubstring("write their names"));
}

TEST_CASE("choices are read by their usual names, or by the columns that are listed") {
  const Scratch scratch;
  const auto read = [&](std::string_view content, const std::string& columns = "") {
    return read_choices(scratch.write("data", content), columns, {});
  };
  CHECK(read(R"({"sentence_bad": "b", "sentence_good": "a"})")[0].choices == Lines{"a", "b"});
  CHECK(read("wrong,right,context\nb,a,c\n", "right,wrong")[0].context == "c");
  for (const std::string answer : {"1", R"("B")", R"("y")"})
    CHECK(read(R"({"ctx": "c", "endings": ["x", "y"], "label": )" + answer + "}")[0].right == 1);
  CHECK(read(R"({"prompt": "what are my options", "completion": "none"})").empty());
  CHECK_THROWS_WITH(read(R"({"choices": ["x", "y"], "answer": 2})"), ContainsSubstring("data:1: the answer '2'"));
  CHECK_THROWS_WITH(read(R"({"choices": ["x", "y"]})"), ContainsSubstring("no 'answer'"));
  for (const std::string columns : {"", "A,B,C"})
    CHECK(read("question,A,B,C,answer\nq,C,x,y,C\nr,x,y,,A\n", columns)[0].right == 2);
  CHECK(read(R"({"choices": {"text": ["x", "y"], "label": ["1", "2"]}, "answerKey": "2"})")[0].right == 1);
  CHECK(read(R"({"choices": ["3", "0"], "answer": 0} {"choices": ["4", "5"], "answer": 1})")[0].right == 0);
  CHECK(read(R"({"choices": ["3", "0"], "answer": "0"} {"choices": ["4", "5"], "answer": "5"})")[0].right == 1);
  CHECK_THROWS_WITH(read(R"({"choices": ["3", "0"], "answer": 0})"), ContainsSubstring("as letters"));
}

TEST_CASE("dates are no labels, and a model's own column of labels comes first") {
  CHECK(labelled(rows_with("text,day,team", {",2026-03-01,a", ",02.03.2026,b"})).label_columns == Lines{"team"});
  const std::string both = rows_with("text,urgent,label", {",yes,a", ",no,b"});
  CHECK(labelled(both).texts[0].labels == Lines{"a"});
  CHECK(labelled(both, {.label_columns = {"urgent"}}).texts[0].labels == Lines{"yes"});
}

TEST_CASE("a cell that looks like a formula stays text in CSV") {
  CHECK(csv_line(Lines{"=1+1", "@a", "-x", "+1 555", "-3.5", "a,\"b\"", "x;=y", "plain"}) ==
        "'=1+1,'@a,'-x,'+1 555,-3.5,\"a,\"\"b\"\"\",\"x;=y\",plain\n");
}

}  // namespace heed::test
