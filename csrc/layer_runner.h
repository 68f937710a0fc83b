// Runs the stages of a model that has int8 layers, with no other library.
#pragma once

#include <array>

#include "arena.h"
#include "model.h"
#include "stage_runner.h"

namespace hypee {

class LayerRunner final : public StageRunner {
 public:
  LayerRunner(const Model& model, const Kernels& kernels, Arena& arena);

  void run(const StageCall& call) override;

 private:
  void run(const Layer& layer, const float* tile);

  const Model& model_;
  const Kernels& kernels_;
  std::array<float*, kBuffers + 1> buffers_{};
  Span<float> widened_;  // the weights that a kernel is working on
};

}  // namespace hypee
