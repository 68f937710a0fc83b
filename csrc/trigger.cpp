#include "trigger.h"

#include <cmath>
#include <stdexcept>
#include <string>

namespace hypee {
namespace {

// Leaves out the constant that every Gaussian shares.
double log_density(const Gaussian& gaussian, double x) {
  const double z = (x - gaussian.mean) / gaussian.sigma;
  return -0.5 * z * z - std::log(gaussian.sigma);
}

}  // namespace

Trigger parse_trigger(std::string_view name) {
  std::string names;
  for (std::size_t i = 0; i < kTriggerNames.size(); ++i) {
    if (name == kTriggerNames[i]) return static_cast<Trigger>(i);
    names += (i ? ", " : "") + std::string(kTriggerNames[i]);
  }
  throw std::invalid_argument("unknown trigger '" + std::string(name) + "'; choose from " + names);
}

bool NormTest::passes(double norm) const {
  if (!right) return false;
  return !wrong || log_density(*right, norm) > log_density(*wrong, norm);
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
      return normalized_entropy(verdict.scores, verdict.classes) < max_entropy;
  }
  return false;
}

double normalized_entropy(const float* scores, std::size_t classes) {
  double total = 0, weighted_logs = 0;
  for (std::size_t k = 0; k < classes; ++k) {
    total += scores[k];
    if (scores[k] > 0) weighted_logs += scores[k] * std::log(static_cast<double>(scores[k]));
  }
  if (!(total > 0)) return 1;
  return (std::log(total) - weighted_logs / total) / std::log(static_cast<double>(classes));
}

}  // namespace hypee
