#include "tokenize/chat/chat_template.hpp"

#include "catch.hpp"
#include "scratch.hpp"
#include "strings.hpp"
#include "support/json.hpp"
#include "tokenize/learn.hpp"

using namespace heed;
using namespace heed::test;

namespace {

const std::vector<ChatMessage> greeting{{"user", "Hi"}};

void check_refusal(const std::string& source, const std::string& cause) {
  CAPTURE(source.substr(0, 200));
  CHECK_THROWS_WITH(render_chat(source, {}, greeting, true), ContainsSubstring(cause));
}

}  // namespace

TEST_CASE("chat templates render as in transformers") {
  const JsonObject expected = JsonObject::read("tokenize/expected/chat.json");
  std::vector<ChatMessage> messages;
  for (const JsonObject& message : expected.get<std::vector<JsonObject>>("messages"))
    messages.push_back({message.get<std::string>("role"), message.get<std::string>("content")});
  for (const JsonObject& each : expected.get<std::vector<JsonObject>>("cases")) {
    const auto source = each.get<std::string>("template");
    CAPTURE(source);
    CHECK(render_chat(source, {{"bos_token", "<s>"}, {"eos_token", "</s>"}}, messages, true) ==
          each.get<std::string>("text"));
  }
}

TEST_CASE("a tokenizer gives its chat template and its special tokens") {
  const std::vector<std::string> sample{"abc"};
  TokenizerFiles files = learn_text_tokenizer(sample, "char")->files();
  CHECK_THROWS_WITH(render_chat(*PipelineTokenizer::from_files(files), greeting, true),
                    ContainsSubstring("no chat template"));
  files["chat_template.jinja"] = "{{ messages[0].content + eos_token }}{{ '>' if add_generation_prompt }}";
  CHECK(render_chat(*PipelineTokenizer::from_files(files), greeting, true) == "Hi<|endoftext|>>");
  CHECK(render_chat(*PipelineTokenizer::from_files(files), greeting, false) == "Hi<|endoftext|>");
}

TEST_CASE("what a chat template cannot do is named") {
  check_refusal("\n\n{% include 'a' %}", "chat template: line 3: heed does not support the tag 'include'");
  check_refusal("\n{{ messages | dictsort }}", "line 2: heed does not support the filter 'dictsort'");
  check_refusal("{{ 'a'.zfill(2) }}", "the method 'zfill'");
  check_refusal("{{ 1 is prime }}", "the test 'prime'");
  check_refusal("{{ lipsum() }}", "the function 'lipsum'");
  check_refusal("{{ 2 ** 2 }}", "the operator '**'");
  check_refusal("{{ 'ab'[0.5] }}", "a fraction stands where heed needs a whole number");
  check_refusal("{{ '%r' % 1 }}", "the format '%r'");
  check_refusal("{{ '{:99999}'.format(1) }}", "the format '99999'");
  check_refusal("{{ '{} {}'.format(1) }}", "without a value");
  check_refusal("{% raw %}a", "'endraw' is missing");
  check_refusal("{{ [] | tojson(sort_keys=true) }}", "the argument 'sort_keys'");
  check_refusal("{{ messages }}", "a list stands where heed needs a string");
  check_refusal("{{ 'a' + nothing }}", "an undefined value");
  check_refusal("{% if true %}", "ends without 'endif'");
  check_refusal("{{ 'a }}", "a string does not end");
  check_refusal("{% break %}", "outside a loop");
  check_refusal("{{ raise_exception('Roles\x1b alternate') }}", "rejects the conversation: Roles\\x1b alternate");
}

TEST_CASE("a chat template is limited in size, depth and time") {
  check_refusal(std::string(300'000, 'a'), "256 kB");
  check_refusal("{{" + repeated("(", 10'000) + "}}", "deep");
  check_refusal("{{ 1" + repeated("+1", 10'000) + "}}", "deep");
  check_refusal(repeated("{% if 1 %}", 10'000), "deep");
  check_refusal("{% macro f() %}{{ f() }}{% endmacro %}{{ f() }}", "too deeply");
  check_refusal("{{ 'a' * 2000000000 }}", "16 MB");
  check_refusal("{{ 2000000000 * 2 }}", "32 bits");
  const std::string loop = "{% set n = namespace(a='a') %}{% for i in range(999) %}";
  check_refusal(loop + "{% set n.a = n.a + n.a %}{% endfor %}", "16 MB");
  check_refusal(loop + "{% set n.a = [n.a] %}{% endfor %}", "deep");
  check_refusal(loop + "{% set n.a = n %}{% endfor %}", "a namespace inside");
  check_refusal(loop + "{% for j in range(99999) %}{% endfor %}{% endfor %}", "more steps");
}
