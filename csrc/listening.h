// What one stream listens for: which nodes of the model's tree, how readily, and for how long.
#pragma once

#include <cstdint>

#include "arena.h"
#include "complaint.h"
#include "hypee.h"
#include "model.h"

namespace hypee {

struct Track {
  std::uint64_t least_tiles;  // a shorter event is dropped
  float threshold;
  bool is_reported, is_excluded;
  bool is_followed;  // a label always is, as it may claim a sound; a group only if it is needed
  bool is_fallback;  // it takes only a sound that nothing below it claims
  bool is_watched;   // of a label: no early exit may dismiss a hint of it
  bool is_urgent;    // nor may an early exit name it; and it opens sooner
  bool is_heard;     // it is reported, or something below it is, so a setting for it counts
  bool has_own_setting, has_chosen_threshold;
};

class Listening {
 public:
  // With the default choices.
  Listening(const Model& model, Arena& arena);

  // Changes nothing if it complains.
  Complaint choose(const hypee_choices& choices);

  // The name of a node that was given a setting but is not heard, or null.
  const char* unused_setting() const;

  // From a hop's scores to a score for each node. The result is valid until the next call.
  const float* spread(const float* scores);
  bool asks_for_a_group() const { return asks_for_a_group_; }
  // Whether a group is asked for, and these scores leave no doubt about anything that is.
  bool is_settled(const float* scores);
  // Whether a watched label scores at least this. None does if it is 0.
  bool suspects(const float* scores, double watch_score) const;
  // Whether no node has support, not even the unknown sound.
  bool is_silent(const float* scores);
  // Whether every node is either without support or well above its threshold.
  bool is_clear(const float* scores);

  Span<Track> tracks;            // by node
  std::uint64_t most_tiles = 0;  // a longer event is reported in pieces; 0 for no limit

 private:
  Complaint draft_reported(const hypee_choices& choices);
  void watch_urgent();
  Complaint draft_limits(const hypee_choices& choices, Track& for_all);
  void pass_limits_down(const Track& for_all);
  // With `for_all`, the empty name finds that.
  Complaint find(const char* name, Track*& track, Track* for_all = nullptr);

  const Model& model_;
  Span<Track> draft_;
  Span<float> node_scores_;
  bool asks_for_a_group_ = false;
};

hypee_choices default_choices();

}  // namespace hypee
