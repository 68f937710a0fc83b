#include "channel_meter.h"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <utility>

namespace hypee {
namespace {

constexpr float kPowerSeconds = 0.03f, kPeakSeconds = 0.3f, kSalienceSeconds = 0.6f;
constexpr float kMargin = 5;  // 7 dB, within which steady noise stays
// More counts for no more, or a burst of loud noise would outweigh a sound for seconds.
constexpr float kLargestRatio = 8;
// Powers, against full scale.
constexpr float kFaint = 2.5e-7f;  // a clean channel gains nothing by a floor below this
constexpr float kHiss = 1.6e-8f;   // in the lowest band, for white noise at -68 dB
constexpr float kTiny = 1e-20f;    // keeps out denormals, which would be slow

// One step of a Haar transform: the lower octaves go to `low`, and the top one's power is returned.
template <std::size_t kCount>
float split(const float* samples, float* low) {
  std::array<float, kCount / 2> squares;
  for (std::size_t i = 0; i < kCount / 2; ++i) {
    const float even = samples[2 * i], odd = samples[2 * i + 1];
    low[i] = (even + odd) / 2;
    squares[i] = (even - odd) * (even - odd);
  }
  return std::reduce(squares.begin(), squares.end()) / (2 * kCount);
}

}  // namespace

ChannelMeter::Decays::Decays(float block_seconds)
    : power(std::exp(-block_seconds / kPowerSeconds)),
      peak(std::exp(-block_seconds / kPeakSeconds)),
      salience(std::exp(-block_seconds / kSalienceSeconds)) {}

// What lies below 250 Hz is left out: it is mostly wind, hum and offset.
bool ChannelMeter::measure(const Decays& decays) {
  std::array<float, kProbes / 2> other;
  bands_[0].latest = split<kProbes>(probes.data(), other.data());
  bands_[1].latest = split<kProbes / 2>(other.data(), probes.data());
  bands_[2].latest = split<kProbes / 4>(probes.data(), other.data());
  bands_[3].latest = split<kProbes / 8>(other.data(), probes.data());
  bands_[3].latest += split<kProbes / 16>(probes.data(), other.data());
  salience_ = salience_ * decays.salience + kTiny;
  return std::any_of(bands_.begin(), bands_.end(), [](const Band& b) { return b.latest > 0; });
}

void ChannelMeter::settle(std::size_t blocks) {
  for (Band& band : bands_) {
    band.power += (band.latest - band.power) / static_cast<float>(blocks);
    band.peak = band.floor = band.next_floor = band.power;
  }
}

void ChannelMeter::follow(const Decays& decays, bool ends_window) {
  for (Band& band : bands_) {
    band.power += (band.latest + kTiny - band.power) * (1 - decays.power);
    band.peak = std::max(band.power, band.peak * decays.peak);
    band.next_floor = std::min(band.next_floor, band.peak);
    band.floor = std::min(band.floor, band.peak);
    if (ends_window) band.floor = std::exchange(band.next_floor, band.peak);
    const float ratio = (band.power + kFaint) / (kMargin * band.floor + kFaint);
    if (ratio > 1) salience_ += (1 - decays.salience) * std::log(std::min(ratio, kLargestRatio));
  }
}

float ChannelMeter::noise() const {
  return std::accumulate(bands_.begin(), bands_.end(), 0.0f,
                         [](float sum, const Band& band) { return sum + band.floor; });
}

bool ChannelMeter::is_alive() const { return bands_.back().floor > kHiss; }

}  // namespace hypee
