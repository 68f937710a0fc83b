#include "tiler.h"

#include <algorithm>
#include <cmath>

#include "samples.h"

namespace hypee {

Tiler::Tiler(const FrontEndConfig& front_end, const Tiling& tiling, const Kernels& kernels)
    : front_end_(front_end, kernels),
      tiling_(tiling),
      samples_(front_end.samples_in(tiling.frames)) {}

std::size_t Tiler::fill(const float* samples, std::size_t count) {
  const std::size_t taken = std::min(count, samples_.size() - filled_);
  std::transform(samples, samples + taken, samples_.data() + filled_,
                 [](float sample) { return clean_sample(sample); });
  filled_ += taken;
  return taken;
}

bool Tiler::has_remainder() const { return front_end_.config().frames_in(filled_) > shown_frames_; }

void Tiler::emit(float* tile) {
  const FrontEndConfig& config = front_end_.config();
  const std::size_t frames = config.frames_in(filled_);
  if (frames < tiling_.frames) {
    // Padding the samples instead would turn a DC offset or a hum into a click.
    const double silence = (std::log(config.floor) + config.offset) * config.scale;
    std::fill_n(tile, config.bands * tiling_.frames, static_cast<float>(silence));
  }
  front_end_.compute(samples_.data(), frames, tile, tiling_.frames);

  const std::size_t passed = std::min(filled_, tiling_.hop * config.frame_hop);
  std::copy(samples_.data() + passed, samples_.data() + filled_, samples_.data());
  filled_ -= passed;
  shown_frames_ = tiling_.frames - tiling_.hop;
}

}  // namespace hypee
