#include "api/onnx_engine.h"

#include <onnxruntime_cxx_api.h>
#include <stdlib.h>

#include <algorithm>
#include <array>
#include <vector>

#ifdef __GLIBC__
#include <malloc.h>
#endif

namespace hypee::api {
namespace {

#ifdef _WIN32
constexpr const char* kNoFolder = "NUL";
#else
constexpr const char* kNoFolder = "/dev/null";
#endif

Ort::Env environment_without_telemetry() {
  constexpr const char* kSwitch = "ORT_DISABLE_TELEMETRY";
  if (const char* value = getenv(kSwitch); !value || std::string_view(value) != "1") {
#ifdef _WIN32
    _putenv_s(kSwitch, "1");
#else
    setenv(kSwitch, "1", 1);
#endif
  }
  Ort::Env environment(ORT_LOGGING_LEVEL_FATAL, "hypee");
  environment.DisableTelemetryEvents();
  return environment;
}

// One thread, which rests between hops.
Ort::SessionOptions session_options() {
  Ort::SessionOptions options;
  options.SetIntraOpNumThreads(1).SetInterOpNumThreads(1).SetExecutionMode(ORT_SEQUENTIAL);
  options.SetLogSeverityLevel(ORT_LOGGING_LEVEL_FATAL);
  // Weights in the arena would make it grow in ever larger steps.
  options.AddConfigEntry("session.use_device_allocator_for_initializers", "1");
  // A graph could otherwise take its weights from any file that it names.
  options.AddConfigEntry("session.model_external_initializers_file_folder_path", kNoFolder);
  return options;
}

class OnnxEngine final : public GraphEngine {
 public:
  OnnxEngine(const Model& model, std::vector<std::string> graphs) : model_(model) {
    // Loading takes several copies of a stage's weights, so the deepest goes while least is held.
    while (!graphs.empty()) {
      sessions_.emplace(sessions_.begin(), environment_, graphs.back().data(), graphs.back().size(),
                        session_options());
      graphs.pop_back();
#ifdef __GLIBC__
      malloc_trim(0);
#endif
    }
    for (std::size_t stage = 0; stage < sessions_.size(); ++stage) try_out(stage);
  }

  bool run(const StageCall& call) const noexcept override {
    try {
      run_or_throw(call);
      return true;
    } catch (...) {
      return false;
    }
  }

 private:
  // A graph that does not fit the manifest fails now, and not when a stream first needs it.
  void try_out(std::size_t stage) const {
    const Exit& exit = model_.exits[stage];
    std::vector<float> input(exit.input_size),
        features(model_.tiling.steps * exit.head.feature_width);
    std::vector<float> activations(model_.handed_on(stage));
    run_or_throw({stage, 1, input.data(), activations.data(), features.data()});
  }

  void run_or_throw(const StageCall& call) const {
    constexpr const char *kInputs[] = {"input"}, *kOutputs[] = {"features", "activations"};
    const Exit& exit = model_.exits[call.stage];
    const bool is_last = call.stage + 1 == sessions_.size();
    const Ort::Value input = view(call.tiles, exit.input_shape, const_cast<float*>(call.input));
    const std::array<Size, 2> steps{model_.tiling.steps, exit.head.feature_width};
    Ort::Value outputs[] = {view(call.tiles, steps, call.features), Ort::Value(nullptr)};
    if (!is_last) {
      outputs[1] = view(call.tiles, model_.exits[call.stage + 1].input_shape, call.activations);
    }
    sessions_[call.stage].Run(Ort::RunOptions(nullptr), kInputs, &input, 1, kOutputs, outputs,
                              is_last ? 1 : 2);
  }

  template <class Lengths>
  Ort::Value view(std::size_t tiles, const Lengths& lengths, float* data) const {
    std::array<std::int64_t, 5> shape{static_cast<std::int64_t>(tiles)};
    std::copy(lengths.begin(), lengths.end(), shape.begin() + 1);
    std::size_t size = tiles;
    for (const Size length : lengths) size *= length;
    return Ort::Value::CreateTensor<float>(memory_, data, size, shape.data(), lengths.size() + 1);
  }

  const Model& model_;
  Ort::Env environment_ = environment_without_telemetry();
  Ort::MemoryInfo memory_ = Ort::MemoryInfo::CreateCpu(OrtArenaAllocator, OrtMemTypeDefault);
  mutable std::vector<Ort::Session> sessions_;  // running one is safe from any thread
};

}  // namespace

std::shared_ptr<const GraphEngine> open_graphs(const Model& model,
                                               std::vector<std::string> graphs) {
  return std::make_shared<OnnxEngine>(model, std::move(graphs));
}

}  // namespace hypee::api
