#include "inspect/matrix.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

namespace heed {

Matrix mean_of(std::span<const Matrix> matrices) {
  Matrix mean = Matrix::zeros(matrices.front().rows, matrices.front().columns);
  for (const Matrix& matrix : matrices) {
    for (std::size_t i = 0; i < mean.values.size(); ++i) mean.values[i] += matrix.values[i];
  }
  for (float& value : mean.values) value /= static_cast<float>(matrices.size());
  return mean;
}

Matrix product_of(const Matrix& left, const Matrix& right) {
  Matrix product = Matrix::zeros(left.rows, right.columns);
  for (std::size_t row = 0; row < left.rows; ++row) {
    for (std::size_t inner = 0; inner < left.columns; ++inner) {
      const float factor = left.at(row, inner);
      for (std::size_t column = 0; column < right.columns; ++column) {
        product.at(row, column) += factor * right.at(inner, column);
      }
    }
  }
  return product;
}

Matrix with_unit_rows(Matrix matrix) {
  for (std::size_t index = 0; index < matrix.rows; ++index) {
    const auto row = matrix.row(index);
    const double sum = std::accumulate(row.begin(), row.end(), 0.0);
    for (float& value : row) value = sum > 0 ? static_cast<float>(value / sum) : 0;
  }
  return matrix;
}

Matrix shrunk(const Matrix& matrix, std::size_t side) {
  Matrix small = Matrix::zeros((matrix.rows + side - 1) / side, (matrix.columns + side - 1) / side);
  for (std::size_t row = 0; row < matrix.rows; ++row) {
    for (std::size_t column = 0; column < matrix.columns; ++column) {
      float& cell = small.at(row / side, column / side);
      cell = std::max(cell, matrix.at(row, column));
    }
  }
  return small;
}

double entropy_of(std::span<const float> weights) {
  double bits = 0;
  for (const float weight : weights) bits -= weight > 0 ? weight * std::log2(weight) : 0;
  return bits;
}

}  // namespace heed
