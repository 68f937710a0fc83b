// An exit's head: pools the features of a context, projects, lifts and classifies.
#pragma once

#include <cstddef>
#include <variant>
#include <vector>

#include "lorentz.h"
#include "simd/kernels.h"

namespace hypee {

// kPolyphonic is a softmax with one more logit, fixed at 0, for a sound that is no class. The head
// also has a last logit for two sounds at once, whose probability scales each share by up to 2.
enum class Activation { kSoftmax, kSigmoid, kPolyphonic };

// What one exit makes of one step of a context.
struct Verdict {
  const float* scores;
  std::size_t classes, top_class;
  Activation activation;
  const float* embedding;
  std::size_t dimension;
  double norm, radius;  // a linear head's space is flat, so there they are equal
};

struct Affine {
  std::vector<float> matrix;  // [bias.size(), columns]
  std::vector<float> bias;

  void apply(const Kernels& kernels, const float* x, float* y) const;
};

struct LorentzReadout {
  float tangent_scale;
  lorentz::Classifier classifier;
};

struct Head {
  std::size_t feature_width, dimension, classes;
  // Over the means, or the means and then the maxima. If it is empty, those are the embedding.
  Affine projection;
  std::variant<LorentzReadout, Affine> readout;
  Activation activation;

  std::size_t logits() const { return classes + (activation == Activation::kPolyphonic); }
  std::size_t scratch_size() const { return 2 * feature_width + logits(); }
  std::size_t macs() const { return projection.matrix.size() + logits() * dimension; }

  // `features` points at this step in each of the context's tiles. Writes `dimension` floats to
  // `embedding`, and one score per class.
  Verdict judge(const Kernels& kernels, const float* const* features, std::size_t tiles,
                float* scratch, float* embedding, float* scores) const;
};

}  // namespace hypee
