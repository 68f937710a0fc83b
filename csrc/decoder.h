// Turns the scores of successive hops into events.
//
// A hop supports a label if it scores at least `hold` times the label's threshold. A stretch of
// supporting hops becomes an event once the mean of the last `smoothing` hops reaches the
// threshold, and ends when `patience` hops in a row give no support. Where a tile has several
// steps, each counts as a hop and as a tile here.
#pragma once

#include <cstddef>
#include <cstdint>
#include <vector>

namespace hypee {

struct DecoderConfig {
  std::vector<float> thresholds;  // by label
  float hold;
  std::size_t smoothing, patience;

  // Throws std::invalid_argument for values out of range.
  void validate() const;
  // Whether every label is either without support or well above its threshold.
  bool is_clear(const float* scores) const;
};

struct Event {
  std::size_t label;
  std::uint64_t first_tile, last_tile;  // where the sound lies, inclusive
  float score;                          // the best of any hop
  std::size_t exit;                     // the one that gave that score, from 0
};

class EventSink {
 public:
  virtual void on_event(const Event& event) = 0;

 protected:
  ~EventSink() = default;
};

class Decoder {
 public:
  // Hop h is taken to have heard the tiles from h - context + 1 to h.
  Decoder(const DecoderConfig& config, std::size_t context);

  // Takes the next hop's scores, one per label, and reports the events that end with it.
  void push(const float* scores, std::size_t exit, EventSink& sink);
  // Reports the events that have begun and not ended, as they stand.
  void list_open(EventSink& sink) const;
  void reset();

 private:
  struct Stretch {
    bool is_running = false, is_event = false;
    std::uint64_t first_hop = 0, last_hop = 0;
    float best_score = 0;
    std::size_t best_exit = 0;
  };

  float smoothed(std::size_t label) const;
  Event locate(std::size_t label) const;

  DecoderConfig config_;
  std::size_t context_;
  std::vector<float> recent_;  // [label, smoothing], a ring per label
  std::vector<Stretch> stretches_;
  std::uint64_t hop_ = 0;
};

}  // namespace hypee
