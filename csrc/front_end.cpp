#include "front_end.h"

#include <algorithm>
#include <cmath>

namespace hypee {
namespace {

constexpr double kTwoPi = 6.283185307179586;

double mel(double hertz) { return 1127.0 * std::log1p(hertz / 700.0); }

}  // namespace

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

FrontEnd::FrontEnd(const FrontEndConfig& config, const Kernels& kernels, Arena& arena)
    : config_(config),
      kernels_(kernels),
      window_(arena.take<float>(config.window_size)),
      cosines_(arena.take<float>(config.fft_size)),
      sines_(arena.take<float>(config.fft_size)),
      // A bin lies under two filters, or by rounding under three.
      filter_weights_(arena.take<float>(3, config.fft_size / 2)),
      scratch_(arena.take<float>(mel_scratch_size(config.fft_size))),
      gathered_(arena.take<float>(config.framing == Framing::kCentred,
                                  config.window_size + (kMaxLanes - 1) * config.frame_hop)),
      reversed_(arena.take<std::uint32_t>(config.fft_size / 2)),
      filters_(arena.take<MelFilter>(config.bands)) {
  if (arena.is_measuring()) return;
  build_window();
  build_fft_tables();
  build_mel_filters();
}

void FrontEnd::build_window() {
  const std::size_t period = config_.window_size - (config_.window != Window::kHann);
  for (std::size_t i = 0; i < config_.window_size; ++i) {
    const double hann = 0.5 - 0.5 * std::cos(kTwoPi * i / period);
    window_[i] = static_cast<float>(config_.window == Window::kPovey ? std::pow(hann, 0.85) : hann);
  }
}

void FrontEnd::build_fft_tables() {
  for (std::size_t k = 0; k < config_.fft_size; ++k) {
    cosines_[k] = static_cast<float>(std::cos(kTwoPi * k / config_.fft_size));
    sines_[k] = static_cast<float>(-std::sin(kTwoPi * k / config_.fft_size));
  }
  const auto size = static_cast<std::uint32_t>(config_.fft_size / 2);
  for (std::uint32_t k = 1; k < size; ++k) reversed_[k] = reversed_[k / 2] / 2 + k % 2 * size / 2;
}

// Kaldi's bank: triangles of height 1 that are linear in mel.
void FrontEnd::build_mel_filters() {
  const double lowest = mel(config_.min_frequency);
  const double spacing = (mel(config_.max_frequency) - lowest) / (config_.bands + 1);
  const double bin_width = static_cast<double>(config_.sample_rate) / config_.fft_size;
  std::size_t weights = 0;
  for (std::size_t band = 0; band < config_.bands; ++band) {
    const double center = lowest + (band + 1) * spacing;
    MelFilter filter{0, 0};
    for (std::uint32_t bin = 0; bin < config_.fft_size / 2; ++bin) {
      const double weight = 1.0 - std::fabs(mel(bin * bin_width) - center) / spacing;
      if (!(weight > 0) || weights == filter_weights_.size()) continue;
      if (filter.bin_count++ == 0) filter.first_bin = bin;
      filter_weights_[weights++] = static_cast<float>(weight);
    }
    filters_[band] = filter;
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
                     config_.spectrum == Spectrum::kMagnitude,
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
