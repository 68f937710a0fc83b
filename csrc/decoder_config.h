#pragma once

#include <algorithm>
#include <cmath>

#include "span.h"

namespace hypee {

// Higher scores say no more, and their log-odds would be without bound.
inline constexpr float kSurestScore = 0.995f;

inline float with_log_odds(float share, float slope, float shift) {
  if (slope == 1 && shift == 0) return share;
  share = std::min(share, kSurestScore);
  return 1 / (1 + std::exp(-slope * std::log(share / (1 - share)) - shift));
}

// decoder.h says what these do.
struct DecoderConfig {
  float hold;
  Size smoothing, patience;
  // From the log-odds of an event's best score to those of its being right.
  float score_slope = 1, score_shift = 0;
  Size urgent_smoothing = 0;  // 0 for that of the other labels
};

}  // namespace hypee
