// Sounds that a user has taught: each is a point that a context's features may lie near.
#pragma once

#include <cstddef>

#include "head.h"

namespace hypee {

// All points are lifted to this distance from the origin, so that only their direction counts.
inline constexpr double kEnrolledRadius = 1, kEnrolledCurvature = 1;
inline constexpr float kEnrolledThreshold = 0.5f;  // the score at a sound's reach
// A hop with a higher score for any of them may not leave early, whatever the trigger says.
inline constexpr float kEnrolledDoubt = 0.05f;

// Moves `size` projected features to their point, in place.
void lift_enrolled(float* projected, std::size_t size);

// One exit's. It is empty in a model with no enrolled sounds.
struct EnrolledSpace {
  Affine projection;         // of the means and maxima of each stage so far
  Stored<float> prototypes;  // [sounds, dimension]
  // By sound: the distance that scores a half, and the further one that costs 1 of the log-odds.
  Stored<float> reaches, softnesses;

  std::size_t dimension() const { return projection.bias.size(); }
  std::size_t macs() const { return projection.matrix.size() + prototypes.size(); }

  // `point` is scratch for `dimension` floats.
  void score(const Kernels& kernels, const float* pooled, float* point, float* scores) const;
};

}  // namespace hypee
