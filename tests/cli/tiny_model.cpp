#include "tiny_model.hpp"

#include <array>
#include <random>

#include "run_heed.hpp"
#include "scratch.hpp"

namespace heed::test {
namespace {

std::string train_in(const Scratch& scratch) {
  const NumeralText text = numeral_text(4000, 1);
  const Outcome outcome = run_heed({"train", "--source", scratch.write("train.en", text.source), "--target",
                                    scratch.write("train.de", text.target), "--out", scratch / "model",
                                    "--tokenizer=word", "--layers=2", "--width=32", "--feed-forward=64", "--heads=2",
                                    "--dropout=0", "--batch-tokens=256", "--steps=600", "--seed=1", "--threads=1"});
  if (outcome.status != 0) throw std::runtime_error("cannot train the tiny model: " + outcome.err);
  return scratch / "model";
}

}  // namespace

const std::string& tiny_model() {
  static const Scratch scratch;
  static const std::string folder = train_in(scratch);
  return folder;
}

NumeralText numeral_text(int lines, unsigned seed) {
  constexpr std::array english{"one", "two", "three", "four", "five", "six", "seven", "eight", "nine", "ten"};
  constexpr std::array german{"eins", "zwei", "drei", "vier", "fünf", "sechs", "sieben", "acht", "neun", "zehn"};
  std::mt19937 random(seed);
  NumeralText text;
  for (int line = 0; line < lines; ++line) {
    for (auto left = 2 + random() % 4; left > 0; --left) {
      const auto numeral = random() % english.size();
      text.source.append(english[numeral]).push_back(left > 1 ? ' ' : '\n');
      text.target.append(german[numeral]).push_back(left > 1 ? ' ' : '\n');
    }
  }
  return text;
}

}  // namespace heed::test
