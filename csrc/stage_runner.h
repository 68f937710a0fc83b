// The one way in which the core reaches an inference engine.
#pragma once

#include <cstddef>

namespace hypee {

// Dense buffers with one row per tile. A cascade passes the same addresses in every call.
struct StageCall {
  std::size_t stage, tiles;
  const float* input;
  float* activations;  // the next stage's input; unused by the last stage
  float* features;
};

class StageRunner {
 public:
  virtual void run(const StageCall& call) = 0;

 protected:
  ~StageRunner() = default;
};

}  // namespace hypee
