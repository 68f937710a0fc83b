#include "lorentz.h"

#include <algorithm>
#include <cmath>

namespace hypee::lorentz {
namespace {

// asinh(2^15): beyond it, squared norms lose too much in float32.
constexpr double kLargestSinhArgument = 11.090354889191955;

double time_part(double norm, double curvature) { return std::sqrt(1 / curvature + norm * norm); }

// Four sums at once, as each addition would otherwise wait for the last.
template <class Term>
double sum_of(std::size_t size, Term term) {
  double sums[4] = {};
  std::size_t i = 0;
  for (; i + 4 <= size; i += 4) {
    for (std::size_t j = 0; j < 4; ++j) sums[j] += term(i + j);
  }
  for (; i < size; ++i) sums[0] += term(i);
  return (sums[0] + sums[1]) + (sums[2] + sums[3]);
}

}  // namespace

double norm(const float* x, std::size_t size) {
  return std::sqrt(sum_of(size, [x](std::size_t i) { return static_cast<double>(x[i]) * x[i]; }));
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

// From the chord between the points, which keeps nearby ones apart where acosh would not.
double distance(const float* x, const float* y, std::size_t size, double curvature) {
  const double a = norm(x, size), b = norm(y, size);
  const double in_time = (a - b) * (a + b) / (time_part(a, curvature) + time_part(b, curvature));
  const double in_space = sum_of(size, [=](std::size_t i) {
    const double step = static_cast<double>(x[i]) - y[i];
    return step * step;
  });
  return 2 * radius(std::sqrt(std::max(in_space - in_time * in_time, 0.0)) / 2, curvature);
}

void midpoint(const float* points, std::size_t count, std::size_t size, double curvature,
              float* middle) {
  const auto total = [=](std::size_t axis) {
    return sum_of(count, [=](std::size_t i) { return points[i * size + axis]; });
  };
  const double time = sum_of(
      count, [=](std::size_t i) { return time_part(norm(points + i * size, size), curvature); });
  const double space = sum_of(size, [=](std::size_t axis) { return total(axis) * total(axis); });
  const double length = std::sqrt(curvature * (time * time - space));
  for (std::size_t axis = 0; axis < size; ++axis) {
    middle[axis] = static_cast<float>(total(axis) / length);
  }
}

Plane make_plane(float* normal, std::size_t size, double offset, double curvature) {
  const double length = norm(normal, size), angle = std::sqrt(curvature) * offset;
  for (std::size_t i = 0; length > 0 && i < size; ++i) {
    normal[i] = static_cast<float>(normal[i] / length);
  }
  return {length, std::cosh(angle), std::sinh(angle)};
}

void plane_logits(const Kernels& kernels, const float* directions, const Plane* planes,
                  std::size_t classes, const float* x, std::size_t size, double curvature,
                  float* logits) {
  const double s = std::sqrt(curvature), time = time_part(norm(x, size), curvature);
  kernels.multiply(directions, classes, size, x, logits);
  for (std::size_t k = 0; k < classes; ++k) {
    const double side = planes[k].cosh_offset * logits[k] - planes[k].sinh_offset * time;
    logits[k] = static_cast<float>(planes[k].length / s * std::asinh(s * side));
  }
}

}  // namespace hypee::lorentz
