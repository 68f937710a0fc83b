// Cuts a stream of samples into log-mel tiles, each [bands, frames].
#pragma once

#include <algorithm>
#include <cstddef>

#include "front_end.h"
#include "samples.h"

namespace hypee {

struct Tiling {
  Size frames;   // in a tile
  Size hop;      // frames from one tile to the next
  Size context;  // tiles that an exit pools
  Size steps;    // answers per tile; with several, tiles neither overlap nor pool
};

class Tiler {
 public:
  Tiler(const FrontEndConfig& front_end, const Tiling& tiling, const Kernels& kernels,
        Arena& arena);

  // Takes samples until a tile is full, and returns how many it took.
  template <class Sample>
  std::size_t fill(const Sample* samples, std::size_t count) {
    const std::size_t taken = std::min(count, missing());
    std::transform(samples, samples + taken, samples_.data() + hop_size_ + filled_,
                   [](Sample sample) { return clean_sample(sample); });
    filled_ += taken;
    return taken;
  }
  std::size_t missing() const { return tile_size_ - filled_; }
  bool is_full() const { return missing() == 0; }
  // Whether it holds a frame that no tile has shown yet.
  bool has_remainder() const;

  // Writes the tile and moves on by a hop. A remainder reaches back for the frames that it lacks;
  // they are silent in a stream shorter than one tile, and where steps must keep their times.
  void emit(float* tile);
  void reset();

 private:
  FrontEnd front_end_;
  Tiling tiling_;
  std::size_t hop_size_, tile_size_;
  Span<float> samples_;  // the hop before the tile being filled, then that tile
  std::size_t filled_ = 0;
  bool has_emitted_ = false;
};

}  // namespace hypee
