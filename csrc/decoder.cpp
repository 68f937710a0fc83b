#include "decoder.h"

#include <algorithm>
#include <utility>

namespace hypee {

Decoder::Decoder(const Model& model, const DecoderConfig& config, Listening& listening,
                 Arena& arena)
    : model_(model),
      config_(config),
      listening_(listening),
      context_(model.tiling.context),
      recent_(arena.take<float>(model.nodes.size(), config.smoothing)),
      stretches_(arena.take<Stretch>(model.nodes.size())),
      is_named_(arena.take<bool>(model.nodes.size())) {}

void Decoder::push(const float* scores, std::size_t exit, EventSink& sink) {
  const float* node_scores = listening_.spread(scores);
  for (std::size_t node = 0; node < stretches_.size(); ++node) {
    const Track& track = listening_.tracks[node];
    Stretch& stretch = stretches_[node];
    const bool is_named = std::exchange(is_named_[node], false);
    const bool gives_way = is_named && track.is_fallback;
    follow(node, track.is_followed && !gives_way ? node_scores[node] : 0, exit, sink);
    // The rest of a named sound is no other one either, so the claim runs on with it.
    if (gives_way && !stretch.has_started) stretch = {true, false, false, true, hop_, hop_};
    const bool has_it = is_named || (stretch.is_strong && stretch.last_hop == hop_);
    if (has_it && node != model_.root()) is_named_[model_.nodes[node].parent] = true;
  }
  ring_place_ = static_cast<std::size_t>(++hop_ % config_.smoothing);
}

void Decoder::follow(std::size_t node, float score, std::size_t exit, EventSink& sink) {
  const Track& track = listening_.tracks[node];
  const float threshold = track.threshold;
  recent_[node * config_.smoothing + ring_place_] = score;
  Stretch& stretch = stretches_[node];
  if (score < config_.hold * threshold) {
    if (stretch.is_running && hop_ - stretch.last_hop >= config_.patience) end(node, sink);
    return;
  }
  if (!stretch.is_running || (stretch.is_claimed && is_overdue(stretch))) {
    stretch = {true, false, false, false, hop_, hop_, score, exit};
  }
  stretch.last_hop = hop_;
  if (score > stretch.best_score) {
    stretch.best_score = score;
    stretch.best_exit = exit;
  }
  stretch.is_strong = stretch.is_strong || smoothed(node) >= threshold;
  if (!track.is_fallback || is_overdue(stretch)) start_if_due(node, sink);

  // A piece is cut off only once the sound is known to go on after it.
  const std::uint64_t most = listening_.most_tiles;
  if (most && stretch.has_started && hop_ - stretch.first_hop >= most + context_ - 1) {
    Event piece = locate(node);
    piece.last_tile = piece.first_tile + most - 1;
    sink.on_event(piece);
    stretch.first_hop += most;
    stretch.best_score = score;
    stretch.best_exit = exit;
  }
}

void Decoder::start_if_due(std::size_t node, EventSink& sink) {
  Stretch& stretch = stretches_[node];
  if (stretch.has_started || !stretch.is_strong || stretch.is_claimed) return;
  // Only the hops beyond a context's worth show that the sound is longer than a tile.
  const std::uint64_t least = listening_.tracks[node].least_tiles;
  const bool is_long = least <= 1 || stretch.last_hop - stretch.first_hop + 2 >= least + context_;
  stretch.has_started = listening_.tracks[node].is_reported && is_long;
  if (stretch.has_started) sink.on_start(locate(node));
}

void Decoder::end(std::size_t node, EventSink& sink) {
  if (listening_.tracks[node].is_fallback) start_if_due(node, sink);
  if (stretches_[node].has_started) sink.on_event(locate(node));
  stretches_[node] = {};
}

float Decoder::smoothed(std::size_t node) const {
  const std::size_t size = config_.smoothing;
  const float* ring = recent_.data() + node * size;
  const bool is_quick = config_.urgent_smoothing && listening_.tracks[node].is_urgent;
  const std::size_t hops = is_quick ? config_.urgent_smoothing : size;
  float sum = 0;
  for (std::size_t place = 0; place < size; ++place) {
    const std::size_t age = (ring_place_ + size - place) % size;
    if (age < hops) sum += ring[place];
  }
  return sum / hops;
}

// A sound is first heard when its first tile enters the context, and last heard when its last tile
// is about to leave. If fewer hops than a context's length heard it, those two change places and
// bound the tiles that all of the hops share.
Event Decoder::locate(std::size_t node) const {
  const Stretch& stretch = stretches_[node];
  const std::uint64_t entering = stretch.first_hop;
  const std::uint64_t leaving =
      stretch.last_hop - std::min<std::uint64_t>(stretch.last_hop, context_ - 1);
  const bool is_classified =
      node < model_.labels || (node >= model_.first_group() && node != model_.root());
  const float score =
      is_classified ? with_log_odds(stretch.best_score, config_.score_slope, config_.score_shift)
                    : stretch.best_score;
  return {node, std::min(entering, leaving), std::max(entering, leaving), score, stretch.best_exit};
}

void Decoder::list_open(EventSink& sink) const {
  for (std::size_t node = 0; node < stretches_.size(); ++node) {
    if (stretches_[node].has_started) sink.on_event(locate(node));
  }
}

void Decoder::finish(EventSink& sink) {
  for (std::size_t node = 0; node < stretches_.size(); ++node) end(node, sink);
  reset();
}

void Decoder::reset() {
  std::fill(recent_.begin(), recent_.end(), 0.0f);
  std::fill(stretches_.begin(), stretches_.end(), Stretch{});
  hop_ = ring_place_ = 0;
}

}  // namespace hypee
