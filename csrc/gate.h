// Tells, from the audio alone, whether a context still sounds as the last unsteady one did.
//
// The comparison is with that one anchor, and not with the tile before, so a slow fade adds up
// until it counts. Levels are in decibels, so down to the front end's floor, a quiet room is
// watched as closely as a loud one.
#pragma once

#include <cstddef>
#include <cstdint>

#include "band_levels.h"

namespace hypee {

class Gate {
 public:
  Gate(const Model& model, Arena& arena);

  // Takes the next tile and judges the context that ends with it.
  bool is_steady(const BandLevels& levels);
  void reset() { tiles_ = 0; }

 private:
  bool matches_anchor() const;
  void move_anchor();
  float context_peak(std::size_t group) const;

  std::size_t context_, groups_;
  Span<float> means_, peaks_;  // [context, groups], rings
  Span<float> anchor_means_, anchor_peaks_;
  std::uint64_t tiles_ = 0, calm_hops_ = 0;
};

}  // namespace hypee
