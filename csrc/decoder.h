// Turns the scores of successive hops into events.
//
// A hop supports a node if it scores at least `hold` times the node's threshold. A stretch of
// supporting hops becomes an event once the mean of the last `smoothing` hops reaches the
// threshold, and ends when `patience` hops in a row give no support. Where a tile has several
// steps, each counts as a hop and as a tile here. An urgent label takes the mean of
// `urgent_smoothing` hops instead, so that it opens sooner.
//
// A fallback, which is a coarse answer or the unknown sound, becomes an event only if no node below
// it has claimed the sound by the time that it ends or has outlasted two contexts.
#pragma once

#include <cstddef>
#include <cstdint>

#include "listening.h"

namespace hypee {

struct Event {
  std::size_t node;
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
  // A hop reports at most this many starts and events for each node.
  static constexpr std::size_t kMostReports = 2;

  // Hop h is taken to have heard the tiles from h - context + 1 to h. A change of `listening` holds
  // from the next hop on, but an event that has started is still reported.
  Decoder(const Model& model, const DecoderConfig& config, Listening& listening, Arena& arena);

  // Takes the next hop's scores, and reports the events that start or end with it.
  void push(const float* scores, std::size_t exit, EventSink& sink);
  // Reports the events that have begun and not ended, as they stand.
  void list_open(EventSink& sink) const;
  // Ends them all, and resets.
  void finish(EventSink& sink);
  void reset();

 private:
  struct Stretch {
    bool is_running = false, is_strong = false, has_started = false;
    bool is_claimed = false;  // a fallback's, by a node below it
    std::uint64_t first_hop = 0, last_hop = 0;
    float best_score = 0;
    std::size_t best_exit = 0;
  };

  void follow(std::size_t node, float score, std::size_t exit, EventSink& sink);
  bool is_overdue(const Stretch& stretch) const { return hop_ - stretch.first_hop > 2 * context_; }
  void start_if_due(std::size_t node, EventSink& sink);
  void end(std::size_t node, EventSink& sink);
  float smoothed(std::size_t node) const;
  Event locate(std::size_t node) const;

  const Model& model_;
  DecoderConfig config_;
  Listening& listening_;
  std::size_t context_;
  Span<float> recent_;  // [node, smoothing], a ring per node
  Span<Stretch> stretches_;
  Span<bool> is_named_;  // by node: whether one below it has this hop's sound
  std::uint64_t hop_ = 0;
  std::size_t ring_place_ = 0;
};

}  // namespace hypee
