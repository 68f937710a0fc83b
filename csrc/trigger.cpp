#include "trigger.h"

#include <algorithm>
#include <cmath>

namespace hypee {
namespace {

// Leaves out the constant that every Gaussian shares.
double log_density(const Gaussian& gaussian, double x) {
  const double z = (x - gaussian.mean) / gaussian.sigma;
  return -0.5 * z * z - std::log(gaussian.sigma);
}

}  // namespace

bool NormTest::passes(double norm) const {
  if (right.sigma == 0) return false;
  return wrong.sigma == 0 || log_density(right, norm) > log_density(wrong, norm);
}

bool TriggerCalibration::accepts(Trigger trigger, const Verdict& verdict) const {
  switch (trigger) {
    case Trigger::kRadius:
      return verdict.radius >= min_radii[verdict.top_class];
    case Trigger::kClassNorm:
      return global_norm.passes(verdict.norm) &&
             class_norms[verdict.top_class].passes(verdict.norm);
    case Trigger::kGlobalNorm:
      return global_norm.passes(verdict.norm);
    case Trigger::kEntropy:
      return normalized_entropy(verdict.scores, verdict.classes, verdict.activation) <
             max_entropies[verdict.top_class];
  }
  return false;
}

double normalized_entropy(const float* scores, std::size_t classes, Activation activation) {
  if (activation == Activation::kSigmoid) {
    float doubt = 0;
    for (std::size_t k = 0; k < classes; ++k)
      doubt = std::max(doubt, std::min(scores[k], 1 - scores[k]));
    const float yes_or_no[] = {doubt, 1 - doubt};
    return normalized_entropy(yes_or_no, 2, Activation::kSoftmax);
  }
  double total = 0, weighted_logs = 0;
  for (std::size_t k = 0; k < classes; ++k) {
    total += scores[k];
    if (scores[k] > 0) weighted_logs += scores[k] * std::log(static_cast<double>(scores[k]));
  }
  if (activation == Activation::kPolyphonic && total < 1) {  // the rest is the unknown sound's
    weighted_logs += (1 - total) * std::log(1 - total);
    total = 1;
  }
  if (!(total > 0)) return 1;
  return (std::log(total) - weighted_logs / total) / std::log(static_cast<double>(classes));
}

}  // namespace hypee
