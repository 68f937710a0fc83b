// A tile as the mean and the peak of a few groups of neighbouring bands, in decibels.
#pragma once

#include <cstddef>
#include <vector>

#include "model.h"

namespace hypee {

class BandLevels {
 public:
  explicit BandLevels(const Model& model);

  // `tile` is [bands, frames].
  void measure(const float* tile);

  std::vector<float> means, peaks;  // against a full-scale sound that lies in one band

 private:
  std::size_t bands_, frames_;
  float decibels_per_unit_, zero_;
  std::vector<float> group_levels_;
};

}  // namespace hypee
