#include "lorentz.h"

#include <algorithm>
#include <cmath>
#include <utility>

#include "require.h"

namespace hypee::lorentz {
namespace {

// asinh(2^15): beyond it, squared norms lose too much in float32.
constexpr double kLargestSinhArgument = 11.090354889191955;

}  // namespace

double norm(const float* x, std::size_t size) {
  double squares = 0;
  for (std::size_t i = 0; i < size; ++i) squares += static_cast<double>(x[i]) * x[i];
  return std::sqrt(squares);
}

double radius(double norm, double curvature) {
  const double s = std::sqrt(curvature);
  return std::asinh(s * norm) / s;
}

void exp_map(float* v, std::size_t size, double curvature) {
  const double angle = std::sqrt(curvature) * norm(v, size);
  if (angle == 0) return;
  const double stretch = std::sinh(std::min(angle, kLargestSinhArgument)) / angle;
  for (std::size_t i = 0; i < size; ++i) v[i] = static_cast<float>(v[i] * stretch);
}

Classifier::Classifier(std::vector<float> normals, const std::vector<float>& offsets,
                       double curvature)
    : directions_(std::move(normals)), curvature_(curvature) {
  require(!offsets.empty() && directions_.size() % offsets.size() == 0,
          "the classifier needs one normal per offset");
  require(curvature >= 1e-6 && curvature <= 1e6, "the curvature must be 1e-6 to 1e6");
  dimension_ = directions_.size() / offsets.size();
  const double s = std::sqrt(curvature);
  float* normal = directions_.data();
  for (const float offset : offsets) {
    const double length = norm(normal, dimension_);
    planes_.push_back({length, std::cosh(s * offset), std::sinh(s * offset)});
    for (std::size_t i = 0; length > 0 && i < dimension_; ++i) {
      normal[i] = static_cast<float>(normal[i] / length);
    }
    normal += dimension_;
  }
}

void Classifier::compute_logits(const Kernels& kernels, const float* x, float* logits) const {
  const double s = std::sqrt(curvature_), space = norm(x, dimension_);
  const double time = std::sqrt(1 / curvature_ + space * space);
  kernels.multiply(directions_.data(), classes(), dimension_, x, logits);
  for (std::size_t k = 0; k < classes(); ++k) {
    const Plane& plane = planes_[k];
    const double side = plane.cosh_offset * logits[k] - plane.sinh_offset * time;
    logits[k] = static_cast<float>(plane.length / s * std::asinh(s * side));
  }
}

}  // namespace hypee::lorentz
