// The two ways in which Python's detectors run their stages.
#pragma once

#include <optional>
#include <utility>

#include "bundle/bundle.h"
#include "layer_runner.h"
#include "python/arrays.h"
#include "python/owned.h"

namespace hypee::python {

// Hands the cascade's buffers to a Python callable, as arrays that do not own them.
class CallbackRunner final : public StageRunner {
 public:
  CallbackRunner(const Model& model, py::object callback)
      : model_(model), callback_(std::move(callback)) {}

  void run(const StageCall& call) override {
    py::gil_scoped_acquire acquire;
    const Exit& exit = model_.exits[call.stage];
    const auto view = [&](const auto& lengths, const float* data) {
      std::vector<std::size_t> shape{call.tiles};
      shape.insert(shape.end(), lengths.begin(), lengths.end());
      return Floats(shape, data, /*base=*/py::none());
    };
    py::object activations = py::none();
    if (call.stage + 1 < model_.exits.size()) {
      activations = view(model_.exits[call.stage + 1].input_shape, call.activations);
    }
    callback_(call.stage, view(exit.input_shape, call.input), activations,
              view(std::array{model_.tiling.steps, exit.head.feature_width}, call.features));
  }

 private:
  const Model& model_;
  py::object callback_;
};

// It can be called as such a callback is, but a detector runs it without going through Python.
class BoundLayers {
 public:
  using Output = py::array_t<float, py::array::c_style>;

  explicit BoundLayers(const Bundle& bundle)
      : model(bundle.model()),
        runner([&](Arena& arena) { return LayerRunner(model, chosen_kernels(), arena); }) {
    require(model.has_layers(), "the model has no int8 layers");
  }

  void call(std::size_t stage, const Floats& inputs, std::optional<Output> activations,
            Output features) {
    const std::size_t exits = model.exits.size(), tiles = length(inputs, 0);
    const auto holds = [=](const py::array& array, std::size_t size) {
      return static_cast<std::size_t>(array.size()) == tiles * size;
    };
    require(
        stage < exits && holds(inputs, model.exits[stage].input_size) &&
            holds(features, model.tiling.steps * model.exits[stage].head.feature_width) &&
            (stage + 1 == exits || (activations && holds(*activations, model.handed_on(stage)))),
        "the arrays do not fit the stage");
    runner->run({stage, tiles, inputs.data(), activations ? activations->mutable_data() : nullptr,
                 features.mutable_data()});
  }

  const Model& model;
  Owned<LayerRunner> runner;
};

}  // namespace hypee::python
