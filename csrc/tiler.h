// Cuts a stream of samples into log-mel tiles, each [bands, frames].
#pragma once

#include <cstddef>
#include <vector>

#include "front_end.h"

namespace hypee {

struct Tiling {
  std::size_t frames;   // in a tile
  std::size_t hop;      // frames from one tile to the next
  std::size_t context;  // tiles that an exit pools
  std::size_t steps;    // answers per tile; with several, tiles neither overlap nor pool
};

class Tiler {
 public:
  Tiler(const FrontEndConfig& front_end, const Tiling& tiling, const Kernels& kernels);

  // Takes samples until a tile is full, and returns how many it took.
  std::size_t fill(const float* samples, std::size_t count);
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
  std::vector<float> samples_;  // the hop before the tile being filled, then that tile
  std::size_t filled_ = 0;
  bool has_emitted_ = false;
};

}  // namespace hypee
