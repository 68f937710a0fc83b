// hypee._core. runtime/hypee/_core.pyi documents it.
#include "python/arrays.h"

PYBIND11_MODULE(_core, module) {
  using namespace hypee::python;
  module.def("instruction_sets", [] {
    std::vector<std::string> names;
    for (const auto* kernels : hypee::supported_kernels()) names.emplace_back(kernels->name);
    return names;
  });
  bind_samples(module);
  bind_signal(module);
  bind_geometry(module);
  bind_model(module);
  bind_detector(module);
}
