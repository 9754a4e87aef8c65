// The primitives of vectors.hpp that are the same for each width, and the kernels over them.

template <class Vector>
Vector read(const void* from) {
  Vector x;
  std::memcpy(&x, from, sizeof x);
  return x;
}

// Unlike adding zero, subtracting it keeps the sign of a zero.
inline Floats splat(float x) { return x - Floats{}; }
inline Doubles splat_double(double x) { return x - Doubles{}; }
inline Bits splat_bits(std::uint32_t x) { return x - Bits{}; }
inline Floats load(const float* from) { return read<Floats>(from); }
inline Doubles load_doubles(const double* from) { return read<Doubles>(from); }
inline void store(Floats x, float* to) { std::memcpy(to, &x, sizeof x); }
inline void store_doubles(Doubles x, double* to) { std::memcpy(to, &x, sizeof x); }

inline Bits bits_of(Floats x) { return reinterpret_cast<Bits>(x); }
inline Floats floats_of(Bits x) { return reinterpret_cast<Floats>(x); }
/// These two take the bits for signed integers.
inline Floats to_floats(Bits x) { return __builtin_convertvector(reinterpret_cast<Mask>(x), Floats); }
inline Bits to_integers(Floats x) { return reinterpret_cast<Bits>(__builtin_convertvector(x, Mask)); }

template <int Count>
Bits shift_left(Bits x) {
  return x << Count;
}
template <int Count>
Bits shift_right(Bits x) {
  return x >> Count;
}
inline Floats mul_add(Floats a, Floats b, Floats c) { return a * b + c; }
inline Doubles mul_add(Doubles a, Doubles b, Doubles c) { return a * b + c; }

inline Mask is_nan(Floats x) { return x != x; }  // NOLINT(misc-redundant-expression)
inline Mask both(Mask a, Mask b) { return a & b; }
inline Mask either(Mask a, Mask b) { return a | b; }
inline Mask inverted(Mask x) { return ~x; }
inline Floats select(Mask pick, Floats a, Floats b) { return pick ? a : b; }
inline Floats nan_if(Mask pick, Floats x) { return floats_of(bits_of(x) | reinterpret_cast<Bits>(pick)); }

#include <heed/backend/portable/vector_math.inc>

#include <heed/backend/portable/vector_kernels.inc>
