// What the parts of the C interface share.
#pragma once

#include "complaint.h"
#include "hypee.h"
#include "model.h"
#include "stage_runner.h"

namespace hypee::api {

// Runs ONNX graphs for any number of detectors and threads at once.
class GraphEngine {
 public:
  virtual bool run(const StageCall& call) const noexcept = 0;  // whether it succeeded

 protected:
  ~GraphEngine() = default;
};

inline constexpr Size kLoadedMark = 0x64616f6c;

// A hypee_model is either this or an Image. The mark that each starts with tells which.
struct LoadedHandle {
  Size mark;
  const Model* model;
  const GraphEngine* engine;  // null if the model has layers
  void* owner;
};

const LoadedHandle* as_loaded(const hypee_model* handle);  // null for an image
const Model& model_of(const hypee_model* handle);

// Puts as much of the complaint into `error` as fits.
hypee_status fail(hypee_status status, Complaint complaint, hypee_error* error);

}  // namespace hypee::api
