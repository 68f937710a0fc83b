#include "bundle.h"
#include "python/arrays.h"
#include "require.h"

namespace hypee::python {
namespace {

Model read(const py::buffer& bundle) {
  const py::buffer_info view = bundle.request();
  require(view.itemsize == 1 && view.ndim == 1 && view.strides[0] == 1, "expected plain bytes");
  py::gil_scoped_release release;
  return read_bundle({static_cast<const char*>(view.ptr), static_cast<std::size_t>(view.size)});
}

py::array_t<double> entropies(const Model& model, const Floats& scores) {
  require(scores.ndim() == 2, "scores must be [hops, classes]");
  py::array_t<double> out(scores.shape(0));
  for (py::ssize_t hop = 0; hop < scores.shape(0); ++hop) {
    out.mutable_at(hop) = normalized_entropy(scores.data(hop), length(scores, 1), model.activation);
  }
  return out;
}

}  // namespace

void bind_model(py::module_& module) {
  using namespace py::literals;
  module.attr("FORMAT_VERSION") = kFormatVersion;
  module.attr("SUREST_SCORE") = kSurestScore;
  module.attr("TRIGGERS") = py::tuple(py::cast(kTriggerNames));
  module.def("entropies", &entropies, "model"_a, "scores"_a);

  py::class_<Exit>(module, "Exit")
      .def_readonly("stage_macs", &Exit::stage_macs)
      .def_property_readonly("head_macs", [](const Exit& exit) { return exit.head.macs(); })
      .def_property_readonly("graph_offset", [](const Exit& exit) { return exit.graph.offset; })
      .def_property_readonly("graph_size", [](const Exit& exit) { return exit.graph.size; });

  py::class_<Model>(module, "Model")
      .def(py::init(&read), "bundle"_a)
      .def_readonly("manifest", &Model::manifest)
      .def_readonly("labels", &Model::labels)
      .def_readonly("front_end", &Model::front_end)
      .def_readonly("exits", &Model::exits)
      .def_property_readonly("context", [](const Model& model) { return model.tiling.context; })
      .def_property_readonly("steps", [](const Model& model) { return model.tiling.steps; })
      .def_property_readonly("classes", &Model::classes)
      .def_property_readonly(
          "is_softmax", [](const Model& model) { return model.activation != Activation::kSigmoid; })
      .def_property_readonly(
          "hop_seconds",
          [](const Model& model) { return model.step_hop() / model.front_end.sample_rate; })
      .def_property_readonly("step_seconds", [](const Model& model) {
        return model.step_length() / model.front_end.sample_rate;
      });
}

}  // namespace hypee::python
