// From text to the windows of an update, and their loss.
#include <numeric>
#include <set>

#include <heed/nn/parameters.hpp>

#include "catch.hpp"
#include "scratch.hpp"
#include "tokenize/learn.hpp"
#include "train/learner.hpp"
#include "train/tasks/language/settings.hpp"
#include "train/tasks/language/task.hpp"
#include "train/tasks/language/text_corpus.hpp"
#include "train/tasks/language/windows.hpp"

using namespace heed;

namespace {

std::unique_ptr<Spool> spool_of(const Tokens& tokens) {
  auto spool = std::make_unique<Spool>(std::nullopt);
  spool->append({reinterpret_cast<const char*>(tokens.data()), tokens.size() * sizeof(Token)});
  return spool;
}

}  // namespace

TEST_CASE("a spool reads the same from its file as from memory, and leaves no file") {
  const test::Scratch scratch;
  Spool spool(scratch.path());
  for (char letter = 'a'; letter < 'a' + 17; ++letter) spool.append(std::string(1 << 20, letter));
  CHECK(spool.text((1 << 20) - 1, (1 << 20) + 1) == "ab");
  CHECK(spool.text((16 << 20) - 2, (16 << 20) + 2) == "ppqq");
  CHECK(std::filesystem::is_empty(scratch.path()));
}

TEST_CASE("an epoch's windows predict every token once, and the next epoch's differ") {
  Tokens tokens(60);
  std::iota(tokens.begin(), tokens.end(), 0);
  Tokens flagged = tokens;
  flagged[0] |= starts_document_flag;
  Windows windows(spool_of(flagged), Packing::ring, 6, 1);
  const Examples epoch = windows.take(0, 10);
  std::multiset<Token> predicted;
  for (std::size_t at = 0; at < epoch.tokens.size(); at += 21) {
    for (std::size_t i = at + 1; i < at + 7; ++i) {
      predicted.insert(epoch.tokens[i + 7]);
      CHECK(epoch.tokens[i] == (epoch.tokens[i - 1] + 1) % 60);
      CHECK((epoch.tokens[i + 14] != epoch.tokens[i + 13]) == (epoch.tokens[i] == 0));
    }
  }
  CHECK(std::ranges::equal(predicted, tokens));
  CHECK(windows.take(10, 10).tokens != epoch.tokens);
  CHECK(windows.take(0, 10).tokens == epoch.tokens);
}

TEST_CASE("conversations stay whole in their windows, and just their answers are predicted, each once") {
  Tokens tokens;
  std::multiset<Token> answers, predicted;
  for (const auto& [question, answer] : {std::pair{2, 1}, {1, 2}, {3, 2}, {2, 5}, {16, 3}, {2, 12}, {1, 1}}) {
    for (int i = 0; i < question + answer; ++i) {
      const auto id = static_cast<Token>(tokens.size());
      tokens.push_back(id | (i == 0 ? starts_document_flag : 0) | (i < question ? not_predicted_flag : 0));
      if (i >= question) answers.insert(id);
    }
  }
  Windows windows(spool_of(tokens), Packing::whole_documents, 6, 1);
  const Examples epoch = windows.take(0, windows.in_epoch());
  std::set<Token> starts;
  for (std::size_t at = 0; at < epoch.tokens.size(); at += 21) {
    starts.insert(epoch.tokens[at]);
    for (std::size_t i = at + 1; i < at + 7; ++i) {
      if (epoch.tokens[i + 7] >= 0) predicted.insert(epoch.tokens[i + 7]);
    }
  }
  CHECK(predicted == answers);
  // The long question's first two windows predict nothing.
  CHECK(starts == std::set<Token>{0, 6, 11, 30, 37, 43, 49});
}

TEST_CASE("a long text gets the tokens that it has when it is encoded whole") {
  const test::Scratch scratch;
  const std::string word = GENERATE("wörd  ", "川。");
  std::string text;
  for (int i = 0; text.size() < 400'000; ++i) text += word + std::to_string(i % 97) + "\n";
  const TextCorpus corpus({.training = {{scratch.write("a", text), scratch.write("b", " last")}}, .holdout = 0}, {});
  const auto tokenizer = learn_text_tokenizer(corpus.sample(1 << 20), "bpe", 300);
  Tokens expected;
  for (const std::string& document : {text, std::string(" last")}) {
    expected.push_back(tokenizer->special().end | starts_document_flag);
    tokenizer->append_ids(document, expected);
  }
  ThreadPool pool(2);
  const bool same = corpus.tokenize(*tokenizer, pool)->text(0, 1 << 30) == spool_of(expected)->text(0, 1 << 30);
  CHECK(same);
}

TEST_CASE("a document that spells the start token gets it once") {
  const test::Scratch scratch;
  const auto tokenizer = PipelineTokenizer::load("tokenize/expected/pipelines/mistral");
  ThreadPool pool(1);
  const auto tokens = [&](const std::string& text) {
    const TextCorpus corpus({.training = {{scratch.write("a", text)}}, .holdout = 0}, {});
    return corpus.tokenize(*tokenizer, pool)->text(0, 1 << 20);
  };
  CHECK(tokens("<s>the dog") == tokens("the dog"));
}

TEST_CASE("packed documents do not see each other, and a negative target is left out") {
  Resolver resolve(Choices::from_json(R"({"width": 16})", ""));
  const ModelConfig config = resolve_decoder(resolve, {.tokens = 1000, .vocabulary = 9});
  const Runtime runtime({.threads = 1});
  nn::Parameters parameters;
  const auto objective = make_language_objective({config, {.dropout = 0, .label_smoothing = 0}, runtime, parameters});
  for (const auto& [name, values] : parameters) parameters.initialize(name, nn::init::normal(0.5));
  const auto loss = [&](Tokens tokens, const Tokens& documents, Tokens targets = {}) {
    const auto length = static_cast<std::uint32_t>(tokens.size());
    if (targets.empty()) targets = tokens;
    tokens.insert(tokens.end(), targets.begin(), targets.end());
    tokens.insert(tokens.end(), documents.begin(), documents.end());
    return objective->backward({{0}, {length, length, length}, tokens}, 1).sum.item();
  };
  const double apart = loss({1, 2, 3, 0}, {0, 0, 0, 0}) + loss({0, 4, 5, 6}, {0, 0, 0, 0});
  CHECK(loss({1, 2, 3, 0, 4, 5, 6}, {0, 0, 0, 1, 1, 1, 1}) == Approx(apart));
  CHECK(loss({1, 2, 3, 0, 4, 5, 6}, Tokens(7)) != Approx(apart));
  CHECK(loss({1, 2, 3, 0}, Tokens(4), {-1, -1, 3, -1}) == Approx(loss({1, 2, 3}, Tokens(3)) - loss({1, 2}, Tokens(2))));
}

TEST_CASE("a language model grows with the budget as far as the text allows, and then its dropout does") {
  struct Chosen {
    int width;
    double dropout;
  };
  const auto chosen = [](double minutes, double tokens) {
    Choices given;
    given.set("minutes", minutes);
    Resolver resolve(given);
    const TextWorkload work{tokens, 1000, {2, {{64, 30e9}}}, 100};
    const ModelConfig config = resolve_decoder(resolve, work);
    return Chosen{config.width, resolve_text_recipe(resolve, config, work).dropout};
  };
  CHECK(chosen(1, 1e9).width < chosen(100, 1e9).width);
  CHECK(chosen(300, 1e6).width < chosen(300, 1e9).width);
  CHECK(chosen(100, 1e9).dropout == 0);
  CHECK(chosen(10, 1e6).dropout < chosen(100, 1e6).dropout);
}
