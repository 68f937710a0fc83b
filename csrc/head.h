// An exit's head: pools the features of a context, projects, lifts and classifies.
#pragma once

#include <cstddef>
#include <vector>

#include "lorentz.h"
#include "simd/kernels.h"

namespace hypee {

enum class Activation { kSoftmax, kSigmoid };

// What one exit makes of one context.
struct Verdict {
  const float* scores;
  std::size_t classes, top_class;
  double norm, radius;
};

struct Head {
  std::size_t feature_width;
  std::vector<float> projection;  // [dimension, 2 * feature_width]: the means, then the maxima
  std::vector<float> bias;        // [dimension]
  float tangent_scale;
  lorentz::Classifier classifier;
  Activation activation;

  std::size_t scratch_size() const { return 2 * feature_width + classifier.dimension(); }
  std::size_t macs() const;

  // `features` points at each of the context's tiles. Writes one score per class.
  Verdict judge(const Kernels& kernels, const float* const* features, std::size_t tiles,
                float* scratch, float* scores) const;
};

}  // namespace hypee
