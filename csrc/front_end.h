// Samples to log-mel frames. Training and the device both run this code.
#pragma once

#include <cstddef>
#include <cstdint>

#include "arena.h"
#include "simd/kernels.h"

namespace hypee {

enum class Window : Size { kHann, kSymmetricHann, kPovey };
// kInside, as in Kaldi: frames lie within the signal, and each loses its mean and is pre-emphasised
// on its own. kCentred, as in torch.stft: the signal is pre-emphasised and mirrored at its ends.
enum class Framing : Size { kInside, kCentred };
// Whether the floor is added to the power, or is its least value.
enum class FloorMode : Size { kAdd, kMax };
// What the mel filters sum.
enum class Spectrum : Size { kPower, kMagnitude };

// A frame is (ln(floored mel power) + offset) * scale. Sizes are in samples, limits in Hz.
struct FrontEndConfig {
  Size sample_rate, window_size, frame_hop, fft_size, bands;
  Window window;
  Framing framing;
  FloorMode floor_mode;
  Spectrum spectrum;
  Size unused;  // in place of padding
  double min_frequency, max_frequency, floor, offset, scale, pre_emphasis;

  std::size_t frames_in(std::size_t samples) const;
  std::size_t samples_in(std::size_t frames) const;
  // What every band of a silent frame holds.
  float silence() const;
};

static_assert(sizeof(FrontEndConfig) == 88, "padding would make equal models' images differ");

class FrontEnd {
 public:
  FrontEnd(const FrontEndConfig& config, const Kernels& kernels, Arena& arena);

  // Writes out[band * out_stride + frame], for the config.frames_in(count) frames of clean samples.
  void compute(const float* samples, std::size_t count, float* out, std::size_t out_stride);

  const FrontEndConfig& config() const { return config_; }

 private:
  void build_window();
  void build_fft_tables();
  void build_mel_filters();
  void gather_centred(const float* samples, std::size_t count, std::size_t first_frame);

  FrontEndConfig config_;
  const Kernels& kernels_;
  Span<float> window_, cosines_, sines_, filter_weights_, scratch_, gathered_;
  Span<std::uint32_t> reversed_;
  Span<MelFilter> filters_;
};

}  // namespace hypee
