// A tile as the mean and the peak of a few groups of neighbouring bands, in decibels.
#pragma once

#include <cstddef>

#include "arena.h"
#include "model.h"

namespace hypee {

class BandLevels {
 public:
  BandLevels(const Model& model, Arena& arena);

  static std::size_t groups(const Model& model);

  // `tile` is [bands, frames].
  void measure(const float* tile);

  Span<float> means, peaks;  // against a full-scale sound that lies in one band

 private:
  std::size_t bands_, frames_;
  float decibels_per_unit_, zero_;
  Span<float> group_levels_;
};

}  // namespace hypee
