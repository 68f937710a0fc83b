// The arithmetic that is worth vectorising, as one table of functions per instruction set.
#pragma once

#include <cstddef>
#include <cstdint>

namespace hypee {

// The widest vector of any instruction set, in floats.
inline constexpr std::size_t kMaxLanes = 8;

struct MelFilter {
  std::uint32_t first_bin, bin_count;
};

// What the log-mel kernel reads. The tables belong to a FrontEnd.
struct MelPlan {
  std::size_t window_size, frame_hop, fft_size, bands;
  bool removes_mean;
  float pre_emphasis;  // within each frame
  bool sums_magnitudes;
  bool adds_floor;  // or else takes it as the least power
  float floor, offset, scale;
  const float* window;            // [window_size]
  const float* cosines;           // [fft_size], of 2 pi k / fft_size
  const float* sines;             // [fft_size], of -2 pi k / fft_size
  const std::uint32_t* reversed;  // [fft_size / 2], bit-reversed indices
  const MelFilter* filters;       // [bands]
  const float* filter_weights;    // each filter's weights in turn
};

// Floats of scratch that the log-mel kernel needs: a spectrum, its powers, and room to align them.
constexpr std::size_t mel_scratch_size(std::size_t fft_size) {
  return (fft_size + fft_size / 2 + 1) * kMaxLanes;
}

// Layers work on this many channels at a time, so their channels come in multiples of it.
inline constexpr std::size_t kChannelGroup = kMaxLanes;

enum class Bend : std::uint32_t { kNone, kRelu, kHardSwish, kHardSigmoid };

struct LayerShape {
  std::uint32_t frames, bands, channels;  // of the input
  std::uint32_t outputs;
  std::uint32_t kernel, frame_stride, band_stride;  // of a filter, which is padded; otherwise 1
  Bend bend;
};

// layers.h says what each kind of layer does with these.
struct LayerCall {
  LayerShape shape;
  const std::int8_t* weights;
  const float *scales, *biases, *input, *with;
  float *output, *widened;
};

struct LayerKernels {
  using Kernel = void (*)(const LayerCall& call);
  Kernel stem, depthwise, dense, mean, scale;
};

struct Kernels {
  const char* name;
  // Writes out[band * out_stride + frame] for `frames` frames, the first at `samples`.
  void (*log_mel)(const MelPlan& plan, const float* samples, std::size_t frames, float* out,
                  std::size_t out_stride, float* scratch);
  // y = matrix x, for a row-major matrix.
  void (*multiply)(const float* matrix, std::size_t rows, std::size_t columns, const float* x,
                   float* y);
  // sum += weight * x and peak = max(peak, x), element by element.
  void (*pool)(const float* x, std::size_t size, float weight, float* sum, float* peak);
  LayerKernels layers;
};

// The tables that this processor can run: the plain one at 0, then ever faster ones, then null.
const Kernels* supported_kernels(std::size_t rank);
const Kernels& fastest_kernels();

}  // namespace hypee
