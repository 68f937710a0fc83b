#include "decoder.h"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "require.h"

namespace hypee {
namespace {

constexpr float kUnknownThreshold = 0.85f;
constexpr float kLogOddsPerSensitivity = 4;

float with_log_odds(float share, float slope, float shift) {
  if (slope == 1 && shift == 0) return share;
  share = std::min(share, kSurestScore);
  return 1 / (1 + std::exp(-slope * std::log(share / (1 - share)) - shift));
}

void check_thresholds(const std::vector<float>& thresholds) {
  for (const float threshold : thresholds) require(threshold > 0, "thresholds must be above 0");
}

}  // namespace

void DecoderConfig::validate() const {
  check_thresholds(thresholds);
  require(hold > 0 && hold <= 1, "hold must be above 0 and at most 1");
  require(smoothing >= 1 && smoothing <= 64, "smoothing must be 1 to 64");
  require(patience >= 1 && patience <= 1024, "patience must be 1 to 1024");
  require(score_slope > 0 && std::isfinite(score_slope + score_shift),
          "score_slope must be above 0");
}

Listening::Listening(const DecoderConfig& config, float sensitivity)
    : is_reported(config.thresholds.size() + 1, true),
      thresholds(config.thresholds),
      least_tiles(is_reported.size()) {
  require(sensitivity >= 0 && sensitivity <= 1, "sensitivity must be 0 to 1");
  is_reported.back() = false;
  thresholds.push_back(kUnknownThreshold);
  for (float& threshold : thresholds) {
    threshold = with_log_odds(threshold, 1, kLogOddsPerSensitivity * (0.5f - sensitivity));
  }
}

Decoder::Decoder(const DecoderConfig& config, std::size_t context)
    : config_(config), listening_(config), context_(context) {
  config.validate();
  stretches_.resize(unknown() + 1);
  recent_.resize(stretches_.size() * config.smoothing);
}

void Decoder::listen(const Listening& listening) {
  const std::size_t size = stretches_.size();
  require(listening.is_reported.size() == size && listening.thresholds.size() == size &&
              listening.least_tiles.size() == size,
          "there must be one setting per label, and one for unknown sounds");
  check_thresholds(listening.thresholds);
  listening_ = listening;  // of equal sizes, so nothing is allocated
}

void Decoder::push(const float* scores, std::size_t exit, EventSink& sink) {
  bool is_named = false;
  for (std::size_t label = 0; label < unknown(); ++label) {
    follow(label, scores[label], exit, sink);
    is_named |= stretches_[label].is_strong && stretches_[label].last_hop == hop_;
  }
  const bool is_sought = listening_.is_reported.back() && !is_named;
  follow(unknown(), is_sought ? 1 - scores[unknown()] : 0, exit, sink);
  // The rest of a named sound is no unknown one either, so the claim runs on with it.
  if (Stretch& stretch = stretches_.back(); is_named && !stretch.has_started) {
    stretch = {true, false, false, true, hop_, hop_};
  }
  ++hop_;
}

void Decoder::follow(std::size_t label, float score, std::size_t exit, EventSink& sink) {
  const float threshold = listening_.thresholds[label];
  recent_[label * config_.smoothing + hop_ % config_.smoothing] = score;
  Stretch& stretch = stretches_[label];
  if (score < config_.hold * threshold) {
    if (stretch.is_running && hop_ - stretch.last_hop >= config_.patience) end(label, sink);
    return;
  }
  const bool is_overdue = hop_ - stretch.first_hop > 2 * context_;
  if (!stretch.is_running || (stretch.is_claimed && is_overdue)) {
    stretch = {true, false, false, false, hop_, hop_, score, exit};
  }
  stretch.last_hop = hop_;
  if (score > stretch.best_score) {
    stretch.best_score = score;
    stretch.best_exit = exit;
  }
  stretch.is_strong = stretch.is_strong || smoothed(label) >= threshold;
  if (label != unknown() || hop_ - stretch.first_hop > 2 * context_) start_if_due(label, sink);

  // A piece is cut off only once the sound is known to go on after it.
  const std::uint64_t most = listening_.most_tiles;
  if (most && stretch.has_started && hop_ - stretch.first_hop >= most + context_ - 1) {
    Event piece = locate(label);
    piece.last_tile = piece.first_tile + most - 1;
    sink.on_event(piece);
    stretch.first_hop += most;
    stretch.best_score = score;
    stretch.best_exit = exit;
  }
}

void Decoder::start_if_due(std::size_t label, EventSink& sink) {
  Stretch& stretch = stretches_[label];
  if (stretch.has_started || !stretch.is_strong || stretch.is_claimed) return;
  // Only the hops beyond a context's worth show that the sound is longer than a tile.
  const std::uint64_t least = listening_.least_tiles[label];
  const bool is_long = least <= 1 || stretch.last_hop - stretch.first_hop + 2 >= least + context_;
  stretch.has_started = listening_.is_reported[label] && is_long;
  if (stretch.has_started) sink.on_start(locate(label));
}

void Decoder::end(std::size_t label, EventSink& sink) {
  if (label == unknown()) start_if_due(label, sink);
  if (stretches_[label].has_started) sink.on_event(locate(label));
  stretches_[label] = {};
}

float Decoder::smoothed(std::size_t label) const {
  const float* ring = recent_.data() + label * config_.smoothing;
  return std::accumulate(ring, ring + config_.smoothing, 0.0f) / config_.smoothing;
}

// A sound is first heard when its first tile enters the context, and last heard when its last tile
// is about to leave. If fewer hops than a context's length heard it, those two change places and
// bound the tiles that all of the hops share.
Event Decoder::locate(std::size_t label) const {
  const Stretch& stretch = stretches_[label];
  const std::uint64_t entering = stretch.first_hop;
  const std::uint64_t leaving =
      stretch.last_hop - std::min<std::uint64_t>(stretch.last_hop, context_ - 1);
  const float score = label == unknown() ? stretch.best_score
                                         : with_log_odds(stretch.best_score, config_.score_slope,
                                                         config_.score_shift);
  return {label, std::min(entering, leaving), std::max(entering, leaving), score,
          stretch.best_exit};
}

void Decoder::list_open(EventSink& sink) const {
  for (std::size_t label = 0; label < stretches_.size(); ++label) {
    if (stretches_[label].has_started) sink.on_event(locate(label));
  }
}

void Decoder::finish(EventSink& sink) {
  for (std::size_t label = 0; label < stretches_.size(); ++label) end(label, sink);
  reset();
}

void Decoder::reset() {
  std::fill(recent_.begin(), recent_.end(), 0.0f);
  std::fill(stretches_.begin(), stretches_.end(), Stretch{});
  hop_ = 0;
}

bool Decoder::is_clear(const float* scores) const {
  for (std::size_t label = 0; label < unknown(); ++label) {
    const float score = scores[label], threshold = listening_.thresholds[label];
    if (score >= config_.hold * threshold && score < (1 + threshold) / 2) return false;
  }
  return true;
}

}  // namespace hypee
