#include "downmix.h"

namespace hypee {
namespace {

constexpr float kSettlingSeconds = 0.12f, kWindowSeconds = 0.5f;
// What a channel needs to take over: this factor on the leader's salience, and this much more.
constexpr float kLead = 1.25f, kLeastSalience = 0.002f;
constexpr float kQuieter = 2;  // 3 dB

}  // namespace

Downmix::Downmix(std::size_t channels, std::uint32_t sample_rate, Arena& arena)
    : channels_(channels),
      stride_(std::max<std::size_t>(
          (sample_rate + ChannelMeter::kProbeRate / 2) / ChannelMeter::kProbeRate, 1)),
      block_frames_(stride_ * ChannelMeter::kProbes),
      block_seconds_(static_cast<float>(block_frames_) / static_cast<float>(sample_rate)),
      decays_(block_seconds_),
      meters_(arena.take<ChannelMeter>(channels)) {}

void Downmix::end_block() {
  filled_ = 0;
  fading_ = leader_;
  bool has_signal = false;
  for (ChannelMeter& meter : meters_) has_signal |= meter.measure(decays_);
  // Or after a codec's padding or a dropout, noise would seem to be a new sound.
  if (!has_signal) return;

  const auto blocks_in = [&](float seconds) {
    return static_cast<std::size_t>(seconds / block_seconds_) + 1;
  };
  if (++blocks_ <= blocks_in(kSettlingSeconds)) {
    for (ChannelMeter& meter : meters_) meter.settle(static_cast<std::size_t>(blocks_));
    leader_ = quietest_alive();
    if (blocks_ == 1) fading_ = leader_;
    return;
  }
  const bool ends_window = blocks_ % blocks_in(kWindowSeconds) == 0;
  for (ChannelMeter& meter : meters_) meter.follow(decays_, ends_window);
  for (std::size_t i = 0; i < channels_; ++i) {
    if (meters_[i].salience() > kLead * meters_[leader_].salience() + kLeastSalience) leader_ = i;
  }
}

// Or the loudest, if none is alive.
std::size_t Downmix::quietest_alive() const {
  std::size_t best = 0;
  for (std::size_t i = 1; i < channels_; ++i) {
    const ChannelMeter &meter = meters_[i], &rival = meters_[best];
    const bool is_better = rival.is_alive()
                               ? meter.is_alive() && kQuieter * meter.noise() < rival.noise()
                               : meter.is_alive() || meter.noise() > kQuieter * rival.noise();
    if (is_better) best = i;
  }
  return best;
}

}  // namespace hypee
