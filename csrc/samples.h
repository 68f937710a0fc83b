// Makes raw samples safe to compute with.
#pragma once

#include <cmath>
#include <cstddef>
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

// Averages interleaved channels, cleaning each first so that a broken one spares the others.
template <class Sample>
void mix_to_mono(const Sample* interleaved, std::size_t frames, std::size_t channels, float* mono) {
  const auto mix = [&](auto count) {
    const float share = 1.0f / static_cast<float>(count);
    for (std::size_t frame = 0; frame < frames; ++frame) {
      float sum = clean_sample(interleaved[frame * count]);
      for (std::size_t i = 1; i < count; ++i) sum += clean_sample(interleaved[frame * count + i]);
      mono[frame] = share * sum;
    }
  };
  // With a constant count, the compiler vectorises the loop.
  if (channels == 1) return mix(std::integral_constant<std::size_t, 1>{});
  if (channels == 2) return mix(std::integral_constant<std::size_t, 2>{});
  mix(channels);
}

}  // namespace hypee
