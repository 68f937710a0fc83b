// A stage as a list of layers with int8 weights. Sums and activations are float32.
//
// Activations lie [frames, bands, channels], but for the first stage's input, which is the tile,
// and its mirror image. A stem reads either.
#pragma once

#include <cstddef>
#include <cstdint>

#include "simd/kernels.h"
#include "span.h"

namespace hypee {

enum class LayerKind : std::uint8_t {
  kStem,       // filters the tile into `outputs` channels
  kDepthwise,  // filters each channel
  kDense,      // mixes each place's channels, and adds the buffer `with`, if any
  kMean,       // of each channel over all places
  kScale,      // multiplies each place by the one row of `with`
  kMirror,     // copies a tile back to front, which flips its bands and its frames
};

// The rest are a runner's scratch.
enum Buffer : std::uint8_t { kInput, kActivations, kFeatures, kFirstScratch, kBuffers = 8 };
inline constexpr std::uint8_t kNoBuffer = kBuffers;

struct Layer {
  LayerKind kind;
  std::uint8_t from, to, with;
  LayerShape shape;
  // A filter's are [frame taps, band taps, outputs]; a dense layer's [outputs / 8, channels, 8].
  Stored<std::int8_t> weights;
  Stored<float> scales, biases;  // by output

  std::uint64_t input_size() const {
    return std::uint64_t{shape.frames} * shape.bands * shape.channels;
  }
  std::uint64_t output_size() const {
    const std::uint64_t frames = (shape.frames - 1) / shape.frame_stride + 1;
    const std::uint64_t places = frames * ((shape.bands - 1) / shape.band_stride + 1);
    return (kind == LayerKind::kMean ? 1 : places) * shape.outputs;
  }
};

}  // namespace hypee
