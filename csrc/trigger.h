// Decides whether an early exit's verdict stands, or a deeper stage must run.
#pragma once

#include <array>
#include <string_view>

#include "head.h"

namespace hypee {

enum class Trigger : Size { kRadius, kClassNorm, kGlobalNorm, kEntropy };
inline constexpr std::array<std::string_view, 4> kTriggerNames{"radius", "class-norm",
                                                               "global-norm", "entropy"};

struct Gaussian {
  double mean, sigma;
};

// The norms of right and of wrong answers. A sigma is 0 if calibration saw no such answer.
struct NormTest {
  Gaussian right, wrong;

  bool passes(double norm) const;
};

struct TriggerCalibration {
  NormTest global_norm;
  Stored<NormTest> class_norms;  // by predicted class
  Stored<double> min_radii;      // by predicted class
  Stored<double> max_entropies;  // by predicted class
  double watch_score;  // whatever the trigger, a watched label goes on from this score; 0 for never

  bool accepts(Trigger trigger, const Verdict& verdict) const;
};

// The entropy of softmax scores, from 0 (one class) to 1 (all alike). Sigmoid scores are separate
// decisions, so there it is the entropy of the least sure one.
double normalized_entropy(const float* scores, std::size_t classes, Activation activation);

}  // namespace hypee
