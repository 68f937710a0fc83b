#include "enrolled.h"

#include <algorithm>

namespace hypee {

void lift_enrolled(float* projected, std::size_t size) {
  const double stretch = kEnrolledRadius / std::max(lorentz::norm(projected, size), 1e-30);
  for (float& value : Span(projected, size)) value = static_cast<float>(value * stretch);
  lorentz::exp_map(projected, size, kEnrolledCurvature);
}

void EnrolledSpace::score(const Kernels& kernels, const float* pooled, float* point,
                          float* scores) const {
  projection.apply(kernels, pooled, point);
  lift_enrolled(point, dimension());
  for (std::size_t sound = 0; sound < reaches.size(); ++sound) {
    const auto distance = static_cast<float>(lorentz::distance(
        point, &prototypes[sound * dimension()], dimension(), kEnrolledCurvature));
    scores[sound] = sigmoid((reaches[sound] - distance) / softnesses[sound]);
  }
}

}  // namespace hypee
