// What another format calls heed's parameters, and how it parts the fused ones.
#pragma once

#include <map>
#include <string>
#include <vector>

#include "model/stored_model.hpp"

namespace heed {

/// The other format's modules for each of heed's, with `#` for the number of a layer. A fused projection lists its
/// parts in order. Embeddings and the output layer are left out, as their names depend on what is shared.
using WeightNames = std::map<std::string, std::vector<std::string>>;

/// The tensors that make up a parameter, or none if its module is not listed.
std::vector<std::string> foreign_names(const WeightNames& names, const std::string& parameter);

/// Joins matrices or biases of one shape, whose rows are `(heads head_dim)`, to one of `(heads split head_dim)`.
StoredTensor fuse(std::vector<StoredTensor> parts, int heads);

/// The listed parameters of a model, parted again and under the other format's names, each with `prefix`.
WeightMap foreign_tensors(const StoredModel& model, const WeightNames& names, const std::string& prefix = "");

/// Row `i` of the result is row `rows[i]` of `table`, or all `blank` where that is negative.
StoredTensor pick_rows(StoredTensor table, Tokens rows, float blank);

}  // namespace heed
