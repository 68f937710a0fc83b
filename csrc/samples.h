// Makes raw samples safe to compute with.
#pragma once

#include <cmath>
#include <cstddef>
#include <type_traits>

namespace hypee {

// Far above any real signal, yet low enough that a frame's power fits a float.
inline constexpr float kLargestSample = 1e9f;

// NaN, infinite and absurdly large samples count as silence.
inline float clean_sample(float sample) {
  return std::fabs(sample) <= kLargestSample ? sample : 0.0f;
}

// Averages interleaved channels, cleaning each first so that a broken one spares the others.
inline void mix_to_mono(const float* interleaved, std::size_t frames, std::size_t channels,
                        float* mono) {
  const auto mix = [&](auto count) {
    const float share = 1.0f / static_cast<float>(count);
    for (std::size_t frame = 0; frame < frames; ++frame) {
      float sum = 0;
      for (std::size_t i = 0; i < count; ++i) sum += clean_sample(interleaved[frame * count + i]);
      mono[frame] = share * sum;
    }
  };
  // With a constant count, the compiler vectorises the loop.
  if (channels == 1) return mix(std::integral_constant<std::size_t, 1>{});
  if (channels == 2) return mix(std::integral_constant<std::size_t, 2>{});
  mix(channels);
}

}  // namespace hypee
