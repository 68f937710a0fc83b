#include "head.h"

#include <algorithm>
#include <cmath>

namespace hypee {
namespace {

void softmax(float* logits, std::size_t classes, float largest) {
  float total = 0;
  for (std::size_t k = 0; k < classes; ++k) total += logits[k] = std::exp(logits[k] - largest);
  for (std::size_t k = 0; k < classes; ++k) logits[k] /= total;
}

void sigmoid(float* logits, std::size_t classes) {
  for (std::size_t k = 0; k < classes; ++k) logits[k] = 1 / (1 + std::exp(-logits[k]));
}

}  // namespace

std::size_t Head::macs() const {
  return projection.size() + classifier.classes() * classifier.dimension();
}

Verdict Head::judge(const Kernels& kernels, const float* const* features, std::size_t tiles,
                    float* scratch, float* scores) const {
  float *means = scratch, *maxima = means + feature_width, *point = maxima + feature_width;
  std::fill_n(means, feature_width, 0.0f);
  std::copy_n(features[0], feature_width, maxima);
  for (std::size_t tile = 0; tile < tiles; ++tile) {
    kernels.pool(features[tile], feature_width, 1.0f / static_cast<float>(tiles), means, maxima);
  }

  const std::size_t dimension = classifier.dimension(), classes = classifier.classes();
  kernels.multiply(projection.data(), dimension, 2 * feature_width, means, point);
  for (std::size_t i = 0; i < dimension; ++i) point[i] = (point[i] + bias[i]) * tangent_scale;
  lorentz::exp_map(point, dimension, classifier.curvature());
  classifier.compute_logits(kernels, point, scores);

  const auto top = static_cast<std::size_t>(std::max_element(scores, scores + classes) - scores);
  if (activation == Activation::kSoftmax) {
    softmax(scores, classes, scores[top]);
  } else {
    sigmoid(scores, classes);
  }
  const double norm = lorentz::norm(point, dimension);
  return {scores, classes, top, norm, lorentz::radius(norm, classifier.curvature())};
}

}  // namespace hypee
