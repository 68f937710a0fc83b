#include "enrolled.h"
#include "lorentz.h"
#include "python/arrays.h"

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

void require_rows_like(const Floats& rows, const Floats& point) {
  require(rows.ndim() == 2 && point.ndim() == 1 && length(rows, 1) == length(point, 0),
          "the point and the rows differ in dimension");
}

py::array_t<double> distances(const Floats& points, const Floats& point, double curvature) {
  require_rows_like(points, point);
  py::array_t<double> out(points.shape(0));
  for (py::ssize_t i = 0; i < points.shape(0); ++i) {
    out.mutable_at(i) =
        lorentz::distance(points.data(i), point.data(), length(point, 0), curvature);
  }
  return out;
}

Floats midpoint(const Floats& points, double curvature) {
  require(points.ndim() == 2 && points.size() > 0, "the points must be [count, dimension]");
  Floats middle(points.shape(1));
  lorentz::midpoint(points.data(), length(points, 0), length(points, 1), curvature,
                    middle.mutable_data());
  return middle;
}

Floats lift_rows(const Floats& projected) {
  require(projected.ndim() == 2, "the features must be [count, dimension]");
  Floats points({projected.shape(0), projected.shape(1)}, projected.data());
  for (py::ssize_t i = 0; i < points.shape(0); ++i)
    lift_enrolled(points.mutable_data(i), length(points, 1));
  return points;
}

Floats logits(const Floats& point, const Floats& normals, const Floats& offsets, double curvature) {
  require_rows_like(normals, point);
  require(normals.shape(0) == offsets.size(), "the classifier needs one normal per offset");
  const std::size_t size = length(point, 0);
  std::vector<float> directions = to_vector(normals);
  std::vector<lorentz::Plane> planes;
  for (const float offset : to_vector(offsets)) {
    planes.push_back(
        lorentz::make_plane(&directions[planes.size() * size], size, offset, curvature));
  }
  Floats out(offsets.size());
  lorentz::plane_logits(chosen_kernels(), directions.data(), planes.data(), planes.size(),
                        point.data(), size, curvature, out.mutable_data());
  return out;
}

}  // namespace

void bind_geometry(py::module_& module) {
  using namespace py::literals;
  module.attr("ENROLLED_CURVATURE") = kEnrolledCurvature;
  module.attr("ENROLLED_DOUBT") = kEnrolledDoubt;
  module.def("exp_map", &exp_map, "tangent"_a, "curvature"_a);
  module.def("norm", &norm, "point"_a);
  module.def("radius", &lorentz::radius, "norm"_a, "curvature"_a);
  module.def("distances", &distances, "points"_a, "point"_a, "curvature"_a);
  module.def("midpoint", &midpoint, "points"_a, "curvature"_a);
  module.def("lift_enrolled", &lift_rows, "projected"_a);
  module.def("lorentz_logits", &logits, "point"_a, "normals"_a, "offsets"_a, "curvature"_a);
}

}  // namespace hypee::python
