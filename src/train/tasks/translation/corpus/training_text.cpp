#include "train/tasks/translation/corpus/training_text.hpp"

#include <fmt/core.h>
#include <zlib.h>

#include <algorithm>
#include <limits>
#include <unordered_map>
#include <unordered_set>
#include <utility>

#include <heed/error.hpp>

#include "support/utf8.hpp"
#include "support/words.hpp"
#include "train/fingerprint.hpp"
#include "train/tasks/random.hpp"
#include "train/tasks/translation/corpus/demo.hpp"
#include "train/tasks/translation/corpus/misalignment.hpp"

namespace heed {
namespace {

/// Batches number the pairs in 32 bits.
constexpr std::size_t most_pairs = std::numeric_limits<std::uint32_t>::max();

bool has_blank_side(const TextPair& pair) { return is_blank(pair.source) || is_blank(pair.target); }

std::uint64_t hash_of(const TextPair& pair) { return Fingerprint().add(trim(pair.source), trim(pair.target)).value(); }

/// What one pass tells of the pairs that have text on both sides.
struct Survey {
  std::size_t count = 0;
  Skipped blank;
  Fingerprint fingerprint;
  uLong source_sum = 0;
  uLong target_sum = 0;

  /// False if the pair is skipped.
  bool add(const TextPair& pair) {
    if (has_blank_side(pair)) {
      blank.add(pair.line);
      return false;
    }
    const auto extended = [](uLong sum, const std::string& line) {
      return crc32_z(sum, reinterpret_cast<const Bytef*>(line.c_str()), line.size() + 1);
    };
    source_sum = extended(source_sum, pair.source);
    target_sum = extended(target_sum, pair.target);
    fingerprint.add(pair.source, pair.target, pair.line);
    ++count;
    return true;
  }

  void check(const CorpusFiles& files) const {
    if (count > most_pairs) throw Error(fmt::format("{}: the limit is {} pairs", file_names(files), most_pairs));
    if (count > 0) return;
    throw Error(
        fmt::format("{}: no pair has text on both sides ({} with an empty side)", file_names(files), blank.count));
  }

  /// Checkpoints hold this text, so its wording must not change.
  void record(const std::string& part, Digests& digests) const {
    digests[part + " source"] = fmt::format("{} lines with checksum {:08x}", count, source_sum);
    digests[part + " target"] = fmt::format("{} lines with checksum {:08x}", count, target_sum);
  }
};

bool has_new_character(std::string_view text, std::vector<bool>& seen) {
  bool is_new = false;
  while (!text.empty()) {
    const char32_t code = take_character(text).code;
    if (seen[code]) continue;
    seen[code] = true;
    is_new = true;
  }
  return is_new;
}

/// Takes each of `all` positions with the chance that leaves exactly `count` in the end.
std::vector<std::size_t> held_out_positions(std::size_t all, std::size_t count) {
  if (count >= all) throw Error(fmt::format("--holdout {} leaves none of the {} pairs to train on", count, all));
  std::vector<std::size_t> positions;
  Random random(0);
  for (std::size_t i = 0; positions.size() < count; ++i) {
    if (random.below(all - i) < count - positions.size()) positions.push_back(i);
  }
  return positions;
}

/// All pairs with the sources of `chosen`, as far as they fit into the same number.
std::vector<std::size_t> with_whole_sources(std::vector<std::size_t> chosen, std::span<const std::uint64_t> sources) {
  std::unordered_map<std::uint64_t, std::size_t> copies;
  for (const std::size_t position : chosen) copies[sources[position]];
  for (const std::uint64_t source : sources) {
    if (const auto found = copies.find(source); found != copies.end()) ++found->second;
  }
  Random(1).shuffle(chosen);
  std::unordered_set<std::uint64_t> held;
  std::size_t count = 0;
  for (const std::size_t position : chosen) {
    const std::size_t more = copies[sources[position]];
    const bool fits = count + more <= chosen.size() || (count == 0 && 2 * more <= sources.size());
    if (fits && held.insert(sources[position]).second) count += more;
  }
  std::vector<std::size_t> positions;
  for (std::size_t position = 0; position < sources.size(); ++position) {
    if (held.contains(sources[position])) positions.push_back(position);
  }
  return positions;
}

void split(const PairSource& pairs, std::span<const std::size_t> held_out, const TakePair& train,
           const TakePair& hold) {
  std::size_t position = 0;
  pairs([&](TextPair& pair) {
    if (has_blank_side(pair)) return;
    const bool held = !held_out.empty() && held_out.front() == position;
    ++position;
    if (held) held_out = held_out.subspan(1);
    (held ? hold : train)(pair);
  });
}

void draw_sample_and_holdout(TrainingText& text, const PairSource& pairs, std::span<const std::size_t> held_out,
                             std::size_t size) {
  if (size == 0 && held_out.empty()) return;
  std::size_t position = 0;
  const auto sample = [&](TextPair& pair) {
    const std::size_t taken = text.sample.size();
    if (taken < size && position == taken * text.training.count / size) text.sample.add(pair);
    ++position;
  };
  split(pairs, held_out, sample, [&](TextPair& pair) { text.validation.add(pair); });
}

}  // namespace

void ParallelText::add(TextPair pair) {
  sources.push_back(std::move(pair.source));
  targets.push_back(std::move(pair.target));
  lines.push_back(pair.line);
}

TrainingText read_training_text(const PairSettings& settings, std::size_t sample_size, const Warn& warn) {
  const ReadOptions options{settings.encoding, warn};
  TrainingText text;
  text.keeps_all_characters = settings.rules >= 3;
  Survey training;
  Survey validation;
  std::vector<std::uint64_t> pair_hashes;  // of the training pairs
  const auto add_validation = [&](TextPair& pair) {
    if (!validation.add(pair)) return;
    std::ranges::binary_search(pair_hashes, hash_of(pair)) ? text.trained_validation.add(pair.line)
                                                           : text.validation.add(pair);
  };

  PairSource pairs;
  if (settings.demo) {
    DemoCorpus demo = demo_corpus();
    pairs = pairs_in_memory(std::move(demo.training));
    pairs_in_memory(std::move(demo.validation))(add_validation);
    for (TextPair& pair : demo.unseen) text.unseen.add(std::move(pair));
  } else {
    pairs = pairs_in_files(settings.training, options, settings.out);
  }
  MisalignmentCheck alignment;
  std::vector<bool> source_alphabet(0x110000), target_alphabet(0x110000);
  std::vector<std::uint64_t> sources;
  pairs([&](const TextPair& pair) {
    if (!is_blank(pair.source) || !is_blank(pair.target)) alignment.add(pair);
    if (!training.add(pair)) return;
    if (training.count == 1) text.first = pair;
    if (settings.fine_tunes || text.keeps_all_characters) {
      if (has_new_character(pair.source, source_alphabet)) text.alphabet.sources.push_back(pair.source);
      if (has_new_character(pair.target, target_alphabet)) text.alphabet.targets.push_back(pair.target);
    }
    if (settings.validation && settings.rules >= 3) pair_hashes.push_back(hash_of(pair));
    if (!settings.validation) sources.push_back(Fingerprint().add(clean_text(pair.source)).value());
  });
  training.check(settings.training);
  if (const std::string fault = alignment.same_sides(); warn && !fault.empty())
    warn(file_names(settings.training) + ": " + fault);
  if (const std::string fault = alignment.shifted_sides(); !settings.allows_shift && !fault.empty())
    throw Error(
        fmt::format("{}: {}; if the pairs are right, add --allow-shifted", file_names(settings.training), fault));
  std::ranges::sort(pair_hashes);
  if (settings.validation) {
    for_each_pair(*settings.validation, options, add_validation);
    validation.check(*settings.validation);
  }
  training.record("training", text.digests);
  validation.record("validation", text.digests);
  if (settings.rules >= 2) text.digests["rules"] = fmt::format("version {}", settings.rules);
  text.blank_training = training.blank;
  text.blank_validation = validation.blank;

  std::vector<std::size_t> held_out = held_out_positions(
      training.count,
      validation.count > 0 ? 0 : settings.holdout.value_or(std::min<std::size_t>(training.count / 20, 1000)));
  if (!held_out.empty() && settings.rules >= 2) {
    held_out = with_whole_sources(std::move(held_out), sources);
    if (held_out.empty() && warn) warn("no pair is held out, as most of them have the same source");
  }
  for (const std::size_t position : held_out) training.fingerprint.add(position);
  text.training = {[=](const TakePair& take) { split(pairs, held_out, take, [](TextPair&) {}); },
                   training.count - held_out.size(), training.fingerprint.value()};
  draw_sample_and_holdout(text, pairs, held_out, std::min(sample_size, text.training.count));
  return text;
}

}  // namespace heed
