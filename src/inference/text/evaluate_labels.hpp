// How well an encoder does on labelled texts. Training validates with this, and `heed eval` prints it.
#pragma once

#include <string>
#include <vector>

#include "data/labelled/labelled.hpp"
#include "inference/loaded_model.hpp"
#include "metrics/classes.hpp"

namespace heed::inference {

struct NamedScore {
  std::string key, title;
  double value = 0;
  bool is_percent = true;
};

/// A row whose label looks wrong: the model is surer of another than it usually is of that one.
struct SuspectLabel {
  std::size_t text = 0;
  int given = 0, predicted = 0;
  double score = 0;  ///< of the predicted class
};

struct LabelEvaluation {
  /// For a number, the mean squared error as a share of the labels' variance.
  double loss = 0;
  /// The one to judge by comes first.
  std::vector<NamedScore> scores{};
  /// The classes, or a tagger's kinds of entity.
  std::vector<std::string> classes{};
  std::vector<ClassCounts> counts{};
  /// For one label a text: how often each pair of a given and a predicted class occurs.
  std::map<std::pair<int, int>, std::int64_t> confusion{};
  std::vector<SuspectLabel> suspects{};  ///< the surest first
};

/// What the model's data must be read as.
LabelRequest request_for(const LoadedModel& model, const std::string& columns);

/// Throws Error, with its place, for a label that the model lacks.
LabelEvaluation evaluate_labels(const ConditionedModel& model, const LabelledTexts& data,
                                const OnProgress& on_progress = {});

/// In-batch negatives compare cosines times this.
inline constexpr float similarity_scale = 20;

}  // namespace heed::inference
