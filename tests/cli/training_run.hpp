// A small training job for the real binary.
#pragma once

#include <algorithm>
#include <string>
#include <vector>

#include "catch.hpp"
#include "run_heed.hpp"
#include "scratch.hpp"
#include "tiny_model.hpp"

namespace heed::test {

/// A run that goes on until it is stopped, and saves often.
inline const Words endless = {"--steps=1000000", "--warmup=10", "--valid-every=7", "--save-every=2", "--keep=last"};

/// 400 pairs of numerals in `train.en` and `train.de`, and a model so small that a step takes no time.
class TrainingRun : public Scratch {
 public:
  TrainingRun() {
    const NumeralText text = numeral_text(400, 1);
    write("train.en", text.source);
    write("train.de", text.target);
  }

  /// A flag in `more` takes the place of the same one before it.
  Words command(std::string_view out, const Words& more) const {
    const Words all = Words{"--source",          *this / "train.en",   "--target",      *this / "train.de", "--out",
                            *this / out,         "--tokenizer=word",   "--layers=1",    "--width=16",       "--heads=2",
                            "--feed-forward=32", "--batch-tokens=300", "--dropout=0.1", "--threads=2"} +
                      more;
    const auto name = [](const std::string& word) { return word.substr(0, word.find('=')); };
    Words words{"train"};
    bool replaced = false;
    for (auto word = all.begin(); word != all.end(); ++word) {
      if (word->starts_with("--")) replaced = std::ranges::count(word + 1, all.end(), name(*word), name) > 0;
      if (!replaced) words.push_back(*word);
    }
    return words;
  }

  /// Flags under which the first validation is soon the best: the better it learns German, the worse it does on English
  /// references.
  Words worsening() const {
    return {"--blocks=original", "--optimizer=adamw", "--valid-every=10", "--keep=loss",
            "--valid-source",    *this / "train.en",  "--valid-target",   *this / "train.en"};
  }

  /// Requires success.
  Outcome train(std::string_view out, const Words& more) const {
    Outcome outcome = run_heed(command(out, more));
    INFO(outcome.err);
    REQUIRE(outcome.status == 0);
    return outcome;
  }

  /// Requires this status, and returns stderr.
  std::string refusal(std::string_view out, const Words& more, int status = 1, const Launch& launch = {}) const {
    const Outcome outcome = run_heed(command(out, more), "", launch);
    INFO(outcome.err);
    REQUIRE(outcome.status == status);
    return outcome.err;
  }

  std::filesystem::path checkpoint(std::string_view out) const { return path() / out / "checkpoint/state.safetensors"; }

  std::string weights(std::string_view out) const {
    std::string bytes = slurp(path() / out / "model.safetensors");
    REQUIRE_FALSE(bytes.empty());
    return bytes;
  }
  bool same_weights(std::string_view out, std::string_view other) const { return weights(out) == weights(other); }

  /// The value of `key` in each line of the log that has it.
  std::vector<double> logged(std::string_view out, const std::string& key) const {
    const std::string label = '"' + key + "\": ";
    std::vector<double> values;
    for (const std::string& line : lines_of(slurp(path() / out / "log.jsonl"))) {
      if (const auto at = line.find(label); at != std::string::npos) {
        values.push_back(std::stod(line.substr(at + label.size())));
      }
    }
    return values;
  }

  void check_close_losses(std::string_view out, std::string_view other, double tolerance = 1e-4) const {
    const std::vector<double> losses = logged(out, "loss");
    const std::vector<double> expected = logged(other, "loss");
    REQUIRE(losses.size() == expected.size());
    REQUIRE_FALSE(losses.empty());
    for (std::size_t i = 0; i < losses.size(); ++i) CHECK(losses[i] == Approx(expected[i]).epsilon(tolerance));
    CHECK(logged(out, "target_tokens") == logged(other, "target_tokens"));
  }

  bool translates(std::string_view out) const {
    const Outcome outcome = run_heed({"translate", "--model", *this / out, "one two"});
    return outcome.status == 0 && lines_of(outcome.out).size() == 1;
  }
};

}  // namespace heed::test
