#include "tiler.h"

#include <algorithm>

namespace hypee {

Tiler::Tiler(const FrontEndConfig& front_end, const Tiling& tiling, const Kernels& kernels,
             Arena& arena)
    : front_end_(front_end, kernels, arena),
      tiling_(tiling),
      hop_size_(tiling.hop * front_end.frame_hop),
      tile_size_(front_end.samples_in(tiling.frames)),
      samples_(arena.take<float>(hop_size_ + tile_size_)) {}

bool Tiler::has_remainder() const {
  const std::size_t shown = has_emitted_ ? tiling_.frames - tiling_.hop : 0;
  return front_end_.config().frames_in(filled_) > shown;
}

void Tiler::emit(float* tile) {
  const FrontEndConfig& config = front_end_.config();
  const float* start = samples_.data() + hop_size_;
  const std::size_t lacking = tiling_.frames - config.frames_in(filled_);
  std::size_t reach = 0;
  if (has_emitted_ && tiling_.steps == 1) {
    reach = lacking * config.frame_hop;
  } else if (lacking > 0) {
    // Padding the samples instead would turn a DC offset or a hum into a click.
    std::fill_n(tile, config.bands * tiling_.frames, config.silence());
  }
  front_end_.compute(start - reach, filled_ + reach, tile, tiling_.frames);

  std::copy(samples_.begin() + hop_size_, samples_.end(), samples_.begin());
  filled_ -= std::min(filled_, hop_size_);
  has_emitted_ = true;
}

void Tiler::reset() {
  filled_ = 0;
  has_emitted_ = false;
}

}  // namespace hypee
