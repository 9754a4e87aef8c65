#include "catch.hpp"
#include "fixtures.hpp"
#include "scratch.hpp"
#include "store/arch/architecture.hpp"
#include "store/model_folder.hpp"
#include "tokenize/tokenizer.hpp"

using namespace heed;
using namespace heed::test;

TEST_CASE("a language model opens although its tokenizer adds a token past the embedding's rows") {
  const Scratch scratch;
  export_pretrained(open_model(fixture("format-2")), scratch.path());
  const int rows = open_model(scratch.path().string()).config.vocabulary;
  scratch.write("tokenizer_config.json", R"({"pad_token": "[PAD]", "added_tokens_decoder": {")" + std::to_string(rows) +
                                             R"(": {"content": "[PAD]", "special": true}}})");
  const StoredModel model = open_model(scratch.path().string());
  CHECK(model.target_tokenizer->size() <= rows);
  CHECK_FALSE(model.target_tokenizer->find("[PAD]"));
}
