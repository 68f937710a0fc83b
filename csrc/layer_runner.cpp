#include "layer_runner.h"

#include <algorithm>

namespace hypee {

LayerRunner::LayerRunner(const Model& model, const Kernels& kernels, Arena& arena)
    : model_(model), kernels_(kernels) {
  std::array<std::uint64_t, kBuffers> sizes{};
  std::uint64_t widened = 0;
  for (const Exit& exit : model.exits) {
    for (const Layer& layer : exit.layers) {
      sizes[layer.to] = std::max(sizes[layer.to], layer.output_size());
      const bool is_dense = layer.kind == LayerKind::kDense;
      widened = std::max<std::uint64_t>(
          widened, is_dense ? layer.shape.channels * kChannelGroup : layer.weights.size());
    }
  }
  for (std::size_t i = kFirstScratch; i < kBuffers; ++i) {
    buffers_[i] = arena.take<float>(sizes[i]).data();
  }
  widened_ = arena.take<float>(widened);
}

void LayerRunner::run(const StageCall& call) {
  const Exit& exit = model_.exits[call.stage];
  const std::size_t handed_on = model_.handed_on(call.stage);
  for (std::size_t tile = 0; tile < call.tiles; ++tile) {
    buffers_[kActivations] = call.activations + tile * handed_on;
    buffers_[kFeatures] = call.features + tile * model_.tiling.steps * exit.head.feature_width;
    for (const Layer& layer : exit.layers) run(layer, call.input + tile * exit.input_size);
  }
}

void LayerRunner::run(const Layer& layer, const float* tile) {
  const auto source = [&](std::uint8_t buffer) {
    return buffer == kInput ? tile : buffers_[buffer];
  };
  const LayerCall call{layer.shape,         layer.weights.data(), layer.scales.data(),
                       layer.biases.data(), source(layer.from),   source(layer.with),
                       buffers_[layer.to],  widened_.data()};
  const LayerKernels& kernels = kernels_.layers;
  switch (layer.kind) {
    case LayerKind::kStem:
      return kernels.stem(call);
    case LayerKind::kDepthwise:
      return kernels.depthwise(call);
    case LayerKind::kDense:
      return kernels.dense(call);
    case LayerKind::kMean:
      return kernels.mean(call);
    case LayerKind::kScale:
      return kernels.scale(call);
    case LayerKind::kMirror:
      std::reverse_copy(call.input, call.input + layer.input_size(), call.output);
  }
}

}  // namespace hypee
