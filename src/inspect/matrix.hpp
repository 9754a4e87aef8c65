// One map of attention, and the arithmetic on such maps.
#pragma once

#include <cstddef>
#include <span>
#include <vector>

namespace heed {

/// A row for each query and a column for each key.
struct Matrix {
  std::size_t rows = 0;
  std::size_t columns = 0;
  std::vector<float> values;

  static Matrix zeros(std::size_t rows, std::size_t columns) {
    return {rows, columns, std::vector<float>(rows * columns)};
  }

  float& at(std::size_t row, std::size_t column) { return values[row * columns + column]; }
  float at(std::size_t row, std::size_t column) const { return values[row * columns + column]; }
  std::span<float> row(std::size_t index) { return std::span(values).subspan(index * columns, columns); }
  std::span<const float> row(std::size_t index) const { return std::span(values).subspan(index * columns, columns); }
};

/// The mean of one or more matrices of one shape.
Matrix mean_of(std::span<const Matrix> matrices);

Matrix product_of(const Matrix& left, const Matrix& right);

/// Each row scaled to sum to 1. A row of zeros stays as it is.
Matrix with_unit_rows(Matrix matrix);

/// The largest value of each square of `side` by `side` cells, so that a thin line survives in a small picture.
Matrix shrunk(const Matrix& matrix, std::size_t side);

/// The entropy, in bits, of weights that sum to 1.
double entropy_of(std::span<const float> weights);

}  // namespace heed
