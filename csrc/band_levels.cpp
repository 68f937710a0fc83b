#include "band_levels.h"

#include <algorithm>
#include <cmath>
#include <numeric>

namespace hypee {
namespace {

constexpr std::size_t kMostGroups = 16;
constexpr double kDecibelsPerNeper = 4.342944819032518;
constexpr double kWindowPower = 0.375;  // a Hann window's mean square

// The square of a sum of magnitudes is a few decibels above the power, which is near enough here.
double decibels_per_neper(const FrontEndConfig& config) {
  return kDecibelsPerNeper * (config.spectrum == Spectrum::kMagnitude ? 2 : 1);
}

}  // namespace

std::size_t BandLevels::groups(const Model& model) {
  return std::min<std::size_t>(model.front_end.bands, kMostGroups);
}

BandLevels::BandLevels(const Model& model, Arena& arena)
    : means(arena.take<float>(groups(model))),
      peaks(arena.take<float>(groups(model))),
      bands_(model.front_end.bands),
      frames_(model.tiling.frames),
      decibels_per_unit_(static_cast<float>(decibels_per_neper(model.front_end) /
                                            std::fabs(model.front_end.scale))),
      group_levels_(arena.take<float>(frames_)) {
  const FrontEndConfig& config = model.front_end;
  const double full_scale =
      kWindowPower * static_cast<double>(config.window_size * config.fft_size) / 2;
  zero_ = static_cast<float>(decibels_per_neper(config) * config.offset +
                             kDecibelsPerNeper * std::log(full_scale));
}

void BandLevels::measure(const float* tile) {
  const auto larger = [](float a, float b) { return std::max(a, b); };
  const std::size_t groups = means.size();
  float* levels = group_levels_.data();
  for (std::size_t group = 0; group < groups; ++group) {
    const std::size_t first = group * bands_ / groups, end = (group + 1) * bands_ / groups;
    std::copy_n(tile + first * frames_, frames_, levels);
    // The loudest band speaks for its group. A mean would drown a pure tone.
    for (std::size_t band = first + 1; band < end; ++band) {
      std::transform(levels, levels + frames_, tile + band * frames_, levels, larger);
    }
    const float mean = std::reduce(levels, levels + frames_) / static_cast<float>(frames_);
    means[group] = mean * decibels_per_unit_ - zero_;
    peaks[group] =
        std::reduce(levels, levels + frames_, levels[0], larger) * decibels_per_unit_ - zero_;
  }
}

}  // namespace hypee
