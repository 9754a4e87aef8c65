// Language models in the decoding loop, and as typed models.
#include <heed/optim.hpp>
#include <heed/pretrained.hpp>
#include <heed/runtime.hpp>

#include "catch.hpp"
#include "close.hpp"
#include "store/fixtures.hpp"
#include "store/model_folder.hpp"
#include "support/json.hpp"

using namespace heed;
using namespace heed::axes;
using namespace heed::test;

namespace {

const std::string prompt = "two children read a book";

std::string decoder(const std::string& name) { return fixture("architectures/" + name); }

/// The tiny Qwen3 with a template.
struct ChatModel : FixtureCopy {
  ChatModel() : FixtureCopy("architectures/qwen3") {
    write("chat_template.jinja", "{% for m in messages %}{{ m.role[0] }} {{ m.content }} {% endfor %}a");
  }
};

}  // namespace

TEST_CASE("a language model's beam, n-gram bans and penalty give what transformers gives") {
  const JsonObject file = JsonObject::read("inference/data/decoding.json");
  const int length = file.get<int>("length");
  for (const JsonObject& each : file.get<std::vector<JsonObject>>("cases")) {
    CAPTURE(each.text_of("model"), each.text_of("outputs"));
    const GenerateOptions options{.max_length = length,
                                  .min_length = length,
                                  .repetition_penalty = each.get("repetition_penalty", 1.0F),
                                  .samples = each.get("num_return_sequences", 1),
                                  .beam = each.get("num_beams", 1),
                                  .no_repeat_ngram = each.get("no_repeat_ngram_size", 0)};
    const LanguageModel model(decoder(each.get<std::string>("model")), {.threads = 1});
    // A second prompt of another length shares the batch.
    const std::vector<Continuation> results = model.generate(std::vector{prompt, std::string("a dog")}, options);
    std::vector<Tokens> ours(options.samples);
    for (std::size_t i = 0; i < ours.size(); ++i) ours[i] = results.at(i).ids;
    CHECK(ours == each.get<std::vector<Tokens>>("outputs"));
  }
}

TEST_CASE("a beam streams its text, ends at a stop string, and goes on past the context") {
  const LanguageModel model(decoder("gpt2"), {.threads = 1});
  std::vector<std::string> streamed(2);
  GenerateOptions options{.max_length = 100, .min_length = 100, .samples = 2, .beam = 3, .no_repeat_ngram = 2};
  options.on_text = [&](std::size_t index, std::string_view text) { streamed.at(index) += text; };
  const std::vector<Continuation> whole = model.generate({&prompt, 1}, options);
  CHECK(std::ssize(whole[0].ids) > model.context());
  CHECK(streamed == std::vector{whole[0].text, whole[1].text});

  // Any of a few letters soon ends every row.
  streamed = {"", ""};
  options.stop = {"e", "a", "n", "i"};
  const std::vector<Continuation> stopped = model.generate({&prompt, 1}, options);
  CHECK(streamed == std::vector{stopped[0].text, stopped[1].text});
  CHECK(stopped[0].finish == Continuation::Finish::stop_string);
  CHECK(stopped[0].text.find_first_of("eani") == std::string::npos);

  CHECK_THROWS_AS(model.generate(prompt, {.temperature = 1, .beam = 2}), UsageError);
  CHECK_THROWS_AS(model.generate(prompt, {.samples = 3, .beam = 2}), UsageError);
}

TEST_CASE("an ensemble of language models gives each token the mean of their probabilities") {
  const FixtureCopy other("architectures/gpt2");
  other.edit("config.json", "gelu_new", "relu");
  const LanguageModel one(decoder("gpt2"), {.threads = 1}), two(other.folder(), {.threads = 1});
  const LanguageModel both = LanguageModel::ensemble({decoder("gpt2"), other.folder()}, {.threads = 1});
  const auto last = [](const LanguageModel& model) {
    return std::exp(model.score(prompt).tokens.back().log_probability);
  };
  CHECK(last(one) != Approx(last(two)).epsilon(1e-3));
  CHECK(last(both) == Approx((last(one) + last(two)) / 2).epsilon(1e-5));

  std::map<Token, double> sums;
  for (const LanguageModel& model : {one, two}) {
    const Predictions next = model.predict(prompt, 1'000'000);
    for (const ScoredToken& token : next.predictions[0].top) sums[token.id] += std::exp(token.log_probability);
  }
  const Token best = std::ranges::max_element(sums, {}, [](const auto& sum) { return sum.second; })->first;
  CHECK(both.generate(prompt, {.max_length = 1, .beam = 1}).ids == Tokens{best});
  CHECK_THROWS_WITH(LanguageModel::ensemble({decoder("gpt2"), "analysis/data/gpt2"}),
                    ContainsSubstring("differ in vocabulary"));
}

TEST_CASE_METHOD(ChatModel, "a chat reuses its KV cache, and answers as it would without") {
  const LanguageModel model(folder(), {.threads = 1});
  const GenerateOptions options{.max_length = 4, .min_length = 4, .beam = GENERATE(1, 3)};
  Chat chat(model, "hi");
  std::string transcript = "s hi ";
  int earlier = 0;
  for (const std::string message : {"a dog", "two", "a"}) {
    transcript += "u " + message + " a";
    const Continuation reply = chat.reply(message, options);
    CHECK(reply.ids == model.generate(transcript, options).ids);
    CHECK(reply.cached_tokens >= earlier);
    CHECK(reply.cached_tokens < std::ssize(model.encode(transcript)));
    earlier = static_cast<int>(model.encode(transcript).size());
    transcript += ' ' + reply.text + ' ';
  }
  CHECK(earlier < model.context());
}

TEST_CASE_METHOD(ChatModel,
                 "a chat that outgrows the context loses whole old turns, in blocks, and keeps its system message") {
  const LanguageModel model(folder(), {.threads = 1});
  const GenerateOptions options{.max_length = 1, .min_length = 1, .beam = 1};
  Chat chat(model, "die");
  const int system = static_cast<int>(model.encode("s die").size());
  int cuts = 0;
  for (int turn = 0; turn < 24; ++turn) {
    const Continuation reply = chat.reply("a", options);
    if (turn > 0) CHECK(reply.cached_tokens >= system);
    for (const std::string& warning : reply.warnings) CHECK_THAT(warning, ContainsSubstring("forgets its oldest"));
    cuts += static_cast<int>(reply.warnings.size());
  }
  CHECK((cuts >= 2 && cuts <= 8));
}

TEST_CASE("a stop string may spell a special token") {
  // The third token that the model writes is made special.
  const LanguageModel plain(decoder("gpt2"), {.threads = 1});
  const Tokens usual = plain.generate(prompt, {.max_length = 5, .beam = 1, .no_repeat_ngram = 1}).ids;
  const std::string spelling = Tokenizer::load(decoder("gpt2")).spelling(usual.at(2));
  const FixtureCopy copy("architectures/gpt2");
  copy.edit("tokenizer.json", R"("added_tokens": [)",
            R"("added_tokens": [{"id": )" + std::to_string(usual[2]) + R"(, "special": true, "content": )" +
                json_string(spelling) + "},");
  const LanguageModel model(copy.folder(), {.threads = 1});
  const Continuation stopped =
      model.generate(prompt, {.max_length = 5, .stop = {spelling}, .beam = 1, .no_repeat_ngram = 1});
  CHECK(stopped.finish == Continuation::Finish::stop_string);
  CHECK(stopped.ids == Tokens(usual.begin(), usual.begin() + 3));
  CHECK(stopped.text == plain.generate(prompt, {.max_length = 2, .beam = 1, .no_repeat_ngram = 1}).text);
}

TEST_CASE("score takes every token, after the start token") {
  for (const auto& [name, start] :
       {std::pair{"gpt2", "<|endoftext|>"}, {"qwen3", "<|endoftext|>"}, {"llama-linear", ""}}) {
    const LanguageModel model(decoder(name), {.threads = 1});
    const TextScore score = model.score("two");
    const bool adds_start = std::string(start).empty();
    CHECK(score.scored == std::ssize(model.encode("two")) - (adds_start ? 1 : 0));
    const ScoredToken& first = score.tokens.at(adds_start ? 1 : 0);
    const std::vector<ScoredToken> expected = model.predict(start, 1'000'000).predictions.at(0).top;
    CHECK(first.log_probability == Approx(std::ranges::find(expected, first.id, &ScoredToken::id)->log_probability));
    CHECK(model.score(start + std::string("two")).log_probability == score.log_probability);
  }
}

TEST_CASE("one call puts a checkpoint into parameters that train") {
  const Runtime runtime({.threads = 1});
  const LanguageModel loaded(decoder("qwen3"), {.threads = 1});
  const Tokens ids = loaded.encode(prompt);
  const auto tokens = models::TokenIds<Seq>::from(ids, Batch(1), Seq(ids.size()));
  const auto inputs = slice<Seq>(tokens, 0, ids.size() - 1), next = slice<Seq>(tokens, 1, ids.size());

  nn::Parameters parameters;
  const auto gpt = load_pretrained<models::Decoder<>>(decoder("qwen3"), parameters);
  for (const auto& [name, stored] : open_model(decoder("qwen3")).weights)
    CHECK(parameters.at(name).value().to_vector() == values_of(stored));
  const auto loss = [&] { return -sum(gpt.output().log_probability(gpt(inputs), next)).item(); };
  const float before = loss();
  CHECK(before == Approx(loaded.perplexity({&prompt, 1}).loss * static_cast<double>(next.size())).epsilon(1e-5));
  optim::AdamW optimizer(parameters, {.learning_rate = 0.01});
  gpt.output().backward_loss(gpt(inputs), next);
  optimizer.step();
  CHECK(loss() < 0.99 * before);

  nn::Parameters for_bert, for_t5;
  load_pretrained<models::Encoder<>>(decoder("bert-masked"), for_bert);
  load_pretrained<models::EncoderDecoder<>>(fixture("t5"), for_t5);
  CHECK(for_t5.at("embedding.weight").value().to_vector() ==
        values_of(open_model(fixture("t5")).weights.at("embedding.weight")));
  CHECK(for_bert.count() > 0);
  const Translator t5(fixture("t5"));
  CHECK(encoder_decoder_of(t5).config() == open_model(fixture("t5")).config);
  CHECK_THROWS_AS(load_pretrained<models::Decoder<>>(fixture("t5"), parameters), UsageError);
}
