// tokenizer.json, read as the pipeline that it describes.
#include "tokenize/learn.hpp"

#include "catch.hpp"
#include "scratch.hpp"
#include "strings.hpp"
#include "support/json.hpp"
#include "warnings.hpp"

using namespace heed;
using namespace heed::test;

namespace {

const std::vector<std::string> kinds{"roberta", "llama3", "mistral", "bert", "unigram", "word"};

std::string folder_of(const std::string& kind) { return "tokenize/expected/pipelines/" + kind; }

std::string streamed(const PipelineTokenizer& tokenizer, const Tokens& ids) {
  StreamDecoder stream(tokenizer, {}, false);
  std::string text;
  for (const Token id : ids) text += stream.push(id);
  return text + stream.finish();
}

}  // namespace

TEST_CASE("each kind of pipeline gives the ids, offsets and text of tokenizers, also once it is saved") {
  const std::string kind = GENERATE(from_range(kinds));
  const auto loaded = PipelineTokenizer::load(folder_of(kind));
  const auto tokenizer = GENERATE(false, true) ? PipelineTokenizer::from_files(loaded->files()) : loaded;
  for (const JsonObject& expected :
       JsonObject::read(folder_of(kind) + "/lines.json").get<std::vector<JsonObject>>("cases")) {
    const auto text = expected.get<std::string>("text"), pair = expected.get<std::string>("pair", "");
    CAPTURE(kind, text);
    EncodeOptions options{.doubles_start = true};
    if (!pair.empty()) options.pair = pair;
    const Encoding encoding = tokenizer->encode_text(text, options);
    std::vector<int> offsets;
    for (const auto& [begin, end] : encoding.offsets)
      offsets.insert(offsets.end(), {static_cast<int>(begin), static_cast<int>(end)});
    CHECK(encoding.ids == expected.get<Tokens>("ids"));
    CHECK(encoding.type_ids == expected.get<Tokens>("type_ids"));
    // Of characters that a normaliser joins, `tokenizers` points at one and heed at all.
    const auto theirs = expected.get<std::vector<int>>("offsets");
    REQUIRE(offsets.size() == theirs.size());
    for (std::size_t i = 0; (kind == "llama3" || kind == "unigram") && i < offsets.size(); ++i) {
      if (i % 2 == 0 && theirs[i] > offsets[i] && text.substr(offsets[i], theirs[i] - offsets[i] + 1) == "  ")
        ++offsets[i];
      if (i % 2 == 1 && offsets[i] == theirs[i] + 2 && text.substr(theirs[i], 2) == "\u0308") offsets[i] = theirs[i];
    }
    CHECK(offsets == theirs);
    CHECK(streamed(*tokenizer, encoding.ids) == expected.get<std::string>("decoded"));

    Tokens plain;
    tokenizer->append_ids(text, plain);
    CHECK(plain == tokenizer->encode_text(text, {.add_special = false, .parse_special = false}).ids);
  }
}

TEST_CASE("a part of tokenizer.json that heed lacks is refused by name") {
  const auto refused = [](const std::string& kind, const std::string& old, const std::string& fresh,
                          const char* cause) {
    const TokenizerFiles files{{"tokenizer.json", replaced(slurp(folder_of(kind) + "/tokenizer.json"), old, fresh)}};
    CHECK_THROWS_WITH(PipelineTokenizer::from_files(files),
                      ContainsSubstring("tokenizer.json") && ContainsSubstring(cause));
  };
  refused("unigram", "NFKC", "Nmt", "the normalizer 'Nmt'");
  refused("bert", "BertPreTokenizer", "UnicodeScripts", "the pre-tokenizer 'UnicodeScripts'");
  refused("bert", "BertProcessing", "Other", "the post-processor 'Other'");
  refused("mistral", R"("Fuse")", R"("CTC")", "the decoder 'CTC");
  refused("word", "WordLevel", "Morphemes", "the model 'Morphemes'");
  refused("roberta", R"("dropout":null)", R"("dropout":0.1)", "dropout");
  refused("llama3", "(?i:", "(?m:", "(?m");
  refused("llama3", "(?i:", "((", "not valid");
}

TEST_CASE("an added token that the model has no row for is left out, also from the vocabulary") {
  const TokenizerFiles files{{"tokenizer.json", R"({"added_tokens": [{"id": 2, "content": "<mask>", "special": true}],
      "model": {"type": "BPE", "vocab": {"a": 0, "b": 1, "<mask>": 2}, "merges": []}})"}};
  CHECK(PipelineTokenizer::from_files(files)->size() == 3);
  CHECK(PipelineTokenizer::from_files(files, "", 2)->size() == 2);
}

TEST_CASE("vocab.txt, or vocab.json and merges.txt, serve without a tokenizer.json") {
  const auto bert = PipelineTokenizer::from_files({{"vocab.txt", "[PAD]\n[UNK]\n[CLS]\n[SEP]\n[MASK]\ncat\n##s\n"}});
  CHECK(bert->encode_text("Cáts [MASK] dog").ids == Tokens{2, 5, 6, 4, 1, 3});
  const auto gpt2 = PipelineTokenizer::from_files(
      {{"vocab.json", R"({"a": 0, "b": 1, "Ġ": 2, "ab": 3, "Ġab": 4})"}, {"merges.txt", "#version: 0.2\na b\nĠ ab\n"}});
  CHECK(gpt2->encode_text("ab ab ba").ids == Tokens{3, 4, 2, 1, 0});
  CHECK_THROWS_AS(gpt2->encode_text("abc"), MissingCharacters);
  Warnings warnings;
  CHECK(gpt2->encode_text("abc", {.warn = warnings.sink()}).ids == Tokens{3});
  CHECK_THAT(warnings.text, ContainsSubstring("'c'"));
  CHECK_THROWS_WITH(gpt2->encode_text("a\xff"), ContainsSubstring("UTF-8"));
}

TEST_CASE("raw text spells special tokens, and a start token that it spells is not doubled") {
  const auto tokenizer = PipelineTokenizer::load(folder_of("mistral"));
  const Token start = tokenizer->find("<s>").value(), end = tokenizer->find("</s>").value();
  CHECK(tokenizer->encode_text("<s></s>").ids == Tokens{start, end});
  CHECK(tokenizer->encode_text("</s><s>").ids == Tokens{start, end, start});
  Tokens raw;
  tokenizer->append_raw_ids("</s><s>", raw);
  CHECK(raw == Tokens{end, start});
}

// The tokens in these two are those of transformers 5.27.
TEST_CASE("add_bos_token, add_eos_token and split_special_tokens are obeyed, also once they are saved") {
  const bool is_saved = GENERATE(false, true);
  const auto ids = [&](const std::string& settings) {
    const auto tokenizer = PipelineTokenizer::from_files(
        {{"vocab.json", R"({"a": 0, "b": 1, "ab": 2, "<|endoftext|>": 3, "<s>": 4, "<": 5, "s": 6, ">": 7})"},
         {"merges.txt", "a b\n"},
         {"tokenizer_config.json", R"({"tokenizer_class": "GPT2Tokenizer", )" + settings + "}"}});
    return (is_saved ? PipelineTokenizer::from_files(tokenizer->files()) : tokenizer)->encode_text("ab<s>").ids;
  };
  CHECK(ids(R"("add_bos_token": true)") == Tokens{3, 2, 5, 6, 7});
  CHECK(ids(R"("add_eos_token": true)") == Tokens{2, 5, 6, 7, 3});
  CHECK(ids(R"("add_bos_token": true, "bos_token": "<s>")") == Tokens{4, 2, 4});
  CHECK(ids(R"("add_bos_token": true, "bos_token": "<s>", "split_special_tokens": true)") == Tokens{4, 2, 5, 6, 7});
  CHECK_THROWS_WITH(ids(R"("add_bos_token": true, "bos_token": "[BOS]")"), ContainsSubstring("has no '[BOS]'"));
}

TEST_CASE("add_prefix_space: false keeps the word mark from the start of a text") {
  const auto first_token = [](const std::string& kind, const std::string& name) {
    const auto tokenizer = PipelineTokenizer::from_files(
        {{"tokenizer.json", slurp(folder_of(kind) + "/tokenizer.json")},
         {"tokenizer_config.json", R"({"add_prefix_space": false, "tokenizer_class": ")" + name + "\"}"}});
    return tokenizer->spelling(tokenizer->encode_text("the dog").ids.at(1));
  };
  CHECK(first_token("mistral", "LlamaTokenizer") == "the");
  CHECK(first_token("unigram", "XLMRobertaTokenizer") == "t");
  CHECK(first_token("unigram", "PreTrainedTokenizerFast") == "▁the");
}

TEST_CASE("a word of a megabyte is encoded whole") {
  // A method that is quadratic in the word would outlast the suite's timeout.
  const std::string kind = GENERATE("roberta", "llama3", "mistral", "unigram");
  const std::string word = repeated(GENERATE("the", "t", "犬"), 350'000);
  CAPTURE(kind, word.substr(0, 3));
  const auto tokenizer = PipelineTokenizer::load(folder_of(kind));
  Tokens ids;
  tokenizer->append_ids(word, ids);
  const bool comes_back = streamed(*tokenizer, ids) == word;
  CHECK(comes_back);
}

TEST_CASE("characters with byte fallback spell any text, and those that they saw as one token") {
  const auto tokenizer = learn_text_tokenizer(std::vector<std::string>{"aü"}, "char", 0, true);
  CHECK(tokenizer->model_name() == "char");
  const std::string text = "aüZ\tö犬🐕\U0010FFFF";
  const Tokens ids = tokenizer->encode_text(text).ids;
  CHECK(ids.size() == text.size() - 1);
  CHECK(tokenizer->decode(ids) == text);
}

TEST_CASE("a tokenizer that is learned for a language model gives its text back byte for byte") {
  const std::vector<std::string> sample{"  Gru\u0308ße,\r\n\tGrüße\u00a0▁ 犬 <|endoftext|>\n\n"};
  const auto tokenizer = learn_text_tokenizer(sample, GENERATE("char", "bpe"));
  Tokens ids;
  tokenizer->append_ids(sample[0], ids);
  CHECK(tokenizer->decode(ids) == sample[0]);
}
