#include "room.h"

#include <algorithm>
#include <cmath>

namespace hypee {
namespace {

constexpr float kFaintPower = 3e-4f;  // -35 dB against full scale
// In decibels per tile. The floor settles where two peaks in three lie below it.
constexpr float kRise = 0.5f, kFall = 0.25f;
// After a loud sound it comes back sooner: by this share of what it lies beyond the margin.
constexpr float kRecovery = 0.25f;
constexpr float kFirstDepth = 12;  // as a stream may begin with a sound

}  // namespace

bool Room::is_ordinary(const BandLevels& levels) {
  float power = 0;
  bool stands_out = false;
  for (std::size_t group = 0; group < usual_peaks_.size(); ++group) {
    const float peak = levels.peaks[group];
    float& usual = usual_peaks_[group];
    if (is_new_) usual = peak - kFirstDepth - margin_;
    power += std::exp(0.23025851f * peak);
    stands_out |= peak > usual + margin_;
    usual += peak > usual ? kRise : -std::max(kFall, kRecovery * (usual - peak - margin_));
  }
  is_new_ = false;
  ordinary_tiles_ = stands_out || power > kFaintPower ? 0 : ordinary_tiles_ + 1;
  return ordinary_tiles_ >= context_;
}

}  // namespace hypee
