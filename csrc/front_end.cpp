#include "front_end.h"

#include <algorithm>
#include <cmath>

#include "choice.h"
#include "require.h"

namespace hypee {
namespace {

constexpr double kTwoPi = 6.283185307179586;

double mel(double hertz) { return 1127.0 * std::log1p(hertz / 700.0); }

}  // namespace

Window parse_window(std::string_view name) {
  return parse_choice<Window, 3>("window", name, {"hann", "symmetric_hann", "povey"});
}

Framing parse_framing(std::string_view name) {
  return parse_choice<Framing, 2>("framing", name, {"inside", "centred"});
}

FloorMode parse_floor_mode(std::string_view name) {
  return parse_choice<FloorMode, 2>("floor_mode", name, {"add", "max"});
}

void FrontEndConfig::validate() const {
  require(sample_rate >= 1000 && sample_rate <= 384000, "sample_rate must be 1000 to 384000");
  require(fft_size >= 16 && fft_size <= 8192 && (fft_size & (fft_size - 1)) == 0,
          "fft_size must be a power of two from 16 to 8192");
  require(window_size >= kMaxLanes && window_size <= fft_size && window_size % 2 == 0,
          "window_size must be even, from 8 to fft_size");
  require(frame_hop >= 1 && frame_hop <= window_size, "frame_hop must be 1 to window_size");
  require(bands >= 1 && bands <= 512, "bands must be 1 to 512");
  require(min_frequency >= 0 && min_frequency < max_frequency && 2 * max_frequency <= sample_rate,
          "the frequency range must lie between 0 and half the sample rate");
  require(floor >= 1e-30 && floor <= 1, "floor must be 1e-30 to 1");
  require(std::fabs(offset) <= 1e3 && std::fabs(scale) <= 1e3,
          "offset and scale must be within 1000 of 0");
  require(pre_emphasis >= 0 && pre_emphasis <= 1, "pre_emphasis must be 0 to 1");
  require(framing == Framing::kInside || frame_hop >= 2,
          "centred frames need a frame_hop of 2 or more");
}

std::size_t FrontEndConfig::frames_in(std::size_t samples) const {
  // Pre-emphasis leaves one sample fewer.
  if (framing == Framing::kCentred) return samples < 2 ? 0 : 1 + (samples - 1) / frame_hop;
  return samples < window_size ? 0 : 1 + (samples - window_size) / frame_hop;
}

std::size_t FrontEndConfig::samples_in(std::size_t frames) const {
  if (framing == Framing::kCentred) return frames * frame_hop;
  return frames == 0 ? 0 : window_size + (frames - 1) * frame_hop;
}

float FrontEndConfig::silence() const {
  return static_cast<float>((std::log(floor) + offset) * scale);
}

FrontEnd::FrontEnd(const FrontEndConfig& config, const Kernels& kernels)
    : config_(config), kernels_(kernels) {
  config.validate();
  build_window();
  build_fft_tables();
  build_mel_filters();
  scratch_.resize(mel_scratch_size(config.fft_size));
  if (config.framing == Framing::kCentred) {
    gathered_.resize(config.window_size + (kMaxLanes - 1) * config.frame_hop);
  }
}

void FrontEnd::build_window() {
  const std::size_t period = config_.window_size - (config_.window != Window::kHann);
  for (std::size_t i = 0; i < config_.window_size; ++i) {
    const double hann = 0.5 - 0.5 * std::cos(kTwoPi * i / period);
    window_.push_back(
        static_cast<float>(config_.window == Window::kPovey ? std::pow(hann, 0.85) : hann));
  }
}

void FrontEnd::build_fft_tables() {
  for (std::size_t k = 0; k < config_.fft_size; ++k) {
    cosines_.push_back(static_cast<float>(std::cos(kTwoPi * k / config_.fft_size)));
    sines_.push_back(static_cast<float>(-std::sin(kTwoPi * k / config_.fft_size)));
  }
  const auto size = static_cast<std::uint32_t>(config_.fft_size / 2);
  reversed_.resize(size);
  for (std::uint32_t k = 1; k < size; ++k) reversed_[k] = reversed_[k / 2] / 2 + k % 2 * size / 2;
}

// Kaldi's bank: triangles of height 1 that are linear in mel.
void FrontEnd::build_mel_filters() {
  const double lowest = mel(config_.min_frequency);
  const double spacing = (mel(config_.max_frequency) - lowest) / (config_.bands + 1);
  const double bin_width = static_cast<double>(config_.sample_rate) / config_.fft_size;
  for (std::size_t band = 0; band < config_.bands; ++band) {
    const double center = lowest + (band + 1) * spacing;
    MelFilter filter{0, 0};
    for (std::uint32_t bin = 0; bin < config_.fft_size / 2; ++bin) {
      const double weight = 1.0 - std::fabs(mel(bin * bin_width) - center) / spacing;
      if (!(weight > 0)) continue;
      if (filter.bin_count++ == 0) filter.first_bin = bin;
      filter_weights_.push_back(static_cast<float>(weight));
    }
    filters_.push_back(filter);
  }
}

// The pre-emphasised signal under the next kMaxLanes frames.
void FrontEnd::gather_centred(const float* samples, std::size_t count, std::size_t first_frame) {
  const auto last = static_cast<std::ptrdiff_t>(count) - 2;
  const auto emphasis = static_cast<float>(config_.pre_emphasis);
  auto position = static_cast<std::ptrdiff_t>(first_frame * config_.frame_hop) -
                  static_cast<std::ptrdiff_t>(config_.window_size / 2);
  for (float& value : gathered_) {
    std::ptrdiff_t i = position++;
    if (i < 0 || i > last) i = last ? last - std::abs(std::abs(i) % (2 * last) - last) : 0;
    value = samples[i + 1] - emphasis * samples[i];
  }
}

void FrontEnd::compute(const float* samples, std::size_t count, float* out,
                       std::size_t out_stride) {
  const bool is_inside = config_.framing == Framing::kInside;
  const MelPlan plan{config_.window_size,
                     config_.frame_hop,
                     config_.fft_size,
                     config_.bands,
                     is_inside,
                     is_inside ? static_cast<float>(config_.pre_emphasis) : 0,
                     config_.floor_mode == FloorMode::kAdd,
                     static_cast<float>(config_.floor),
                     static_cast<float>(config_.offset),
                     static_cast<float>(config_.scale),
                     window_.data(),
                     cosines_.data(),
                     sines_.data(),
                     reversed_.data(),
                     filters_.data(),
                     filter_weights_.data()};
  const std::size_t frames = config_.frames_in(count);
  if (is_inside) return kernels_.log_mel(plan, samples, frames, out, out_stride, scratch_.data());
  for (std::size_t first = 0; first < frames; first += kMaxLanes) {
    gather_centred(samples, count, first);
    kernels_.log_mel(plan, gathered_.data(), std::min(kMaxLanes, frames - first), out + first,
                     out_stride, scratch_.data());
  }
}

}  // namespace hypee
