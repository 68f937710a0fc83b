// Lorentz geometry at curvature -c. A point is stored as its space part x; its time part is
// sqrt(1/c + |x|^2), and the origin is x = 0. training/hypee/training/lorentz.py is the
// differentiable twin of this file, and tests/test_geometry.py holds the two together.
//
// Vectors are float32. Scalars are double: there are few, and the classifier subtracts large ones.
#pragma once

#include <cstddef>
#include <vector>

#include "simd/kernels.h"

namespace hypee::lorentz {

// The Euclidean norm of the space part, which the paper's triggers test.
double norm(const float* x, std::size_t size);

// The distance from the origin of a point with that norm.
double radius(double norm, double curvature);

// Moves a tangent vector at the origin onto the hyperboloid, in place.
void exp_map(float* v, std::size_t size, double curvature);

// Multinomial logistic regression: a logit is the signed distance to a class's hyperplane, times
// the length of the class's normal.
class Classifier {
 public:
  // `normals` is [classes, dimension], row-major; `offsets` is [classes].
  Classifier(std::vector<float> normals, const std::vector<float>& offsets, double curvature);

  void compute_logits(const Kernels& kernels, const float* x, float* logits) const;

  std::size_t classes() const { return planes_.size(); }
  std::size_t dimension() const { return dimension_; }
  double curvature() const { return curvature_; }

 private:
  struct Plane {
    double length, cosh_offset, sinh_offset;
  };

  std::vector<float> directions_;
  std::vector<Plane> planes_;
  std::size_t dimension_;
  double curvature_;
};

}  // namespace hypee::lorentz
