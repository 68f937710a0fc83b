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

void Affine::apply(const Kernels& kernels, const float* x, float* y) const {
  kernels.multiply(matrix.data(), bias.size(), matrix.size() / bias.size(), x, y);
  for (std::size_t i = 0; i < bias.size(); ++i) y[i] += bias[i];
}

Verdict Head::judge(const Kernels& kernels, const float* const* features, std::size_t tiles,
                    float* scratch, float* embedding, float* scores) const {
  // The maxima follow the means, so what reads the means alone never reaches them.
  float *means = scratch, *maxima = means + feature_width;
  std::fill_n(means, feature_width, 0.0f);
  std::copy_n(features[0], feature_width, maxima);
  for (std::size_t tile = 0; tile < tiles; ++tile) {
    kernels.pool(features[tile], feature_width, 1.0f / static_cast<float>(tiles), means, maxima);
  }
  if (projection.bias.empty()) {
    std::copy_n(means, dimension, embedding);
  } else {
    projection.apply(kernels, means, embedding);
  }

  const auto* hyperbolic = std::get_if<LorentzReadout>(&readout);
  if (hyperbolic) {
    for (std::size_t i = 0; i < dimension; ++i) embedding[i] *= hyperbolic->tangent_scale;
    lorentz::exp_map(embedding, dimension, hyperbolic->classifier.curvature());
    hyperbolic->classifier.compute_logits(kernels, embedding, scores);
  } else {
    std::get_if<Affine>(&readout)->apply(kernels, embedding, scores);
  }

  const auto top = static_cast<std::size_t>(std::max_element(scores, scores + classes) - scores);
  if (activation == Activation::kSoftmax) {
    softmax(scores, classes, scores[top]);
  } else {
    sigmoid(scores, classes);
  }
  const double norm = lorentz::norm(embedding, dimension);
  const double radius =
      hyperbolic ? lorentz::radius(norm, hyperbolic->classifier.curvature()) : norm;
  return {scores, classes, top, activation, embedding, dimension, norm, radius};
}

}  // namespace hypee
