#include "bundle/settings.h"

#include <cmath>

#include "bundle/choice.h"
#include "bundle/require.h"

namespace hypee {

Window parse_window(std::string_view name) {
  return parse_choice<Window, 3>("window", name, {"hann", "symmetric_hann", "povey"});
}

Framing parse_framing(std::string_view name) {
  return parse_choice<Framing, 2>("framing", name, {"inside", "centred"});
}

FloorMode parse_floor_mode(std::string_view name) {
  return parse_choice<FloorMode, 2>("floor_mode", name, {"add", "max"});
}

Spectrum parse_spectrum(std::string_view name) {
  return parse_choice<Spectrum, 2>("spectrum", name, {"power", "magnitude"});
}

void validate(const FrontEndConfig& c) {
  require(c.sample_rate >= 1000 && c.sample_rate <= 384000, "sample_rate must be 1000 to 384000");
  require(c.fft_size >= 16 && c.fft_size <= 8192 && (c.fft_size & (c.fft_size - 1)) == 0,
          "fft_size must be a power of two from 16 to 8192");
  require(c.window_size >= kMaxLanes && c.window_size <= c.fft_size && c.window_size % 2 == 0,
          "window_size must be even, from 8 to fft_size");
  require(c.frame_hop >= 1 && c.frame_hop <= c.window_size, "frame_hop must be 1 to window_size");
  require(c.bands >= 1 && c.bands <= 512, "bands must be 1 to 512");
  require(c.min_frequency >= 0 && c.min_frequency < c.max_frequency &&
              2 * c.max_frequency <= c.sample_rate,
          "the frequency range must lie between 0 and half the sample rate");
  require(c.floor >= 1e-30 && c.floor <= 1, "floor must be 1e-30 to 1");
  require(std::fabs(c.offset) <= 1e3 && std::fabs(c.scale) <= 1e3,
          "offset and scale must be within 1000 of 0");
  require(c.pre_emphasis >= 0 && c.pre_emphasis <= 1, "pre_emphasis must be 0 to 1");
  require(c.framing == Framing::kInside || c.frame_hop >= 2,
          "centred frames need a frame_hop of 2 or more");
}

void validate(const DecoderConfig& config) {
  require(config.hold > 0 && config.hold <= 1, "hold must be above 0 and at most 1");
  require(config.smoothing >= 1 && config.smoothing <= 64, "smoothing must be 1 to 64");
  require(config.urgent_smoothing <= config.smoothing, "urgent_smoothing exceeds smoothing");
  require(config.patience >= 1 && config.patience <= 1024, "patience must be 1 to 1024");
  require(config.score_slope > 0 && std::isfinite(config.score_slope + config.score_shift),
          "score_slope must be above 0");
}

}  // namespace hypee
