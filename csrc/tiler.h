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
};

class Tiler {
 public:
  Tiler(const FrontEndConfig& front_end, const Tiling& tiling, const Kernels& kernels);

  // Takes samples until a tile is full, and returns how many it took.
  std::size_t fill(const float* samples, std::size_t count);
  bool is_full() const { return filled_ == samples_.size(); }
  // Whether it holds a frame that no tile has shown yet.
  bool has_remainder() const;

  // Writes the tile and moves on by a hop. Frames that a remainder lacks are silent.
  void emit(float* tile);
  void reset() { filled_ = shown_frames_ = 0; }

 private:
  FrontEnd front_end_;
  Tiling tiling_;
  std::vector<float> samples_;
  std::size_t filled_ = 0, shown_frames_ = 0;
};

}  // namespace hypee
