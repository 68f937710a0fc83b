// Measures how far one channel's sound stands out from that channel's own noise.
//
// Each of four bands has a floor: the least that its held peak has been of late. So steady noise,
// hum and a crackle that never stops count for nothing, however loud they are.
#pragma once

#include <array>
#include <cstddef>

namespace hypee {

class ChannelMeter {
 public:
  static constexpr std::size_t kProbes = 128;  // in a block, at about kProbeRate
  static constexpr std::size_t kProbeRate = 16'000;

  // The shares that are left after one block.
  struct Decays {
    explicit Decays(float block_seconds);
    float power, peak, salience;
  };

  // Takes the full block in `probes`, and spoils it. False if it was digital silence.
  bool measure(const Decays& decays);
  // Takes the mean of the first `blocks` for the floor.
  void settle(std::size_t blocks);
  // Lets the floor follow the last block. It can rise only as a window ends.
  void follow(const Decays& decays, bool ends_window);

  float salience() const { return salience_; }
  float noise() const;
  // Whether its floor is more than the hiss of an input with no microphone.
  bool is_alive() const;

  std::array<float, kProbes> probes{};

 private:
  struct Band {
    float latest = 0, power = 0, peak = 0;
    float floor = 0, next_floor = 0;
  };

  std::array<Band, 4> bands_;  // from the highest
  float salience_ = 0;
};

}  // namespace hypee
