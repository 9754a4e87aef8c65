// The jobs behind the ordinary operations on tensors. Each is a whole operation, as plain data.
#pragma once

#include <cstdint>
#include <string_view>

#include <heed/backend/element_functions.hpp>
#include <heed/backend/layout.hpp>
#include <heed/backend/reductions.hpp>

// Last, since other headers undefine its macro.
#include <heed/backend/host_device.inc>

namespace heed::detail {

struct ElementType {
  enum class Kind : std::uint8_t { boolean, signed_integer, unsigned_integer, floating_point, bfloat };
  Kind kind = Kind::boolean;
  std::uint8_t bytes = 0;

  bool operator==(const ElementType&) const = default;
};

template <class T>
inline constexpr ElementType element_type{std::is_same_v<T, bool>       ? ElementType::Kind::boolean
                                          : std::is_same_v<T, BFloat16> ? ElementType::Kind::bfloat
                                          : is_real<T>                  ? ElementType::Kind::floating_point
                                          : std::is_signed_v<T>         ? ElementType::Kind::signed_integer
                                                                        : ElementType::Kind::unsigned_integer,
                                          sizeof(T)};

/// An operand of any element type and any strides. Its layout's offset counts from `base`.
struct ArrayRef {
  void* base = nullptr;
  const Layout* layout = nullptr;
  ElementType type{};

  template <class T>
  T* as() const {
    return static_cast<T*>(base);
  }
  template <class T>
  T* first() const {
    return as<T>() + layout->offset;
  }
};

/// The axis that positions count along. A kernel fails on one that lies outside it.
struct Bounds {
  std::string_view operation, axis;
  Index size = 0;

  Index checked(Index position) const {
    if (static_cast<std::size_t>(position) >= static_cast<std::size_t>(size))
      throw_no_position(operation, axis, size, position);
    return position;
  }
};

// The jobs on ArrayRefs serve every element type. So that a program compiles just the portable kernels that it uses,
// each job carries its own as `on_host`. Other devices choose theirs by the opcode and the element types.

template <class Job>
  requires requires(const Job& job) { job.on_host; }
void portable(const Job& job) {
  job.on_host(job);
}

struct Fill {
  ArrayRef y;
  unsigned char value[sizeof(long double)]{};  ///< the bytes of an element
  void (*on_host)(const Fill&) = nullptr;
};

/// The two have the same sizes and do not overlap.
struct Copy {
  ArrayRef y, x;
  void (*on_host)(const Copy&) = nullptr;
};

/// y = f(x...), element by element. All have the same sizes. `y` does not repeat, and may be one of the inputs.
struct Map {
  int opcode = no_opcode;  ///< the place of f in `function::All`
  ArrayRef y;
  int inputs = 0;
  ArrayRef x[3];
  void (*on_host)(const Map&) = nullptr;
  const void* closure = nullptr;  ///< a function without an opcode
};

/// Reduces the dimensions of `x` that follow those of `y`, which is row-major.
struct Reduce {
  int opcode = no_opcode;  ///< the place in `Reductions`
  ArrayRef y, x;
  void (*on_host)(const Reduce&) = nullptr;
};

/// The position in each row of its first maximum or minimum, or of its first NaN. `x` is row-major, with at least one
/// column.
struct FindExtreme {
  bool maximum = true;
  ArrayRef x;
  Index* positions = nullptr;
  void (*on_host)(const FindExtreme&) = nullptr;
};

/// Running sums along a dimension, from its start or from its end. Both arrays are row-major.
struct CumulativeSum {
  ArrayRef y, x;
  int dim = 0;
  bool backwards = false;
  void (*on_host)(const CumulativeSum&) = nullptr;
};

/// The positions of the first elements of each row of `x` in order, as many as a row of `positions` holds. NaN counts
/// as the greatest value, and equal elements keep their order.
struct Sort {
  ArrayRef positions, x;
  bool descending = false;
  void (*on_host)(const Sort&) = nullptr;
};

/// Pairs each element of `picked` with one of `table`: that in its own place, plus `stride` times its position. The
/// three layouts have the same sizes.
struct Lookup {
  ArrayRef picked, table, positions;
  Index stride = 0;
  Bounds bounds;
};

/// picked = table[positions]
struct Gather : Lookup {
  void (*on_host)(const Gather&) = nullptr;
};

/// table[positions] += picked, in a fixed order.
struct ScatterAdd : Lookup {
  void (*on_host)(const ScatterAdd&) = nullptr;
};

// In the jobs for one element type, rows are dense unless a stride is given.

/// The softmax of each row, or its logarithm.
template <class T>
struct Softmax {
  Index rows = 0, columns = 0;
  const T* x = nullptr;
  T* y = nullptr;
  bool log = false;
};

/// From the gradient of `y`, a softmax of rows, that of its input.
template <class T>
struct SoftmaxBackward {
  Index rows = 0, columns = 0;
  const T *dy = nullptr, *y = nullptr;
  T* dx = nullptr;
};

/// Draws a position in each row, in proportion to the weights. It fails on a row whose sum is not positive.
template <class T>
struct Categorical {
  Index rows = 0, columns = 0;
  const T* weights = nullptr;
  std::uint64_t key = 0;
  Index* positions = nullptr;
};

template <class T>
struct Matrix {
  const T* data = nullptr;
  Index row_stride = 0;
  Index column_stride = 1;

  HEED_HOST_DEVICE const T& operator()(Index row, Index column) const {
    return data[row * row_stride + column * column_stride];
  }
  Matrix from(Index row, Index column) const {
    return {data + row * row_stride + column * column_stride, row_stride, column_stride};
  }
  Matrix transposed() const { return {data, column_stride, row_stride}; }
};

/// c[m × n] = a[m × k] b[k × n] + bias[n], added to `c` if `accumulate`. Each factor has a stride of 1.
template <class T>
struct Gemm {
  Index m = 0, n = 0, k = 0;
  Matrix<T> a, b;
  T* c = nullptr;
  Index c_stride = 0;
  bool accumulate = false;
  const T* bias = nullptr;
};

/// A product for each position of three layouts of the same sizes, which give the offsets of its matrices. Those
/// of `c` lie end to end.
template <class T>
struct BatchedGemm {
  Gemm<T> each;
  const Layout *a = nullptr, *b = nullptr, *c = nullptr;
};

/// A storage format: an `[outputs, inputs]` matrix of floats that is rearranged, and perhaps rounded, for the products
/// of its device. Just that device's kernels know what is in it.
class PackedMatrix {
 public:
  PackedMatrix(Index out, Index in) : outputs(out), inputs(in) {}
  virtual ~PackedMatrix() = default;

  const Index outputs, inputs;
};

/// The formats of the CPU.
class HostMatrix : public PackedMatrix {
 public:
  /// A product may start at any multiple of this many columns.
  static constexpr Index column_step = 64;

  using PackedMatrix::PackedMatrix;
  static const HostMatrix& of(const PackedMatrix* matrix) { return static_cast<const HostMatrix&>(*matrix); }

  /// Does `job` with the transpose of this matrix, from `first_column` on, in place of `job.b`. It never accumulates.
  virtual void multiply(const Gemm<float>& job, Index first_column) const = 0;
  /// Writes the weights of one output, as they were packed.
  virtual void copy_column(Index column, float* to) const = 0;
};

/// `product`, with the transpose of `b` as its right factor.
struct PackedGemm {
  Gemm<float> product;
  const PackedMatrix* b = nullptr;
};

/// Writes `count` rows of a packed matrix as plain floats: those at `positions`, or without any the first.
struct Unpack {
  const PackedMatrix* matrix = nullptr;
  Index count = 0;
  const Index* positions = nullptr;
  float* y = nullptr;
  Bounds bounds{};
};

inline void portable(const PackedGemm& job) { HostMatrix::of(job.b).multiply(job.product, 0); }

inline void portable(const Unpack& job) {
  for (Index i = 0; i < job.count; ++i)
    HostMatrix::of(job.matrix)
        .copy_column(job.positions ? job.bounds.checked(job.positions[i]) : i, job.y + i * job.matrix->inputs);
}

}  // namespace heed::detail

#undef HEED_HOST_DEVICE
