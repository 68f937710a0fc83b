#include "gate.h"

#include <algorithm>
#include <cmath>
#include <numeric>

namespace hypee {
namespace {

constexpr std::size_t kMostGroups = 16;  // of neighbouring bands
constexpr double kNepersPerDecibel = 0.23025850929940458;

// What counts as a change, in decibels. Steady noise stays just within these.
constexpr float kOneGroupsMean = 5, kAverageGroupsMean = 2.5f;
constexpr float kPeakRise = 5.5f;
constexpr float kPeakFall = 9;  // ticking that stops hardly moves a mean

}  // namespace

Gate::Gate(const Model& model)
    : bands_(model.front_end.bands),
      frames_(model.tiling.frames),
      context_(model.tiling.context),
      groups_(std::min(bands_, kMostGroups)),
      decibel_(static_cast<float>(kNepersPerDecibel * std::fabs(model.front_end.scale))),
      means_(context_ * groups_),
      peaks_(context_ * groups_),
      anchor_means_(groups_),
      anchor_peaks_(groups_),
      group_levels_(frames_) {}

bool Gate::is_steady(const float* tile) {
  const std::size_t row = tiles_++ % context_ * groups_;
  summarise(tile, &means_[row], &peaks_[row]);
  calm_hops_ = tiles_ > context_ && matches_anchor() ? calm_hops_ + 1 : 0;
  // A change must be heard in full, and leave the context, before an answer may stand for more.
  if (calm_hops_ > context_) return true;
  move_anchor();
  return false;
}

void Gate::summarise(const float* tile, float* means, float* peaks) {
  const auto larger = [](float a, float b) { return std::max(a, b); };
  float* levels = group_levels_.data();
  for (std::size_t group = 0; group < groups_; ++group) {
    const std::size_t first = group * bands_ / groups_, end = (group + 1) * bands_ / groups_;
    std::copy_n(tile + first * frames_, frames_, levels);
    // The loudest band speaks for its group. A mean would drown a pure tone.
    for (std::size_t band = first + 1; band < end; ++band) {
      std::transform(levels, levels + frames_, tile + band * frames_, levels, larger);
    }
    means[group] = std::reduce(levels, levels + frames_) / static_cast<float>(frames_);
    peaks[group] = std::reduce(levels, levels + frames_, levels[0], larger);
  }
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
      if (change > kOneGroupsMean * decibel_) return false;
      total += change;
    }
    if (total > kAverageGroupsMean * decibel_ * static_cast<float>(groups_)) return false;
  }
  for (std::size_t group = 0; group < groups_; ++group) {
    const float rise = context_peak(group) - anchor_peaks_[group];
    if (rise > kPeakRise * decibel_ || -rise > kPeakFall * decibel_) return false;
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
