// Mixes interleaved channels to mono, so that one that is dead or wired in reverse does no harm.
//
// It is their mean, but a channel far below the loudest is left out, and one that opposes the first
// live channel is inverted. Weights follow the last second or so, however the stream is chunked.
#pragma once

#include <algorithm>
#include <cstddef>
#include <type_traits>
#include <vector>

#include "samples.h"

namespace hypee {

class Downmix {
 public:
  // Takes memory only when the number of channels changes, which also starts it afresh.
  template <class Sample>
  void mix(const Sample* interleaved, std::size_t frames, std::size_t channels, float* mono) {
    if (channels == 1) {
      std::transform(interleaved, interleaved + frames, mono, clean_sample<Sample>);
      return;
    }
    if (channels != channels_.size() && frames > 0) {
      reset(channels);
      for (std::size_t i = 0; i < channels; ++i) channels_[i].probe = clean_sample(interleaved[i]);
    }
    while (frames > 0) {
      const std::size_t count = std::min(frames, kBlockFrames - filled_);
      // With a constant number, the compiler vectorises the loops.
      if (channels == 2) {
        mix_part(interleaved, count, std::integral_constant<std::size_t, 2>{}, mono);
      } else {
        mix_part(interleaved, count, channels, mono);
      }
      interleaved += count * channels;
      mono += count;
      frames -= count;
      if ((filled_ += count) == kBlockFrames) weigh_channels();
    }
  }

  void reset(std::size_t channels = 0);

 private:
  static constexpr std::size_t kBlockFrames = 1024, kProbeStride = 31;

  struct Channel {
    float weight, slope = 0;  // at the start of the block, and per frame: a jump would click
    float target, sign = 1;
    // Of the steps from probe to probe, which a constant offset does not enter.
    float probe = 0, power = 0, agreement = 0;
  };

  template <class Sample, class Count>
  void mix_part(const Sample* in, std::size_t frames, Count channels, float* mono) {
    const int first = static_cast<int>(filled_), count = static_cast<int>(frames);
    for (std::size_t i = 0; i < channels; ++i) {
      const float weight = channels_[i].weight, slope = channels_[i].slope;
      for (int frame = 0; frame < count; ++frame) {
        const float sample = clean_sample(in[static_cast<std::size_t>(frame) * channels + i]);
        mono[frame] = (i ? mono[frame] : 0) + (weight + slope * (first + frame)) * sample;
      }
    }
    const std::size_t ahead = (kProbeStride - filled_ % kProbeStride) % kProbeStride;
    for (std::size_t frame = ahead; frame < frames; frame += kProbeStride) {
      const Sample* probes = in + frame * channels;
      const float lead = clean_sample(probes[leader_]) - channels_[leader_].probe;
      for (std::size_t i = 0; i < channels; ++i) {
        Channel& channel = channels_[i];
        const float step = clean_sample(probes[i]) - channel.probe;
        channel.probe = clean_sample(probes[i]);
        channel.power += step * step;
        channel.agreement += step * lead;
      }
    }
  }

  void weigh_channels();

  std::vector<Channel> channels_;
  std::size_t filled_ = 0, leader_ = 0;
};

}  // namespace hypee
