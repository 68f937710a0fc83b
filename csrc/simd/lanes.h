// One vocabulary for an xsimd batch and for a lone float, so that a kernel is written once.
#pragma once

#include <math.h>

#include <cstddef>

#ifdef HYPEE_USES_XSIMD
#include <xsimd/xsimd.hpp>
#endif

// Sums stay in registers only if the short loops over them are gone.
#ifdef __GNUC__
#define HYPEE_INLINE __attribute__((always_inline))
#define HYPEE_UNROLL _Pragma("GCC unroll 8")
#else
#define HYPEE_INLINE __forceinline
#define HYPEE_UNROLL
#endif

namespace hypee {
namespace {  // every instruction set keeps its own copy

template <class Vector>
struct Lanes;

template <>
struct Lanes<float> {
  static constexpr std::size_t count = 1;
  static float load(const float* from) { return *from; }
  static void store(float value, float* to) { *to = value; }
  static float sum(float value) { return value; }
  static void transpose(float*) {}
  static float multiply_add(float a, float b, float c) { return a * b + c; }
  static float min(float a, float b) { return b < a ? b : a; }
  static float max(float a, float b) { return a < b ? b : a; }
  static float log(float value) { return logf(value); }
  static float sqrt(float value) { return sqrtf(value); }
};

#ifdef HYPEE_USES_XSIMD
template <class Architecture>
struct Lanes<xsimd::batch<float, Architecture>> {
  using Vector = xsimd::batch<float, Architecture>;
  static constexpr std::size_t count = Vector::size;
  static Vector load(const float* from) { return Vector::load_unaligned(from); }
  static void store(Vector value, float* to) { value.store_unaligned(to); }
  static float sum(Vector value) { return xsimd::reduce_add(value); }
  static void transpose(Vector* rows) { xsimd::transpose(rows, rows + count); }
  static Vector multiply_add(Vector a, Vector b, Vector c) { return xsimd::fma(a, b, c); }
  static Vector min(Vector a, Vector b) { return xsimd::min(a, b); }
  static Vector max(Vector a, Vector b) { return xsimd::max(a, b); }
  static Vector log(Vector value) { return xsimd::log(value); }
  static Vector sqrt(Vector value) { return xsimd::sqrt(value); }
};
#endif

}  // namespace
}  // namespace hypee
