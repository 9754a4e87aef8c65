// The head that an encoder gets for its task.
#pragma once

#include "data/labelled/labelled.hpp"
#include "inference/loaded_model.hpp"

namespace heed {

/// Gives the model the head and the labels that the data needs. It keeps a head that has all those labels already, and
/// returns whether it made a new one. That predicts each class's share, or for a number the mean, whatever the text.
bool fit_head(StoredModel& model, const LabelledTexts& data);

/// Starts a new head for one label a text as a nearest-centroid classifier on the encoder's own features. The first
/// updates then refine those features, where a blank head would scramble them.
void start_from_centroids(StoredModel& model, const LabelledTexts& data, ThreadPool& pool, const LoadOptions& options);

}  // namespace heed
