// One vocabulary for an xsimd batch and for a lone float, so that a kernel is written once.
#pragma once

#include <cstddef>
#include <xsimd/xsimd.hpp>

namespace hypee {
namespace {  // every instruction set keeps its own copy

template <class Vector>
struct Lanes {
  static constexpr std::size_t count = Vector::size;
  static Vector load(const float* from) { return Vector::load_unaligned(from); }
  static void store(Vector value, float* to) { value.store_unaligned(to); }
  static float sum(Vector value) { return xsimd::reduce_add(value); }
  static void transpose(Vector* rows) { xsimd::transpose(rows, rows + count); }
};

template <>
struct Lanes<float> {
  static constexpr std::size_t count = 1;
  static float load(const float* from) { return *from; }
  static void store(float value, float* to) { *to = value; }
  static float sum(float value) { return value; }
  static void transpose(float*) {}
};

}  // namespace
}  // namespace hypee
