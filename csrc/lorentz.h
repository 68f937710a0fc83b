// Lorentz geometry at curvature -c. A point is stored as its space part x; its time part is
// sqrt(1/c + |x|^2), and the origin is x = 0. training/hypee/training/lorentz.py is the
// differentiable twin of this file, and tests/test_geometry.py holds the two together.
//
// Vectors are float32. Scalars are double: there are few, and the classifier subtracts large ones.
#pragma once

#include <cstddef>

#include "simd/kernels.h"

namespace hypee::lorentz {

// The Euclidean norm of the space part, which the paper's triggers test.
double norm(const float* x, std::size_t size);

// The distance from the origin of a point with that norm.
double radius(double norm, double curvature);

// Moves a tangent vector at the origin onto the hyperboloid, in place.
void exp_map(float* v, std::size_t size, double curvature);

double distance(const float* x, const float* y, std::size_t size, double curvature);

// The centroid of [count, size] points, of which there must be one or more.
void midpoint(const float* points, std::size_t count, std::size_t size, double curvature,
              float* middle);

// A class of the multinomial logistic regression.
struct Plane {
  double length, cosh_offset, sinh_offset;
};

// Leaves the normal's direction in its place.
Plane make_plane(float* normal, std::size_t size, double offset, double curvature);

// The signed distance to each class's hyperplane, times the length of its normal.
void plane_logits(const Kernels& kernels, const float* directions, const Plane* planes,
                  std::size_t classes, const float* x, std::size_t size, double curvature,
                  float* logits);

}  // namespace hypee::lorentz
