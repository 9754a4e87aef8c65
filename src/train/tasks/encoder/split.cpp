#include "train/tasks/encoder/split.hpp"

#include <algorithm>
#include <map>
#include <set>

#include "data/formats/columns.hpp"
#include "support/option_values.hpp"
#include "train/tasks/random.hpp"

namespace heed {
namespace {

/// Equal for copies, whatever their case and spacing. A query stands for all its pairs.
std::string text_key(const LabelledText& text, EncoderTask task) {
  return comparable_name(text.text) +
         (text.pair && task != EncoderTask::embed ? '\n' + comparable_name(*text.pair) : "");
}

std::vector<std::string> own_labels(const LabelledText& text) {
  std::vector<std::string> labels = text.labels;
  for (const LabelledSpan& span : text.spans) labels.push_back(span.label);
  return labels;
}

}  // namespace

std::size_t usual_holdout(std::size_t rows) {
  return rows < 20 ? 0 : std::clamp<std::size_t>(rows / 20, std::min<std::size_t>(rows / 5, 100), 1000);
}

LabelledSplit held_out(LabelledTexts all, std::size_t count, std::uint64_t seed) {
  const std::vector<LabelledText> texts = std::exchange(all.texts, {});
  LabelledSplit split{all, all};
  struct Group {
    std::vector<std::size_t> rows;
    std::set<std::string> labels{};
  };
  std::vector<Group> groups;
  std::map<std::string, std::size_t> by_text, groups_with_label;
  for (std::size_t i = 0; i < texts.size(); ++i) {
    const std::size_t number = by_text.try_emplace(text_key(texts[i], all.task), groups.size()).first->second;
    Group& group = number < groups.size() ? groups[number] : groups.emplace_back();
    group.rows.push_back(i);
    for (const std::string& label : own_labels(texts[i]))
      groups_with_label[label_key(label)] += group.labels.insert(label_key(label)).second ? 1 : 0;
  }
  if (count >= groups.size())
    throw UsageError(fmt::format("--holdout {} leaves nothing of {} texts to train on", count, groups.size()));

  // Evenly spaced choices from an order by label keep the shares.
  Random(seed).shuffle(groups);
  std::ranges::stable_sort(groups, {},
                           [&](const Group& group) { return std::tie(group.labels, texts[group.rows[0]].number); });
  std::vector<bool> is_held(texts.size());
  for (std::size_t i = 0; i < count; ++i) {
    const Group& group = groups[(2 * i + 1) * groups.size() / (2 * count)];
    if (std::ranges::any_of(group.labels, [&](const std::string& label) { return groups_with_label[label] == 1; }))
      continue;
    for (const std::string& label : group.labels) --groups_with_label[label];
    for (const std::size_t row : group.rows) is_held[row] = true;
    split.validation.texts.push_back(texts[group.rows[0]]);
    split.copies += group.rows.size() - 1;
  }
  for (std::size_t i = 0; i < texts.size(); ++i) {
    if (!is_held[i]) split.training.texts.push_back(texts[i]);
  }
  return split;
}

LabelledSplit given_split(LabelledTexts training, LabelledTexts validation) {
  std::set<std::string> texts, labels;
  for (const LabelledText& text : training.texts) texts.insert(text_key(text, training.task));
  for (const std::string& label : labels_of(training)) labels.insert(label_key(label));
  for (const LabelledText& text : validation.texts) {
    for (const std::string& label : own_labels(text)) {
      if (labels.contains(label_key(label))) continue;
      throw Error(
          fmt::format("{}: no training row has the label '{}', so the model cannot learn it; add some, or fix this row",
                      text.place, excerpt_of(label)));
    }
  }
  const std::size_t copies = std::erase_if(
      validation.texts, [&](const LabelledText& text) { return texts.contains(text_key(text, training.task)); });
  return {std::move(training), std::move(validation), copies};
}

std::vector<std::string> labels_of(const LabelledTexts& data) {
  std::map<std::pair<std::optional<std::int64_t>, std::string>, std::string> ordered;
  for (const LabelledText& text : data.texts) {
    for (const std::string& label : own_labels(text)) {
      const std::string key = label_key(label);
      ordered.try_emplace({whole_number<std::int64_t>(key), key}, label);
    }
  }
  std::vector<std::string> labels;
  labels.reserve(ordered.size());
  for (const auto& [key, label] : ordered) labels.push_back(label);
  return labels;
}

}  // namespace heed
