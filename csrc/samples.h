// Makes raw samples safe to compute with.
#pragma once

#include <cmath>
#include <cstddef>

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
  const float share = 1.0f / static_cast<float>(channels);
  for (std::size_t frame = 0; frame < frames; ++frame) mono[frame] = 0.0f;
  for (std::size_t channel = 0; channel < channels; ++channel) {
    for (std::size_t frame = 0; frame < frames; ++frame) {
      mono[frame] += share * clean_sample(interleaved[frame * channels + channel]);
    }
  }
}

}  // namespace hypee
