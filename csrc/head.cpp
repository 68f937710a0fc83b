#include "head.h"

#include <algorithm>
#include <cmath>

namespace hypee {
namespace {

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

void pool_context(const Kernels& kernels, Span<const float*> features, std::size_t width,
                  float* pooled) {
  std::fill_n(pooled, width, 0.0f);
  std::copy_n(features[0], width, pooled + width);
  const float share = 1.0f / static_cast<float>(features.size());
  for (const float* tile : features) kernels.pool(tile, width, share, pooled, pooled + width);
}

Verdict Head::judge(const Kernels& kernels, const float* pooled, float* logits, float* embedding,
                    float* scores) const {
  // The maxima follow the means, so what reads the means alone never reaches them.
  if (projection.bias.size() == 0) {
    std::copy_n(pooled, dimension, embedding);
  } else {
    projection.apply(kernels, pooled, embedding);
  }

  if (kind == HeadKind::kLinear) {
    readout.apply(kernels, embedding, logits);
  } else {
    for (float& value : Span(embedding, dimension)) value *= tangent_scale;
    lorentz::exp_map(embedding, dimension, curvature);
  }
  if (kind == HeadKind::kLorentz) {
    lorentz::plane_logits(kernels, readout.matrix.data(), planes.data(), planes.size(), embedding,
                          dimension, curvature, logits);
  } else if (kind == HeadKind::kPrototypes) {
    for (std::size_t k = 0; k < this->logits(); ++k) {
      const float* prototype = &readout.matrix[k * dimension];
      logits[k] =
          -gain * static_cast<float>(lorentz::distance(embedding, prototype, dimension, curvature));
    }
  }

  const auto top = static_cast<std::size_t>(std::max_element(logits, logits + classes) - logits);
  activate(activation, logits, classes, logits[top], scores);
  const double norm = lorentz::norm(embedding, dimension);
  const double radius = kind == HeadKind::kLinear ? norm : lorentz::radius(norm, curvature);
  return {scores, classes, top, activation, embedding, dimension, norm, radius};
}

}  // namespace hypee
