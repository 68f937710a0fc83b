#include "gate.h"

#include <algorithm>
#include <cmath>

namespace hypee {
namespace {

// What counts as a change, in decibels. Steady noise stays just within these.
constexpr float kOneGroupsMean = 5, kAverageGroupsMean = 2.5f;
constexpr float kPeakRise = 5.5f;
constexpr float kPeakFall = 9;  // ticking that stops hardly moves a mean

}  // namespace

Gate::Gate(const Model& model, Arena& arena)
    : context_(model.tiling.context),
      groups_(BandLevels::groups(model)),
      means_(arena.take<float>(context_, groups_)),
      peaks_(arena.take<float>(context_, groups_)),
      anchor_means_(arena.take<float>(groups_)),
      anchor_peaks_(arena.take<float>(groups_)) {}

bool Gate::is_steady(const BandLevels& levels) {
  const std::size_t row = tiles_++ % context_ * groups_;
  std::copy_n(levels.means.data(), groups_, &means_[row]);
  std::copy_n(levels.peaks.data(), groups_, &peaks_[row]);
  calm_hops_ = tiles_ > context_ && matches_anchor() ? calm_hops_ + 1 : 0;
  // A change must be heard in full, and leave the context, before an answer may stand for more.
  if (calm_hops_ > context_) return true;
  move_anchor();
  return false;
}

float Gate::context_peak(std::size_t group) const {
  float peak = peaks_[group];
  for (std::size_t tile = 1; tile < context_; ++tile)
    peak = std::max(peak, peaks_[tile * groups_ + group]);
  return peak;
}

bool Gate::matches_anchor() const {
  for (std::size_t tile = 0; tile < context_; ++tile) {
    float total = 0;
    for (std::size_t group = 0; group < groups_; ++group) {
      const float change = std::fabs(means_[tile * groups_ + group] - anchor_means_[group]);
      if (change > kOneGroupsMean) return false;
      total += change;
    }
    if (total > kAverageGroupsMean * static_cast<float>(groups_)) return false;
  }
  for (std::size_t group = 0; group < groups_; ++group) {
    const float rise = context_peak(group) - anchor_peaks_[group];
    if (rise > kPeakRise || -rise > kPeakFall) return false;
  }
  return true;
}

void Gate::move_anchor() {
  for (std::size_t group = 0; group < groups_; ++group) {
    float total = 0;
    for (std::size_t tile = 0; tile < context_; ++tile) total += means_[tile * groups_ + group];
    anchor_means_[group] = total / static_cast<float>(context_);
    anchor_peaks_[group] = context_peak(group);
  }
}

}  // namespace hypee
