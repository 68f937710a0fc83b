// What the parts of the binding share.
#pragma once

#include <pybind11/numpy.h>
#include <pybind11/pybind11.h>
#include <pybind11/stl.h>

#include <cstdlib>
#include <vector>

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

// HYPEE_SIMD forces an instruction set, so that one machine can exercise several.
inline const Kernels& chosen_kernels() {
  const char* name = std::getenv("HYPEE_SIMD");
  return find_kernels(name ? name : "");
}

void bind_samples(py::module_& module);
void bind_signal(py::module_& module);
void bind_geometry(py::module_& module);
void bind_model(py::module_& module);
void bind_detector(py::module_& module);

}  // namespace hypee::python
