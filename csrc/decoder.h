// Turns the scores of successive hops into events.
//
// A hop supports a label if it scores at least `hold` times the label's threshold. A stretch of
// supporting hops becomes an event once the mean of the last `smoothing` hops reaches the
// threshold, and ends when `patience` hops in a row give no support. Where a tile has several
// steps, each counts as a hop and as a tile here.
//
// The label after the last stands for an unknown sound: one that is clearly not background, and
// that no label's event has claimed by the time it ends or has outlasted two contexts.
#pragma once

#include <cstddef>
#include <cstdint>
#include <vector>

namespace hypee {

// Higher scores say no more, and their log-odds would be without bound.
inline constexpr float kSurestScore = 0.995f;

struct DecoderConfig {
  std::vector<float> thresholds;  // by label
  float hold;
  std::size_t smoothing, patience;
  // From the log-odds of an event's best score to those of its being right.
  float score_slope = 1, score_shift = 0;

  // Throws std::invalid_argument for values out of range.
  void validate() const;
};

// What one stream listens for. Vectors go by label, with the unknown sound last.
struct Listening {
  // The model's own labels and thresholds. A sensitivity, 0 to 1, moves them all; 0.5 keeps them.
  explicit Listening(const DecoderConfig& config, float sensitivity = 0.5f);

  std::vector<bool> is_reported;
  std::vector<float> thresholds;
  std::vector<std::uint64_t> least_tiles;  // a shorter event is dropped
  std::uint64_t most_tiles = 0;            // a longer one is reported in pieces; 0 for no limit
};

struct Event {
  std::size_t label;
  std::uint64_t first_tile, last_tile;  // where the sound lies, inclusive
  float score;
  std::size_t exit;  // the one that gave the best score, from 0
};

class EventSink {
 public:
  virtual void on_start(const Event&) {}  // as it stands when it becomes an event
  virtual void on_event(const Event& event) = 0;

 protected:
  ~EventSink() = default;
};

class Decoder {
 public:
  // Hop h is taken to have heard the tiles from h - context + 1 to h.
  Decoder(const DecoderConfig& config, std::size_t context);

  // Holds from the next hop on, but an event that has started is still reported.
  void listen(const Listening& listening);
  // Takes the next hop's scores, and reports the events that start or end with it. They are one
  // per label, and then the background's if unknown sounds are reported.
  void push(const float* scores, std::size_t exit, EventSink& sink);
  // Reports the events that have begun and not ended, as they stand.
  void list_open(EventSink& sink) const;
  // Ends them all, and resets.
  void finish(EventSink& sink);
  void reset();

  // Whether every label is either without support or well above its threshold.
  bool is_clear(const float* scores) const;
  std::size_t patience() const { return config_.patience; }

 private:
  struct Stretch {
    bool is_running = false, is_strong = false, has_started = false;
    bool is_claimed = false;  // an unknown sound's, by a label
    std::uint64_t first_hop = 0, last_hop = 0;
    float best_score = 0;
    std::size_t best_exit = 0;
  };

  std::size_t unknown() const { return config_.thresholds.size(); }
  void follow(std::size_t label, float score, std::size_t exit, EventSink& sink);
  void start_if_due(std::size_t label, EventSink& sink);
  void end(std::size_t label, EventSink& sink);
  float smoothed(std::size_t label) const;
  Event locate(std::size_t label) const;

  DecoderConfig config_;
  Listening listening_;
  std::size_t context_;
  std::vector<float> recent_;  // [label, smoothing], a ring per label
  std::vector<Stretch> stretches_;
  std::uint64_t hop_ = 0;
};

}  // namespace hypee
