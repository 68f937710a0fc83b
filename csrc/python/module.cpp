// hypee._core. runtime/hypee/_core.pyi documents it.
#include "python/arrays.h"

#ifdef __GLIBC__
#include <malloc.h>
#endif

PYBIND11_MODULE(_core, module) {
  using namespace hypee::python;
  module.def("instruction_sets", [] {
    std::vector<std::string> names;
    while (const auto* kernels = hypee::supported_kernels(names.size())) {
      names.emplace_back(kernels->name);
    }
    return names;
  });
  module.def("return_free_memory", [] {
#ifdef __GLIBC__
    malloc_trim(0);
#endif
  });
  bind_samples(module);
  bind_signal(module);
  bind_geometry(module);
  bind_model(module);
  bind_detector(module);
}
