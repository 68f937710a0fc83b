// Makes raw samples safe to compute with.
#pragma once

#include <cmath>
#include <type_traits>

namespace hypee {

// Far above any real signal, yet low enough that a frame's power fits a float.
inline constexpr float kLargestSample = 1e9f;

// Integers span their type's range. NaN, infinite and absurdly large floats count as silence.
template <class Sample>
float clean_sample(Sample sample) {
  if constexpr (std::is_floating_point_v<Sample>) {
    return static_cast<float>(std::fabs(sample) <= kLargestSample ? sample : 0);
  } else {
    constexpr auto kFullScale = static_cast<float>(1ull << (8 * sizeof(Sample) - 1));
    return static_cast<float>(sample) * (1 / kFullScale) - std::is_unsigned_v<Sample>;
  }
}

}  // namespace hypee
