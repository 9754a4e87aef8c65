#include "paired_input.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <utility>

#include "support/utf8.hpp"

namespace heed::cli {

Option pair_option() {
  return text("pair", "TEXT", "For an encoder, the second text of a pair; give one for each text")
      .repeatable()
      .only_for({Family::encoder});
}

Option pair_file_option() {
  return file("pair-file", "The same, from a file with a line for each text").only_for({Family::encoder});
}

Option target_text_option() {
  return text("target", "TEXT", "Read this translation instead of making one; give one for each sentence")
      .repeatable()
      .only_for({Family::encoder_decoder});
}

std::string second_text_option(const Arguments& arguments, std::initializer_list<std::string> names) {
  const auto given = std::ranges::find_if(names, [&](const std::string& name) {
    return arguments.has(name) || (arguments.declares(name + "-file") && arguments.has(name + "-file"));
  });
  return given == names.end() ? *names.begin() : *given;
}

PairedInput::PairedInput(const Arguments& arguments, const std::string& name, Operands operands)
    : input_(arguments, operands) {
  const std::string from_file = name + "-file";
  const bool has_file = arguments.declares(from_file) && arguments.has(from_file);
  if (has_file) arguments.at_most_one_of({name, from_file});
  if (!arguments.has(name) && !has_file) return;
  std::vector<std::string> firsts;
  std::vector<std::string> seconds =
      arguments.has(name) ? arguments.all(name) : read_lines(arguments.text(from_file), read_options(arguments));
  if (!std::ranges::all_of(seconds, is_utf8)) throw UsageError(fmt::format("--{} is not UTF-8", name));
  for (std::string line; input_.next(line);) firsts.push_back(line);
  drop_blank_surplus(firsts, seconds.size());
  drop_blank_surplus(seconds, firsts.size());
  if (firsts.size() != seconds.size() && arguments.has(name)) {
    throw UsageError(fmt::format("there are {} sentences and {} of --{}; give one for each{}", firsts.size(),
                                 seconds.size(), name, arguments.declares(from_file) ? ", or use --" + from_file : ""));
  }
  if (firsts.size() != seconds.size()) {
    throw Error(fmt::format("there are {} sentences, but {} has {} lines; they must match line for line", firsts.size(),
                            arguments.text(from_file), seconds.size()));
  }
  pairs_.emplace();
  for (std::size_t i = 0; i < firsts.size(); ++i) pairs_->emplace_back(firsts[i], seconds[i]);
}

std::vector<TextOrPair> PairedInput::next(std::size_t most) {
  std::vector<TextOrPair> texts;
  if (pairs_) {
    std::ranges::copy(std::span(*pairs_).subspan(taken_, std::min(most, pairs_->size() - taken_)),
                      std::back_inserter(texts));
  } else {
    std::ranges::copy(input_.next_window(most), std::back_inserter(texts));
  }
  first_ = std::exchange(taken_, taken_ + texts.size());
  return texts;
}

double PairedInput::fraction_read() const {
  return pairs_ ? static_cast<double>(taken_) / static_cast<double>(pairs_->size())
                : input_.fraction_read().value_or(-1);
}

}  // namespace heed::cli
