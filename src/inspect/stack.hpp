// All the maps of one kind of attention for one sentence, read the way the user asked. Every view starts here.
#pragma once

#include <string_view>
#include <vector>

#include <heed/attention_maps.hpp>

#include "inspect/labels.hpp"
#include "inspect/matrix.hpp"
#include "support/attention_names.hpp"

namespace heed {

enum class Weighting {
  raw,      ///< the weights that the model used
  norm,     ///< times the length of what each key contributes (Kobayashi et al. 2020); the maps must hold norms
  rollout,  ///< traced through the layers below, down to the input tokens (Abnar and Zuidema 2020)
};

struct Reading {
  Weighting weighting = Weighting::raw;
  /// Adds up the keys of each word and averages its queries.
  bool words = false;
  /// Leaves out the start, the end and a prefix, and shares their weight among the other keys.
  bool hide_special = false;
  /// Gives a target token the step at which it is the decoder's input, not the step that predicts it.
  bool shifted = false;
};

struct StackLayer {
  std::vector<Matrix> heads;
  /// The mean of the heads; under `Weighting::norm`, the length of their sum.
  Matrix together;
};

/// Each row sums to 1, but for a row with no key left to look at, which is all zeros.
struct Stack {
  AttentionKind kind = AttentionKind::cross;
  Reading reading;
  Labels queries;
  Labels keys;
  std::vector<StackLayer> layers;
};

Stack read_stack(const AttentionMaps& maps, AttentionKind kind, const Reading& reading);

/// The mean of every layer's `together`.
Matrix mean_of_layers(const Stack& stack);

/// As flags and JSON spell it.
std::string_view name_of(Weighting weighting);

}  // namespace heed
