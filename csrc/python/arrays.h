// What the parts of the binding share.
#pragma once

#include <pybind11/numpy.h>
#include <pybind11/pybind11.h>
#include <pybind11/stl.h>

#include <cstdlib>
#include <vector>

#include "bundle/require.h"
#include "complaint.h"
#include "simd/kernels.h"

namespace hypee::python {

namespace py = pybind11;

using Floats = py::array_t<float, py::array::c_style | py::array::forcecast>;

inline std::size_t length(const py::array& array, py::ssize_t axis) {
  return static_cast<std::size_t>(array.shape(axis));
}

inline std::vector<float> to_vector(const Floats& array) {
  return {array.data(), array.data() + array.size()};
}

inline void raise(Complaint complaint) {
  if (complaint)
    throw std::invalid_argument(std::string(complaint.before) + complaint.name + complaint.after);
}

// HYPEE_SIMD forces an instruction set, so that one machine can exercise several.
inline const Kernels& chosen_kernels() {
  const char* name = std::getenv("HYPEE_SIMD");
  if (!name || !*name) return fastest_kernels();
  std::string names;
  for (std::size_t rank = 0; const Kernels* table = supported_kernels(rank); ++rank) {
    if (std::string_view(name) == table->name) return *table;
    names += (rank ? ", " : "") + std::string(table->name);
  }
  throw std::invalid_argument("this processor has no instruction set '" + std::string(name) +
                              "'; choose from " + names);
}

void bind_samples(py::module_& module);
void bind_signal(py::module_& module);
void bind_geometry(py::module_& module);
void bind_model(py::module_& module);
void bind_detector(py::module_& module);

}  // namespace hypee::python
