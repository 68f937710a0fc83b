#include "downmix.h"

#include <cmath>

namespace hypee {
namespace {

constexpr float kMemory = 0.96f;  // per block
// Shares of the loudest channel's power, apart so that a channel near them does not flicker.
constexpr float kDeadBelow = 1e-3f, kAliveAbove = 1e-2f;
constexpr float kOpposedBelow = -0.7f, kAgreeingAbove = 0.2f;  // correlations
constexpr float kSilentPower = 1e-20f;

}  // namespace

void Downmix::reset(std::size_t channels) {
  const float share = 1.0f / static_cast<float>(std::max<std::size_t>(channels, 1));
  channels_.assign(channels, {share, 0, share});
  filled_ = leader_ = 0;
}

void Downmix::weigh_channels() {
  filled_ = 0;
  float loudest = 0, alive = 0;
  for (const Channel& channel : channels_) loudest = std::max(loudest, channel.power);
  const float leading = std::sqrt(channels_[leader_].power);
  for (Channel& channel : channels_) {
    const float scale = leading * std::sqrt(channel.power);
    if (channel.agreement < kOpposedBelow * scale) channel.sign = -1;
    if (channel.agreement > kAgreeingAbove * scale) channel.sign = 1;
    const bool is_alive = channel.power >= loudest * (channel.target ? kDeadBelow : kAliveAbove);
    channel.weight = channel.target;
    channel.target = is_alive ? channel.sign : 0;
    alive += is_alive;
  }
  for (Channel& channel : channels_) {
    channel.target /= alive;
    channel.slope = (channel.target - channel.weight) / kBlockFrames;
    const float kept = channel.power > kSilentPower ? kMemory : 0;  // denormals would be slow
    channel.power *= kept;
    channel.agreement *= std::fabs(channel.agreement) > kSilentPower ? kept : 0;
  }
  if (channels_[leader_].target == 0) {
    for (leader_ = 0; channels_[leader_].target == 0;) ++leader_;
    for (Channel& channel : channels_) channel.agreement = 0;
  }
}

}  // namespace hypee
