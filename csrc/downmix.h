// Makes mono of interleaved channels, by following the one whose sound stands out the most.
//
// A sum would let one channel's noise hide the others, and would comb-filter what two microphones
// hear a moment apart. It adds no delay, and does not depend on how the stream is chunked.
#pragma once

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <cstdint>

#include "arena.h"
#include "channel_meter.h"
#include "samples.h"

namespace hypee {

class Downmix {
 public:
  Downmix(std::size_t channels, std::uint32_t sample_rate, Arena& arena);

  template <class Sample>
  void mix(const Sample* interleaved, std::size_t frames, float* mono) {
    while (frames > 0) {
      const std::size_t count = std::min(frames, block_frames_ - filled_);
      // With a constant number, the compiler vectorises the loops.
      if (channels_ == 2) {
        mix_part<2>(interleaved, count, mono);
      } else {
        mix_part<0>(interleaved, count, mono);
      }
      interleaved += count * channels_;
      mono += count;
      frames -= count;
      if ((filled_ += count) == block_frames_) end_block();
    }
  }

 private:
  template <std::size_t kChannels, class Sample>
  void mix_part(const Sample* in, std::size_t frames, float* mono) {
    const std::size_t channels = kChannels ? kChannels : channels_;
    const auto sample = [=](std::size_t frame, std::size_t channel) {
      return clean_sample(in[frame * channels + channel]);
    };
    for (std::size_t i = 0, leader = leader_; i < frames; ++i) mono[i] = sample(i, leader);
    // Until a block has been measured, any channel may be loud noise.
    for (std::size_t channel = 1; blocks_ == 0 && channel < channels; ++channel) {
      for (std::size_t i = 0; i < frames; ++i) {
        if (std::fabs(sample(i, channel)) < std::fabs(mono[i])) mono[i] = sample(i, channel);
      }
    }
    for (std::size_t i = 0; fading_ != leader_ && i < frames; ++i) {
      const float left = 1 - static_cast<float>(filled_ + i) / static_cast<float>(block_frames_);
      mono[i] += left * (sample(i, fading_) - mono[i]);
    }
    const std::size_t stride = stride_, first = (filled_ + stride - 1) / stride;
    for (std::size_t channel = 0; channel < channels; ++channel) {
      float* probe = meters_[channel].probes.data() + first;
      for (std::size_t i = first * stride - filled_; i < frames; i += stride) {
        *probe++ = sample(i, channel);
      }
    }
  }

  void end_block();
  std::size_t quietest_alive() const;

  std::size_t channels_, stride_, block_frames_;
  float block_seconds_;
  ChannelMeter::Decays decays_;
  Span<ChannelMeter> meters_;
  std::uint64_t blocks_ = 0;  // without those of digital silence
  std::size_t filled_ = 0, leader_ = 0, fading_ = 0;
};

}  // namespace hypee
