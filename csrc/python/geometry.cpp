#include "lorentz.h"
#include "python/arrays.h"
#include "require.h"

namespace hypee::python {
namespace {

Floats exp_map(const Floats& tangent, double curvature) {
  require(tangent.ndim() == 1, "the tangent must be one vector");
  Floats point(tangent.size(), tangent.data());
  lorentz::exp_map(point.mutable_data(), length(point, 0), curvature);
  return point;
}

double norm(const Floats& point) {
  return lorentz::norm(point.data(), static_cast<std::size_t>(point.size()));
}

Floats logits(const Floats& point, const Floats& normals, const Floats& offsets, double curvature) {
  const lorentz::Classifier classifier(to_vector(normals), to_vector(offsets), curvature);
  require(point.ndim() == 1 && length(point, 0) == classifier.dimension(),
          "the point and the normals differ in dimension");
  Floats out(offsets.size());
  classifier.compute_logits(chosen_kernels(), point.data(), out.mutable_data());
  return out;
}

}  // namespace

void bind_geometry(py::module_& module) {
  using namespace py::literals;
  module.def("exp_map", &exp_map, "tangent"_a, "curvature"_a);
  module.def("norm", &norm, "point"_a);
  module.def("radius", &lorentz::radius, "norm"_a, "curvature"_a);
  module.def("lorentz_logits", &logits, "point"_a, "normals"_a, "offsets"_a, "curvature"_a);
}

}  // namespace hypee::python
