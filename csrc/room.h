// Tells the room's own rattle from a sound, by a running floor of each group of bands.
//
// A context is ordinary if it is faint, and none of its peaks stands out from the recent ones. The
// network hears one context, in which a rattle that never stops can pass for clapping.
#pragma once

#include <cstddef>

#include "band_levels.h"

namespace hypee {

class Room {
 public:
  Room(const Model& model, Arena& arena)
      : margin_(model.room_margin),
        context_(model.tiling.context),
        usual_peaks_(arena.take<float>(BandLevels::groups(model))) {}

  // Takes each tile in turn, and says whether the context that it ends is ordinary.
  bool is_ordinary(const BandLevels& levels);
  void reset() { is_new_ = true, ordinary_tiles_ = 0; }

 private:
  float margin_;
  std::size_t context_, ordinary_tiles_ = 0;
  Span<float> usual_peaks_;
  bool is_new_ = true;
};

}  // namespace hypee
