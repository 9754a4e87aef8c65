// What another format calls heed's parameters, and how it parts the fused ones.
#pragma once

#include <map>
#include <string>
#include <vector>

#include "store/formats/raw_tensor.hpp"

namespace heed {

/// The other format's modules for each of heed's, with `#` for the number of a layer. A fused projection lists its
/// parts in order. An encoder-decoder's embeddings and output layer are left out, as their names depend on what is
/// shared.
using WeightNames = std::map<std::string, std::vector<std::string>>;

/// The tensors that make up a parameter, or none if its module is not listed.
std::vector<std::string> foreign_names(const WeightNames& names, const std::string& parameter);

/// The shape of part `index` of a parameter that has `count`. Of three, the first holds the queries, and may be larger.
Dimensions part_shape(Dimensions whole, std::size_t index, std::size_t count, const ModelConfig& config);

/// Joins matrices or biases whose rows are `(heads ...)`, head by head.
StoredTensor fuse(std::vector<StoredTensor> parts, int heads);

/// `count` columns of a matrix, from `first` on, as rows; or the same elements of a vector.
StoredTensor transposed(StoredTensor matrix, std::int64_t first, std::int64_t count);

/// The listed parameters of a model, parted again and under the other format's names, each with `prefix`.
WeightMap foreign_tensors(const StoredModel& model, const WeightNames& names, const std::string& prefix = "");

/// Where a format has one module for several parts, `WeightNames` calls those `NAME0`, `NAME1` and so on. This puts
/// their rows one after another, for each `NAME` in `joined`.
WeightMap with_parts_joined(WeightMap tensors, const std::vector<std::string>& joined);
/// The other way, for the tensors of one such module, whose parts have rows in these proportions.
void split_parts(RawTensors& tensors, const std::string& joined, const std::vector<std::int64_t>& shares);

StoredTensor shifted_by(StoredTensor tensor, float offset);
StoredTensor scaled(StoredTensor tensor, float factor);

/// Row `i` of the result is row `rows[i]` of `table`, or all `blank` where that is negative.
StoredTensor pick_rows(StoredTensor table, Tokens rows, float blank);

/// The other way: `table` with row `i` of `changed` in place of its row `rows[i]`.
StoredTensor with_rows(StoredTensor table, Tokens rows, StoredTensor changed);

}  // namespace heed
