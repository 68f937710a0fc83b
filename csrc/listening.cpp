#include "listening.h"

#include <algorithm>
#include <cmath>
#include <cstring>
#include <utility>

namespace hypee {
namespace {

constexpr float kUnknownThreshold = 0.85f;
constexpr float kAskedGroupThreshold = 0.4f, kFallbackGroupThreshold = 0.85f;
constexpr float kLogOddsPerSensitivity = 4;
// With a group to fall back on, a label must be this much surer.
constexpr float kCoarseLogOdds = 1.4f;
// A question is settled by a score outside these.
constexpr float kSurelyNot = 0.1f, kSurely = 0.9f;
constexpr double kLongestSeconds = 1e9, kTileSlack = 1e-6;

bool is_within(double value, double least, double most) { return value >= least && value <= most; }

template <class T>
bool is_list(const T* items, std::size_t count) {
  return count <= HYPEE_MOST_CHOICES && (items || count == 0);
}

const char* owner(const char* name) { return *name ? name : "a label"; }

// It takes only the limits that it has not been given.
void inherit(Track& track, const Track& from, bool takes_threshold) {
  if (!track.least_tiles) track.least_tiles = from.least_tiles;
  if (takes_threshold && from.has_chosen_threshold && !track.has_chosen_threshold) {
    track.threshold = from.threshold;
    track.has_chosen_threshold = true;
  }
}

}  // namespace

hypee_choices default_choices() {
  hypee_choices choices{};
  choices.sensitivity = 0.5;
  return choices;
}

Listening::Listening(const Model& model, Arena& arena)
    : tracks(arena.take<Track>(model.nodes.size())),
      model_(model),
      draft_(arena.take<Track>(model.nodes.size())),
      node_scores_(arena.take<float>(model.nodes.size())) {
  if (!arena.is_measuring()) choose(default_choices());
}

Complaint Listening::find(const char* name, Track*& track, Track* for_all) {
  if (!name) return {"a name is NULL"};
  if (!*name && (track = for_all)) return {};
  for (std::size_t node = 0; node < draft_.size(); ++node) {
    track = &draft_[node];
    if (std::strcmp(name, model_.nodes[node].name.data()) == 0) return {};
  }
  return {"the model has no label '", name, "'"};
}

Complaint Listening::choose(const hypee_choices& choices) {
  if (!is_list(choices.labels, choices.label_count) ||
      !is_list(choices.exclude, choices.exclude_count) ||
      !is_list(choices.thresholds, choices.threshold_count) ||
      !is_list(choices.min_durations, choices.min_duration_count)) {
    return {"a list of choices is NULL, or too long"};
  }
  if (!is_within(choices.sensitivity, 0, 1)) return {"sensitivity must be a number from 0 to 1"};
  if (choices.max_duration != 0 && !is_within(choices.max_duration, 1, kLongestSeconds)) {
    return {"the maximum duration must be a number from 1 to 1e+09"};
  }
  if (choices.coarse && model_.first_group() == model_.root()) {
    return {"the model has no tree, so it has no coarse answers"};
  }
  if (const Complaint complaint = draft_reported(choices)) return complaint;
  Track for_all{};
  if (const Complaint complaint = draft_limits(choices, for_all)) return complaint;
  pass_limits_down(for_all);
  watch_urgent();

  std::swap(tracks, draft_);
  const double hops = choices.max_duration * model_.front_end.sample_rate / model_.step_hop();
  most_tiles = hops == 0 ? 0 : static_cast<std::uint64_t>(std::max(1.0, hops + kTileSlack));
  asks_for_a_group_ = std::any_of(&tracks[model_.first_group()], tracks.end(),
                                  [](const Track& t) { return t.is_reported && !t.is_fallback; });
  return {};
}

Complaint Listening::draft_reported(const hypee_choices& choices) {
  const std::size_t groups = model_.first_group(), root = model_.root();
  for (std::size_t node = 0; node <= root; ++node) {
    draft_[node] = {};
    draft_[node].is_reported = !choices.labels && node < groups;
  }
  draft_[root].is_reported = choices.unknown;
  Track* named = nullptr;
  for (const char* name : Span(choices.labels, choices.label_count)) {
    if (const Complaint complaint = find(name, named)) return complaint;
    named->is_reported = named->is_watched = true;
  }
  for (const char* name : Span(choices.exclude, choices.exclude_count)) {
    if (const Complaint complaint = find(name, named)) return complaint;
    named->is_excluded = true;
  }
  for (std::size_t node = root + 1; node-- > 0;) {
    Track& track = draft_[node];
    const std::size_t parent = model_.nodes[node].parent;
    track.is_excluded |= parent != root && draft_[parent].is_excluded;
    track.is_reported &= !track.is_excluded;
    track.is_watched &= !track.is_excluded;
    track.is_fallback = node == root || (node >= groups && choices.coarse && !track.is_reported);
    track.is_followed = node < groups || track.is_reported || (track.is_fallback && node != root);
  }
  bool has_any = draft_[root].is_reported;
  for (std::size_t node = 0; node < root; ++node) {
    const std::size_t parent = model_.nodes[node].parent;
    has_any |= draft_[node].is_reported;
    draft_[node].is_heard |= draft_[node].is_reported;
    if (parent == root) continue;
    draft_[parent].is_heard |= draft_[node].is_heard;
    if (choices.coarse) draft_[parent].is_reported |= draft_[node].is_reported;
  }
  draft_[root].is_heard = draft_[root].is_reported;
  if (draft_[root].is_reported && !model_.has_background) {
    return {"the model has no background class, so no sound is unknown to it"};
  }
  return has_any ? Complaint{} : Complaint{"no label is left to listen for"};
}

// An urgent label matters as much when it is reported under the name of a group.
void Listening::watch_urgent() {
  for (const Size label : model_.urgent) {
    draft_[label].is_urgent = true;
    if (draft_[label].is_excluded) continue;
    for (std::size_t node = label; node != model_.root(); node = model_.nodes[node].parent) {
      draft_[label].is_watched |= draft_[node].is_reported && !draft_[node].is_fallback;
    }
  }
}

Complaint Listening::draft_limits(const hypee_choices& choices, Track& for_all) {
  const std::size_t root = model_.root();
  for (std::size_t node = 0; node <= root; ++node) {
    float shift = kLogOddsPerSensitivity * (0.5f - static_cast<float>(choices.sensitivity));
    float usual = draft_[node].is_fallback ? kFallbackGroupThreshold : kAskedGroupThreshold;
    if (node == root) usual = kUnknownThreshold;
    if (node < model_.first_group()) usual = kEnrolledThreshold;
    if (node < model_.labels) {
      usual = model_.thresholds[node];
      if (choices.coarse && model_.nodes[node].parent != root) shift += kCoarseLogOdds;
    }
    draft_[node].threshold = with_log_odds(usual, 1, shift);
  }
  Track* named = nullptr;
  for (const auto& [name, value] : Span(choices.thresholds, choices.threshold_count)) {
    if (const Complaint complaint = find(name, named, &for_all)) return complaint;
    if (!is_within(value, 0.01, 1))
      return {"", owner(name), "'s threshold must be a number from 0.01 to 1"};
    named->threshold = static_cast<float>(value);
    named->has_own_setting = named->has_chosen_threshold = true;
  }
  for (const auto& [name, value] : Span(choices.min_durations, choices.min_duration_count)) {
    if (const Complaint complaint = find(name, named, &for_all)) return complaint;
    if (!is_within(value, 0, kLongestSeconds)) {
      return {"", owner(name), "'s minimum duration must be a number from 0 to 1e+09"};
    }
    const double beyond_one_tile = value * model_.front_end.sample_rate - model_.step_length();
    const double hops = std::ceil(beyond_one_tile / model_.step_hop() - kTileSlack);
    named->least_tiles = 1 + static_cast<std::uint64_t>(std::max(0.0, hops));
    named->has_own_setting = true;
  }
  return {};
}

// The limits of a group that is not reported itself hold for its members that have none.
void Listening::pass_limits_down(const Track& for_all) {
  for (std::size_t node = model_.root(); node-- > 0;) {
    const std::size_t parent = model_.nodes[node].parent;
    if (parent != model_.root() && !draft_[parent].is_reported)
      inherit(draft_[node], draft_[parent], true);
  }
  // A fallback's score is a sum of many, which a label's threshold would not suit.
  for (Track& track : draft_) inherit(track, for_all, !track.is_fallback);
}

const char* Listening::unused_setting() const {
  for (std::size_t node = 0; node < tracks.size(); ++node) {
    if (tracks[node].has_own_setting && !tracks[node].is_heard)
      return model_.nodes[node].name.data();
  }
  return nullptr;
}

const float* Listening::spread(const float* scores) {
  const std::size_t labels = model_.labels, root = model_.root();
  float* nodes = node_scores_.data();
  std::copy_n(scores, labels, nodes);
  std::copy_n(scores + model_.classes(), model_.enrolled, nodes + labels);
  std::fill(nodes + model_.first_group(), nodes + root + 1, 0.0f);
  for (std::size_t node = 0; node < root; ++node) {
    const std::size_t parent = model_.nodes[node].parent;
    if (parent == root || tracks[node].is_excluded) continue;
    // Sigmoid scores are no shares of one whole, and many small ones would add up to a large one.
    nodes[parent] = model_.activation == Activation::kSigmoid
                        ? std::max(nodes[parent], nodes[node])
                        : std::min(nodes[parent] + nodes[node], 1.0f);
  }
  if (model_.has_background) nodes[root] = 1 - scores[labels];
  return nodes;
}

bool Listening::is_settled(const float* scores) {
  if (!asks_for_a_group_) return false;
  const float* nodes = spread(scores);
  for (std::size_t node = 0; node < tracks.size(); ++node) {
    const Track& track = tracks[node];
    // Wherever a user has put the threshold, the doubt lies around it.
    const float least = std::min(kSurelyNot, track.threshold / 4);
    const float most = std::max(kSurely, track.threshold);
    if (track.is_reported && nodes[node] >= least && nodes[node] < most) return false;
  }
  return true;
}

bool Listening::suspects(const float* scores, double watch_score) const {
  if (watch_score == 0) return false;
  for (std::size_t label = 0; label < model_.labels; ++label) {
    const Track& track = tracks[label];
    const bool is_found = !track.is_urgent && scores[label] >= track.threshold;
    if (track.is_watched && scores[label] >= watch_score && !is_found) return true;
  }
  return false;
}

bool Listening::is_silent(const float* scores) {
  const float* nodes = spread(scores);
  for (std::size_t node = 0; node < tracks.size(); ++node) {
    const Track& track = tracks[node];
    if (track.is_followed && nodes[node] >= model_.decoder.hold * track.threshold) return false;
  }
  return true;
}

bool Listening::is_clear(const float* scores) {
  const float* nodes = spread(scores);
  for (std::size_t node = 0; node < model_.root(); ++node) {
    const float score = nodes[node], threshold = tracks[node].threshold;
    const bool is_doubtful =
        score >= model_.decoder.hold * threshold && score < (1 + threshold) / 2;
    if (is_doubtful && tracks[node].is_followed) return false;
  }
  return true;
}

}  // namespace hypee
