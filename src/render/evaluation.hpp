// How an encoder did on labelled texts, for people and for programs.
#pragma once

#include "inference/text/evaluate_labels.hpp"
#include "render/figure.hpp"

namespace heed::inspect {

/// The scores, each class's figures, the confusion matrix or its largest entries, and the labels that look wrong.
std::string draw_evaluation(const inference::LabelEvaluation& evaluation, const LabelledTexts& data, int width);

/// One object on one line.
std::string evaluation_json(const inference::LabelEvaluation& evaluation, const LabelledTexts& data);

/// Each row has the shares of a given class's texts. Throws UsageError unless the model gives one label a text.
Figure confusion_figure(const inference::LabelEvaluation& evaluation);

}  // namespace heed::inspect
