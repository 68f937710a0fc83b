// Tells, from the audio alone, whether a context still sounds as the last unsteady one did.
//
// The comparison is with that one anchor, and not with the tile before, so a slow fade adds up
// until it counts. Levels are in decibels, so down to the front end's floor, a quiet room is
// watched as closely as a loud one.
#pragma once

#include <cstddef>
#include <cstdint>
#include <vector>

#include "model.h"

namespace hypee {

class Gate {
 public:
  explicit Gate(const Model& model);

  // Takes the next tile, [bands, frames], and judges the context that ends with it.
  bool is_steady(const float* tile);
  void reset() { tiles_ = 0; }

 private:
  void summarise(const float* tile, float* means, float* peaks);
  bool matches_anchor() const;
  void move_anchor();
  float context_peak(std::size_t group) const;

  std::size_t bands_, frames_, context_, groups_;
  float decibel_;                     // in the front end's units
  std::vector<float> means_, peaks_;  // [context, groups], rings
  std::vector<float> anchor_means_, anchor_peaks_, group_levels_;
  std::uint64_t tiles_ = 0, calm_hops_ = 0;
};

}  // namespace hypee
