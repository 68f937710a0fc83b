// An exit's head: pools the features of a context, projects, lifts and classifies.
#pragma once

#include <cmath>
#include <cstddef>

#include "lorentz.h"
#include "simd/kernels.h"
#include "span.h"

namespace hypee {

// kPolyphonic is a softmax with one more logit, fixed at 0, for a sound that is no class. The head
// also has a last logit for two sounds at once, whose probability scales each share by up to 2.
enum class Activation : Size { kSoftmax, kSigmoid, kPolyphonic };

// What one exit makes of one step of a context.
struct Verdict {
  const float* scores;  // a cascade puts those of any enrolled sounds after the classes'
  std::size_t classes, top_class;
  Activation activation;
  const float* embedding;
  std::size_t dimension;
  double norm, radius;  // a linear head's space is flat, so there they are equal
};

struct Affine {
  Stored<float> matrix;  // [bias.size(), columns]
  Stored<float> bias;

  void apply(const Kernels& kernels, const float* x, float* y) const;
};

inline float sigmoid(float logit) { return 1 / (1 + std::exp(-logit)); }

// Writes `width` means and then as many maxima. `features` points into each of the tiles.
void pool_context(const Kernels& kernels, Span<const float*> features, std::size_t width,
                  float* pooled);

// A logit of kPrototypes is minus the distance to the class's point, times a gain.
enum class HeadKind : Size { kLorentz, kLinear, kPrototypes };

struct Head {
  Size feature_width, dimension, classes;
  HeadKind kind;
  Activation activation;
  float tangent_scale, gain;
  double curvature;
  // Over the means, or the means and then the maxima. If it is empty, those are the embedding.
  Affine projection;
  Affine readout;  // only a linear head has biases; the others' rows are directions or points
  Stored<lorentz::Plane> planes;

  std::size_t logits() const { return classes + (activation == Activation::kPolyphonic); }
  std::size_t macs() const { return projection.matrix.size() + readout.matrix.size(); }

  // Writes `dimension` floats to `embedding`, and one score per class. `logits` is scratch.
  Verdict judge(const Kernels& kernels, const float* pooled, float* logits, float* embedding,
                float* scores) const;
};

}  // namespace hypee
