// Lets a profiler time the parts of a detector. The core itself has no clock.
#pragma once

#include <array>
#include <string_view>

namespace hypee {

enum class Part { kFrontEnd, kGate, kStages, kHeads, kDecoder };
inline constexpr std::array<std::string_view, 5> kPartNames{"front end", "gate", "stages", "heads",
                                                            "decoder"};

class Stopwatch {
 public:
  // The time since the last lap went to `part`.
  virtual void lap(Part part) = 0;

 protected:
  ~Stopwatch() = default;
};

inline void lap(Stopwatch* stopwatch, Part part) {
  if (stopwatch) stopwatch->lap(part);
}

}  // namespace hypee
