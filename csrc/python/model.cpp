#include "bundle/bundle.h"
#include "bundle/readers.h"
#include "python/arrays.h"

namespace hypee::python {
namespace {

Bundle read(const py::buffer& bundle) {
  const py::buffer_info view = bundle.request();
  require(view.itemsize == 1 && view.ndim == 1 && view.strides[0] == 1, "expected plain bytes");
  py::gil_scoped_release release;
  return Bundle({static_cast<const char*>(view.ptr), static_cast<std::size_t>(view.size)});
}

py::array_t<double> entropies(const Bundle& bundle, const Floats& scores) {
  require(scores.ndim() == 2, "scores must be [hops, classes]");
  py::array_t<double> out(scores.shape(0));
  for (py::ssize_t hop = 0; hop < scores.shape(0); ++hop) {
    out.mutable_at(hop) =
        normalized_entropy(scores.data(hop), length(scores, 1), bundle.model().activation);
  }
  return out;
}

std::vector<std::string_view> names(const Model& model, std::size_t first, std::size_t end) {
  std::vector<std::string_view> found;
  for (const Node& node : Span(model.nodes.data() + first, end - first)) {
    found.emplace_back(node.name.data(), node.name.size() - 1);
  }
  return found;
}

std::vector<const Exit*> exits(const Model& model) {
  std::vector<const Exit*> found;
  for (const Exit& exit : model.exits) found.push_back(&exit);
  return found;
}

}  // namespace

void bind_model(py::module_& module) {
  using namespace py::literals;
  module.attr("FORMAT_VERSION") = kFormatVersion;
  module.attr("MOST_ENROLLED") = kMostEnrolled;
  module.attr("SUREST_SCORE") = kSurestScore;
  module.attr("TRIGGERS") = py::tuple(py::cast(kTriggerNames));
  module.def("entropies", &entropies, "model"_a, "scores"_a);

  py::class_<Exit, std::unique_ptr<Exit, py::nodelete>>(module, "Exit")
      .def_readonly("stage_macs", &Exit::stage_macs)
      .def_property_readonly("head_macs", [](const Exit& exit) { return exit.head.macs(); })
      .def_property_readonly("graph_offset", [](const Exit& exit) { return exit.graph.offset; })
      .def_property_readonly("graph_size", [](const Exit& exit) { return exit.graph.size; });

  py::class_<Bundle> bound(module, "Model");
  bound.def(py::init(&read), "bundle"_a)
      .def_readonly("manifest", &Bundle::manifest)
      .def_property_readonly("checksum",
                             [](const Bundle& bundle) { return bundle.image().checksum; })
      .def_property_readonly("image_size", [](const Bundle& bundle) { return bundle.image().size; })
      .def("image",
           [](const Bundle& bundle) {
             return py::bytes(reinterpret_cast<const char*>(&bundle.image()), bundle.image().size);
           })
      .def("detector_size", [](const Bundle& bundle) {
        return hypee_detector_size(reinterpret_cast<const hypee_model*>(&bundle.image()), nullptr);
      });
  const auto property = [&](const char* name, auto get) {
    bound.def_property_readonly(name, [get](const Bundle& bundle) { return get(bundle.model()); });
  };
  using M = const Model&;
  property("labels", [](M model) { return names(model, 0, model.labels); });
  property("enrolled", [](M model) { return names(model, model.labels, model.first_group()); });
  property("groups", [](M model) { return names(model, model.first_group(), model.root()); });
  property("names", [](M model) { return names(model, 0, model.nodes.size()); });
  property("front_end", [](M model) { return model.front_end; });
  property("exits", exits);
  property("has_layers", [](M model) { return model.has_layers(); });
  property("context", [](M model) { return model.tiling.context; });
  property("steps", [](M model) { return model.tiling.steps; });
  property("classes", [](M model) { return model.classes(); });
  property("is_softmax", [](M model) { return model.activation != Activation::kSigmoid; });
  property("hop_seconds", [](M model) { return model.step_hop() / model.front_end.sample_rate; });
  property("step_seconds",
           [](M model) { return model.step_length() / model.front_end.sample_rate; });
}

}  // namespace hypee::python
