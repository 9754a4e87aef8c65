// Documents, conversations, texts and prompts, whatever file they come in.
#include <unistd.h>

#include <array>
#include <filesystem>
#include <future>

#include "catch.hpp"
#include "corpus_reader.hpp"
#include "data/documents.hpp"
#include "data/prompts.hpp"
#include "data/texts.hpp"
#include "strings.hpp"

using namespace heed;
using namespace heed::test;

namespace {

struct RecordFiles : Reader {
  Documents documents(const std::string& bytes, const std::string& name = "data",
                      const std::optional<std::string>& column = {}) {
    warnings.text.clear();
    return read_documents({{scratch.write(name, bytes)}, column}, {"", warnings.sink()});
  }

  /// Each as "role: content | role: content".
  Lines conversations(const std::string& bytes, const std::optional<std::string>& column = {}) {
    Lines shown;
    for (const auto& messages : documents(bytes, "data", column).conversations) {
      shown.emplace_back();
      for (const auto& [role, content] : messages)
        shown.back().append(shown.back().empty() ? "" : " | ").append(role).append(": ").append(content);
    }
    return shown;
  }

  /// Each as "line text".
  Lines texts(const std::string& bytes, const std::string& name = "data", const std::string& column = "") {
    TextReader reader(scratch.write(name, bytes), column, {"", warnings.sink()});
    Lines all;
    for (std::string text; reader.next(text);) all.push_back(std::to_string(reader.line_number()) + ' ' + text);
    return all;
  }
};

}  // namespace

TEST_CASE_METHOD(RecordFiles, "records are told from plain text by their content") {
  const Lines expected{"A dog runs.", "Yes,\n\"it\" does."};
  const std::string first = R"("A dog runs.")", second = R"("Yes,\n\"it\" does.")";
  const Lines forms{
      "[{\"text\": " + first + "}, {\"text\": " + second + "}]",
      "{\"id\": 1, \"text\": " + first + "}\n{\"id\": 2, \"text\": " + second + "}\n",
      "{\n \"rows\": [\n  {\"body\": " + first + "},\n  {\"body\": " + second + "}\n ]\n}\n",
      first + '\n' + second + '\n',
      "[\n" + first + ",\n" + second + "\n]",
      "id,text\n1,A dog runs.\n2,\"Yes,\n\"\"it\"\" does.\"\n",
      "id;review\n1;A dog runs.\n2;\"Yes,\n\"\"it\"\" does.\"\n",
      "text\tstars\nA dog runs.\t5\n\"Yes,\n\"\"it\"\" does.\"\t4\n",
  };
  for (const std::string& form : forms) {
    CAPTURE(form);
    for (const char* name : {"data", "data.json", "data.txt"}) CHECK(documents(form, name).texts == expected);
    CHECK(documents(gzipped(form)).texts == expected);
    CHECK(documents(encoded("\uFEFF" + form, "UTF-16LE")).texts == expected);
    CHECK(documents(form, "data.csv", "0").texts == Lines{form});
  }
}

TEST_CASE_METHOD(RecordFiles, "plain text that looks a little like records stays whole") {
  const std::string text = GENERATE(
      "Yes, it does.\nNo, it does not.\nWell, perhaps.\nSo, what?\n", "Text, images and sound\nOne, two\n",
      "\"Stop!\"\n\"Why?\"\n", "[1] A footnote.\n", "{name} has left.\n", "# Settings\n\n```json\n{\"a\": 1}\n```\n",
      "| en | de |\n|--|--|\n| a | b |\n", "dog\tHund\ncat\tKatze\nowl\tEule\nfox\tFuchs\n", "text\nword\n",
      "import a,b\nx = f(a,b)\ny = f(b,a)\nz = f(x,y)\n");
  CHECK(documents(text).texts == Lines{text});
}

TEST_CASE_METHOD(RecordFiles, "an end-of-text marker ends a document") {
  CHECK(documents("One.\n<|endoftext|>\r\nTwo.<|endoftext|><|endoftext|>\n").texts == Lines{"One.\n", "Two."});
  CHECK(documents(R"({"text": "One.<|endoftext|>Two."})").texts == Lines{"One.", "Two."});
  CHECK((documents(repeated("Ünë 川.<|endoftext|>\n", 50'000)).texts == Lines(50'000, "Ünë 川.")));
}

TEST_CASE_METHOD(RecordFiles, "a table of one column needs no header") {
  const Lines sentences{"Yes, it does.", "No, it does not.", "Well, it \"might\"."};
  CHECK(documents(joined(sentences), "a.csv").texts == sentences);
  CHECK(documents("\"Yes, it does.\"\n\"No, it does not.\"\n\"Well, it \"\"might\"\".\"\n", "a.csv").texts ==
        sentences);
  CHECK(documents("review\n" + joined(sentences), "a.tsv").texts == sentences);
  CHECK(documents("\"Stop,\" he said.\nShe went on.\n", "a.csv").texts == Lines{"\"Stop,\" he said.", "She went on."});
  CHECK(documents("dog\ncat\nowl\n", "a.csv").texts == Lines{"dog", "cat", "owl"});
  CHECK(documents("\"One.\"\n\"Two.\"\n", "a.jsonl").texts == Lines{"One.", "Two."});
}

TEST_CASE_METHOD(RecordFiles, "records with their text under another key are never lost in silence") {
  const std::string text = "{\"text\": \"a b\"}", other = "{\"id\": \"x1\", \"content\": \"c d\"}";
  const auto names_both = ContainsSubstring("'content' where others have 'text'");
  CHECK_THROWS_WITH(documents(joined({text, other, other})), ContainsSubstring("data:2: ") && names_both);
  CHECK_THROWS_WITH(documents(R"({"rows": [)" + other + ',' + text + "]}"), names_both);
  CHECK_THROWS_WITH(documents(repeated(text + '\n', 9000) + other), ContainsSubstring("data:9001: ") && names_both);
  CHECK(documents(joined({text, other, other}), "data", "text").texts == Lines{"a b"});
  CHECK_THAT(warnings.text, ContainsSubstring("data:2: records that have no 'text' count as empty: 2"));
  CHECK(documents(joined({text, R"({"id": "x2"})", R"({"text": null, "by": "me"})"})).texts == Lines{"a b"});
}

TEST_CASE_METHOD(RecordFiles, "every form of conversation gives the same messages") {
  const std::string user = R"({"role": "user", "content": "Add.\n\n1 2"})",
                    answer = R"({"content": "3", "role": "assistant"})";
  const Lines records{
      R"({"id": "a", "messages": [)" + user + ',' + answer + R"(], "tags": [{"name": "sums"}]})",
      R"({"conversations": [{"from": "human", "value": "Add.\n\n1 2"}, {"from": "gpt", "value": "3"}]})",
      R"({"completion": [)" + answer + R"(], "prompt": [)" + user + "]}",
      R"({"messages": [{"role": "user", "content": [{"type": "text", "text": "Add.\n\n"}, {"type": "text", "text": "1 2"}]},)" +
          answer + "]}",
      '[' + user + ',' + answer + ']',
      R"({"instruction": "Add.", "input": "1 2", "output": "3", "text": "all of it again"})",
      R"({"instruction": "Add.\n\n1 2", "input": "", "output": 3})",
      R"({"prompt": "Add.\n\n1 2", "completion": "3"})",
  };
  const Lines expected(2, "user: Add.\n\n1 2 | assistant: 3");
  for (const std::string& record : records) {
    CAPTURE(record);
    CHECK(conversations(joined({record, record})) == expected);
    CHECK(conversations(joined({"[", record + ',', record, "]"})) == expected);
    if (record[0] == '{') CHECK(conversations(joined({R"({"data": [)", record + ',', record, "]}"})) == expected);
  }
  CHECK(conversations("instruction,input,output\nAdd.,1 2,3\n\"Add.\n\n1 2\",,3\n") == expected);
  CHECK(conversations("ask;tell\n\"Add.\n\n1 2\";3\n\"Add.\n\n1 2\";3\n", "ask,tell") == expected);
  CHECK(conversations(R"({"messages": [)" + user + ',' + answer + R"(], "system": "Be brief."})") ==
        Lines{"system: Be brief. | " + expected[0]});
  CHECK(documents(records[5], "data", "output").texts == Lines{"3"});
}

TEST_CASE_METHOD(RecordFiles, "a conversation that cannot be read whole is refused with its line") {
  const std::string user = R"({"role": "user", "content": "a"})", answer = R"({"role": "assistant", "content": "b"})";
  const auto chat = [](const std::string& messages) { return R"({"messages": [)" + messages + "]}"; };
  const auto [second, cause] = GENERATE_COPY(table<std::string, std::string>({
      {chat(user), "no turn of the assistant"},
      {chat(""), "holds no messages"},
      {R"({"text": "plain"})", "holds no messages"},
      {chat(user + R"(, {"speaker": "assistant", "content": "b"})"), "holds no messages"},
      {chat(user + R"(, {"role": "assistant", "tool_calls": [{"id": "1"}]})"), "has tool calls"},
      {chat(R"({"role": "user", "content": [{"type": "image_url"}]},)" + answer), "'image_url'"},
      {chat(user + R"(, {"role": "assistant", "content": "b", "weight": 0})"), "weight of 0"},
      {R"({"chosen": [)" + answer + R"(], "rejected": [)" + answer + "]}", "both 'chosen' and 'rejected'"},
      {chat(repeated(user + ',', 100'000) + answer), "more than 100,000 messages"},
  }));
  CHECK_THROWS_WITH(documents(joined({chat(user + ',' + answer), second})),
                    ContainsSubstring("data:2: ") && ContainsSubstring(cause));
}

TEST_CASE_METHOD(RecordFiles, "a folder gives what people wrote in it") {
  namespace fs = std::filesystem;
  for (const char* folder : {"src/build", "src/lib/build", "src/node_modules", "src/run/checkpoint", "src/docs/a/b"})
    fs::create_directories(scratch / folder);
  scratch.write("src/.gitignore", "# what the build writes\r\n/build/\r\n*.log\r\n!keep.log\r\ndocs/**/draft.md \r\n");
  scratch.write("src/lib/.gitignore", "local.*\n");
  const Lines wanted{"docs/a/final.md", "keep.log", "lib/build/rules.py", "local.py", "main.py"};
  const Lines unwanted{"build/out.c",       "lib/x.log",     "lib/local.py", "docs/draft.md",
                       "docs/a/b/draft.md", "Cargo.lock",    "app.min.js",   "node_modules/a.js",
                       "package-lock.json", "run/log.jsonl", "run/valid.txt"};
  for (const Lines& names : {wanted, unwanted})
    for (const std::string& name : names) scratch.write("src/" + name, name);
  scratch.write("src/api.go", "// Code generated by a tool. DO NOT EDIT.\n");
  const std::string settings = "{\n  \"name\": \"my app\"\n}\n";
  scratch.write("src/package.json", settings);
  Lines expected = wanted;
  expected.push_back(settings);
  CHECK(read_documents({{scratch / "src"}}, {}).texts == expected);
  CHECK(read_documents({{scratch / "src/Cargo.lock"}}, {}).texts == Lines{"Cargo.lock"});
}

TEST_CASE_METHOD(RecordFiles, "each record gives one text, with the line on which it starts") {
  const std::string table = "id,text\r\n1,Good.\r\n2,\"Two\nlines\"\r\n\r\n4,\r\n5,=1+1\r\n\r\n";
  CHECK(texts(table) == Lines{"2 Good.", "3 Two\nlines", "5 ", "6 ", "7 =1+1"});
  CHECK(texts(table, "data", "id").back() == "7 5");
  CHECK(texts(table, "a.csv", "0").front() == "1 id,text");
  CHECK(texts("{\"text\": \"a\"}\n{\"text\": null}\n{\"text\": \"b\"}") == Lines{"1 a", "2 ", "3 b"});
  CHECK(texts("Yes, it does.\n\nNo, it does not.") == Lines{"1 Yes, it does.", "2 ", "3 No, it does not."});
  CHECK(texts("id,text\n").empty());
  CHECK_THROWS_WITH(texts("id\n1\n2\n", "a.csv"), ContainsSubstring("which column holds the text"));
  CHECK_THROWS_WITH(texts("title,summary\nA dog runs,A dog is running\n"), ContainsSubstring("--columns"));
  CHECK_THROWS_WITH(texts(table + "6,\"open\n"), ContainsSubstring("data:9: a quote opens"));
}

TEST_CASE_METHOD(RecordFiles, "records stream, and their reader may be dropped early") {
  const std::string rows = "id,text\n" + repeated("1,a b\n", 50'000);
  std::string text;
  CHECK(TextReader(scratch.write("long", rows + repeated("1,a b\n", 100'000)), "", {}).next(text));

  std::array<int, 2> ends{};
  REQUIRE(pipe(ends.data()) == 0);
  auto written = std::async(std::launch::async, [&] { return write(ends[1], rows.data(), rows.size()); });
  TextReader reader("/dev/fd/" + std::to_string(ends[0]), "", {});
  for (int i = 0; i < 50'000; ++i) REQUIRE(reader.next(text));
  CHECK(text == "a b");
  CHECK(written.get() == std::ssize(rows));
  close(ends[1]);
  CHECK_FALSE(reader.next(text));
  close(ends[0]);
}

TEST_CASE_METHOD(RecordFiles, "blank and malformed rows keep their places on request") {
  const std::string file = scratch.write("data", "a b\tc d\n\ne\tf\tg\n" + tsv + "\n");
  const Lines expected{"a b > c d", " > ", " > ", three[0], three[1], three[2]};
  CHECK(as_lines(read_pairs({"", "", {file}, "", true})) == expected);
  CHECK(read_pairs({"", "", {file, file}, ""}).size() == 8);
}

TEST_CASE_METHOD(RecordFiles, "prompts keep their spaces and quotes in any table") {
  const std::string form = GENERATE(
      "text\tanswer\tversus\tRemarks\t\n\"He said \"\"go\"\" to\"\t the \ta\tquoted\t\nThe year 17\t33\t31\tnone\t\n",
      "Answer,Text,Versus\r\n the ,\"He said \"\"go\"\" to\",a\r\n33,The year 17,31\r\n",
      R"([{"text": "He said \"go\" to", "answer": " the ", "versus": "a"}, {"text": "The year 17", "answer": 33, "versus": 31}])");
  const std::vector<PromptRow> rows = read_prompts(scratch.write("data", form), "pair", {});
  REQUIRE(rows.size() == 2);
  CHECK((rows[0].text == "He said \"go\" to" && rows[0].answer == " the " && rows[0].versus == "a"));
  CHECK((rows[1].answer == "33" && !rows[1].against && !rows[1].second));
  CHECK_THROWS_WITH(read_prompts(scratch.write("data", "text,answer,versos\na,b,c\n"), "pair", {}),
                    ContainsSubstring("did you mean versus?"));
}
