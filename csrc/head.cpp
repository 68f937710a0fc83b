#include "head.h"

#include <algorithm>
#include <cmath>

namespace hypee {
namespace {

float sigmoid(float logit) { return 1 / (1 + std::exp(-logit)); }

void activate(Activation activation, const float* logits, std::size_t classes, float largest,
              float* scores) {
  if (activation == Activation::kSigmoid) {
    std::transform(logits, logits + classes, scores, sigmoid);
    return;
  }
  const bool is_polyphonic = activation == Activation::kPolyphonic;
  if (is_polyphonic) largest = std::max(largest, 0.0f);
  float total = is_polyphonic ? std::exp(-largest) : 0;
  for (std::size_t k = 0; k < classes; ++k) total += scores[k] = std::exp(logits[k] - largest);
  if (is_polyphonic) total /= 1 + sigmoid(logits[classes]);
  for (std::size_t k = 0; k < classes; ++k) scores[k] = std::min(scores[k] / total, 1.0f);
}

}  // namespace

void Affine::apply(const Kernels& kernels, const float* x, float* y) const {
  kernels.multiply(matrix.data(), bias.size(), matrix.size() / bias.size(), x, y);
  for (std::size_t i = 0; i < bias.size(); ++i) y[i] += bias[i];
}

Verdict Head::judge(const Kernels& kernels, const float* const* features, std::size_t tiles,
                    float* scratch, float* embedding, float* scores) const {
  // The maxima follow the means, so what reads the means alone never reaches them.
  float *means = scratch, *maxima = means + feature_width, *logits = maxima + feature_width;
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
    hyperbolic->classifier.compute_logits(kernels, embedding, logits);
  } else {
    std::get_if<Affine>(&readout)->apply(kernels, embedding, logits);
  }

  const auto top = static_cast<std::size_t>(std::max_element(logits, logits + classes) - logits);
  activate(activation, logits, classes, logits[top], scores);
  const double norm = lorentz::norm(embedding, dimension);
  const double radius =
      hyperbolic ? lorentz::radius(norm, hyperbolic->classifier.curvature()) : norm;
  return {scores, classes, top, activation, embedding, dimension, norm, radius};
}

}  // namespace hypee
