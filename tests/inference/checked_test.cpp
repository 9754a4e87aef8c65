// Decoding on the checked device gives the CPU's tokens, and reads back nothing but its candidates.
#include <heed/language_model.hpp>
#include <heed/runtime.hpp>

#include "catch.hpp"
#include "store/fixtures.hpp"

using namespace heed;
using namespace heed::test;

namespace {

const std::string text = "two children read a book";
constexpr int length = 10;
/// An id and its log probability.
constexpr std::int64_t candidate_bytes = 8;

}  // namespace

TEST_CASE("a generated token reads back its id and log probability, and a beam its candidates") {
  GenerateOptions options = GENERATE(
      GenerateOptions{.temperature = 0}, GenerateOptions{.temperature = 0.9F},
      GenerateOptions{.top_k = 20, .top_p = 0.9F, .min_p = 0.01F, .repetition_penalty = 1.3F, .no_repeat_ngram = 2},
      GenerateOptions{.repetition_penalty = 1.3F, .beam = 1}, GenerateOptions{.beam = 3, .no_repeat_ngram = 2});
  options.max_length = options.min_length = length;
  const std::vector<std::string> members(GENERATE(1, 2), fixture("architectures/qwen3"));
  const LanguageModel model = LanguageModel::ensemble(members, {.threads = 1, .device = "checked"});
  const std::int64_t before = checked_device_counts().bytes_read;
  const std::vector<Token> ids = model.generate(text, options).ids;
  const std::int64_t read = checked_device_counts().bytes_read - before, beam = options.beam.value_or(1);
  CHECK(read >= length * candidate_bytes);
  CHECK(read <= length * candidate_bytes * beam * beam);
  CHECK(ids == LanguageModel::ensemble(members, {.threads = 1}).generate(text, options).ids);
}

TEST_CASE("so does a translated token") {
  SearchOptions options = GENERATE(SearchOptions{.beam = 1}, SearchOptions{.beam = 3, .repetition_penalty = 2},
                                   SearchOptions{.sampling = Sampling{.top_k = 5}},
                                   SearchOptions{.no_repeat_ngram = 1, .sampling = Sampling{.top_p = 0.9F}});
  options.max_length = options.min_length = length;
  const std::string name = fixture(GENERATE("t5", "marian"));
  const Translator translator(name, {.threads = 1, .device = "checked"});
  const std::int64_t before = checked_device_counts().bytes_read;
  const std::string translation = translator.translate(text, options).text();
  const std::int64_t read = checked_device_counts().bytes_read - before, beam = options.beam.value_or(1);
  CHECK(read > 0);
  CHECK(read <= length * candidate_bytes * beam * beam);
  CHECK(translation == Translator(name, {.threads = 1}).translate(text, options).text());
}
