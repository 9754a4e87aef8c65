// Where the tokens come from never changes the model.
#include <chrono>

#include "training_run.hpp"

using namespace heed::test;
namespace fs = std::filesystem;

namespace {

class CachedRun : public TrainingRun {
 public:
  /// Returns stderr.
  std::string train_cached(std::string_view out, const Words& more = {}) const {
    return train(out, Words{"--steps=3", "--cache", *this / "cache"} + more).err;
  }

  std::vector<fs::path> cached() const { return {fs::directory_iterator(path() / "cache"), {}}; }
};

}  // namespace

TEST_CASE_METHOD(CachedRun, "cached tokens are reused, and give the same model and summary", "[train]") {
  const Words flags = {"--max-length=4", "--tokenizer", GENERATE("word", "bpe")};
  const std::string summary = lines_of(train("plain", Words{"--steps=3"} + flags).err).at(0);
  REQUIRE_THAT(summary, ContainsSubstring("longer than 4 tokens"));
  CHECK_THAT(train_cached("first", flags), ContainsSubstring("written to") && ContainsSubstring(summary));
  const Words moved = {"--target", write("moved.de", slurp(*this / "train.de")), "--pause-at=1"};
  CHECK_THAT(train_cached("second", flags + moved), ContainsSubstring("read from") && ContainsSubstring(summary));
  CHECK_THAT(train_cached("second", flags + Words{"--resume"}), ContainsSubstring("read from"));
  CHECK(same_weights("first", "plain"));
  CHECK(same_weights("second", "plain"));
  CHECK(cached().size() == 1);
}

TEST_CASE_METHOD(CachedRun, "cached tokens are not used for other text or another way to cut it", "[train]") {
  train_cached("first");
  // Two lines change places, which leaves the size and the time as they were.
  std::vector<std::string> lines = lines_of(slurp(*this / "train.de"));
  std::swap(lines[100], lines[101]);
  std::string swapped;
  for (const std::string& line : lines) swapped += line + '\n';
  const Words other = GENERATE(Words{}, Words{"--vocab-size=12"}, Words{"--max-length=4"}, Words{"--holdout=3"});
  if (other.empty()) {
    const auto time = fs::last_write_time(path() / "train.de");
    fs::last_write_time(write("train.de", swapped), time);
  }
  CHECK_THAT(train_cached("second", other), ContainsSubstring("written to") && !ContainsSubstring("warning"));
  CHECK(cached().size() == 2);
}

TEST_CASE_METHOD(CachedRun, "a damaged or stale file of tokens is made again", "[train]") {
  train_cached("first");
  const fs::path file = cached().at(0);
  const std::string sound = slurp(file);
  std::string bytes = sound;
  SECTION("empty") { bytes.clear(); }
  SECTION("cut off") { bytes.resize(bytes.size() / 2); }
  SECTION("one token changed") { bytes[400] ^= 1; }
  SECTION("of other text") {
    fs::remove(file);
    train_cached("other", {"--holdout=3"});
    bytes = slurp(cached().at(0));
  }
  write(file.string(), bytes);
  CHECK_THAT(train_cached("second"), ContainsSubstring(file.string() + ": it") && ContainsSubstring("written to"));
  CHECK(same_weights("first", "second"));
  CHECK((slurp(file) == sound));
}

TEST_CASE_METHOD(CachedRun, "a failed write leaves no file of tokens", "[train]") {
  CHECK_THAT(refusal("model", {"--cache", *this / "cache"}, 1, {.file_size_limit = 5000}),
             ContainsSubstring(".heed-tokens") && ContainsSubstring("File too large"));
  CHECK(cached().empty());
  CHECK_FALSE(fs::exists(path() / "model"));
}

TEST_CASE_METHOD(TrainingRun, "a large corpus uses the user's cache, or memory if there is none", "[train]") {
  const auto train_with_caches = [&](std::string_view out, const std::string& caches) {
    const Outcome outcome = run_heed(command(out, {"--steps=1", "--holdout=0"}), "", {{{"XDG_CACHE_HOME", caches}}});
    REQUIRE(outcome.status == 0);
    return outcome.err;
  };
  train_with_caches("small", *this / "caches");
  CHECK_FALSE(fs::exists(path() / "caches"));

  const NumeralText text = numeral_text(100'000, 1);
  write("train.en", text.source);
  write("train.de", text.target);
  fs::create_directories(path() / "caches/heed");
  const auto aged = [&](const std::string& name, int hours) {
    std::string file = write("caches/heed/" + name, "");
    fs::last_write_time(file, fs::file_time_type::clock::now() - std::chrono::hours(hours));
    return file;
  };
  const Words abandoned = {aged("a.heed-tokens", 31 * 24), aged(".a.heed-partial", 2)};
  const Words wanted = {aged("b.heed-tokens", 29 * 24), aged(".b.heed-partial", 0), aged("notes.txt", 999 * 24)};
  CHECK_THAT(train_with_caches("cached", *this / "caches"), ContainsSubstring("written to " + *this / "caches/heed"));
  for (const std::string& file : abandoned) CHECK_FALSE(fs::exists(file));
  for (const std::string& file : wanted) CHECK(fs::exists(file));

  CHECK_THAT(train_with_caches("plain", *this / "train.en"), ContainsSubstring("the tokens stay in memory"));
  CHECK(same_weights("cached", "plain"));
}

TEST_CASE_METHOD(TrainingRun, "text from a pipe gives the same model as from a file", "[train]") {
  train("file", {"--steps=3"});
  const Words piped = {"--steps=3", "--source", GENERATE("-", "/dev/stdin")};
  REQUIRE(run_heed(command("pipe", piped), slurp(*this / "train.en")).status == 0);
  CHECK(same_weights("pipe", "file"));
  CHECK_THAT(run_heed(command("full", piped), slurp(*this / "train.en"), {.file_size_limit = 5000}).err,
             ContainsSubstring("cannot keep a copy of the piped text"));
  CHECK_FALSE(fs::exists(path() / "full"));
}

TEST_CASE_METHOD(TrainingRun, "subwords of a large corpus are learnt from a sample, which is recorded", "[train]") {
  // The second line is in no sample that takes every other one.
  std::string source = "one\nЖЖ ЖЖ\n";
  std::string target = "eins\neins\n";
  for (int line = 2; line < 100'002; ++line) {
    source += "one two\n";
    target += "eins zwei\n";
  }
  write("train.en", source);
  write("train.de", target);
  const auto knows_rare_word = [&](const std::string& out, const Words& more) {
    train(out, Words{"--steps=1", "--holdout=0", "--tokenizer=bpe", "--cache", *this / "cache"} + more);
    return slurp(path() / out / "bpe.spm").find("ЖЖ") != std::string::npos;
  };
  CHECK_FALSE(knows_rare_word("sampled", {}));
  CHECK_THAT(slurp(*this / "sampled/settings.json"), ContainsSubstring(R"("vocab-sample": 50000)"));
  CHECK(knows_rare_word("whole", {"--vocab-sample=1000000"}));
}
