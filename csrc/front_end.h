// Samples to log-mel frames. Training and the device both run this code.
#pragma once

#include <cstddef>
#include <cstdint>
#include <vector>

#include "simd/kernels.h"

namespace hypee {

// A frame is (ln(mel power + floor) + offset) * scale. Sizes are in samples, limits in Hz.
struct FrontEndConfig {
  std::size_t sample_rate, window_size, frame_hop, fft_size, bands;
  double min_frequency, max_frequency, floor, offset, scale;

  // Throws std::invalid_argument if no front end can be built from these values.
  void validate() const;
  std::size_t frames_in(std::size_t samples) const;
  std::size_t samples_in(std::size_t frames) const;
};

class FrontEnd {
 public:
  FrontEnd(const FrontEndConfig& config, const Kernels& kernels);

  // Writes out[band * out_stride + frame], reading config.samples_in(frames) clean samples.
  void compute(const float* samples, std::size_t frames, float* out, std::size_t out_stride);

  const FrontEndConfig& config() const { return config_; }

 private:
  void build_fft_tables();
  void build_mel_filters();

  FrontEndConfig config_;
  const Kernels& kernels_;
  std::vector<float> window_, cosines_, sines_, filter_weights_, scratch_;
  std::vector<std::uint32_t> reversed_;
  std::vector<MelFilter> filters_;
};

}  // namespace hypee
