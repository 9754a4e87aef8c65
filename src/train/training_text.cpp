#include "train/training_text.hpp"

#include <fmt/core.h>
#include <zlib.h>

#include <utility>

#include <heed/error.hpp>

#include "text/corpus.hpp"
#include "text/words.hpp"
#include "train/defaults.hpp"
#include "train/demo.hpp"
#include "train/random.hpp"

namespace heed {
namespace {

ParallelText read_text(const CorpusFiles& files, const ReadOptions& options, Skipped& blank) {
  ParallelText text;
  for_each_pair(files, options, [&](TextPair& pair) {
    if (is_blank(pair.source) || is_blank(pair.target)) return blank.add(pair.line);
    text.add(std::move(pair.source), std::move(pair.target), pair.line);
  });
  if (text.size() == 0) {
    const std::string names = files.data.empty() ? fmt::format("{} and {}", files.source, files.target) : files.data;
    throw Error(fmt::format("{}: no pair has text on both sides ({} with an empty side)", names, blank.count));
  }
  return text;
}

ParallelText as_parallel(std::vector<TextPair> pairs) {
  ParallelText text;
  for (TextPair& pair : pairs) text.add(std::move(pair.source), std::move(pair.target), text.size() + 1);
  return text;
}

std::string digest(const std::vector<std::string>& lines) {
  uLong sum = 0;
  for (const std::string& line : lines) {
    sum = crc32_z(sum, reinterpret_cast<const Bytef*>(line.c_str()), line.size() + 1);
  }
  return fmt::format("{} lines with checksum {:08x}", lines.size(), sum);
}

/// Takes each pair with the chance that leaves exactly `count` in the end.
void hold_out(TrainingText& text, std::size_t count) {
  ParallelText all = std::exchange(text.training, {});
  if (count >= all.size()) {
    throw Error(fmt::format("--holdout {} leaves none of the {} pairs to train on", count, all.size()));
  }
  Random random(0);
  for (std::size_t i = 0; i < all.size(); ++i) {
    const bool taken = random.below(all.size() - i) < count - text.validation.size();
    (taken ? text.validation : text.training).add(std::move(all.sources[i]), std::move(all.targets[i]), all.lines[i]);
  }
}

}  // namespace

void ParallelText::add(std::string source, std::string target, std::size_t line) {
  sources.push_back(std::move(source));
  targets.push_back(std::move(target));
  lines.push_back(line);
}

TrainingText read_training_text(const TrainSettings& settings, const Warn& warn) {
  const ReadOptions options{settings.encoding.value_or(""), warn};
  const auto files = [&](const auto& source, const auto& target, const auto& data) {
    return CorpusFiles{source.value_or(""), target.value_or(""), data.value_or(""),
                       data ? settings.columns.value_or("") : ""};
  };
  TrainingText text;
  if (settings.demo.value_or(false)) {
    DemoCorpus demo = demo_corpus();
    text.training = as_parallel(std::move(demo.training));
    text.validation = as_parallel(std::move(demo.validation));
    text.unseen = as_parallel(std::move(demo.unseen));
  } else {
    text.training = read_text(files(settings.source, settings.target, settings.data), options, text.blank_training);
  }
  if (has_validation_files(settings)) {
    text.validation = read_text(files(settings.valid_source, settings.valid_target, settings.valid_data), options,
                                text.blank_validation);
  }
  text.digests = {{"training source", digest(text.training.sources)},
                  {"training target", digest(text.training.targets)},
                  {"validation source", digest(text.validation.sources)},
                  {"validation target", digest(text.validation.targets)}};
  if (text.validation.size() == 0) hold_out(text, settings.holdout.value_or(default_holdout(text.training.size())));
  return text;
}

}  // namespace heed
