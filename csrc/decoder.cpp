#include "decoder.h"

#include <algorithm>
#include <numeric>

#include "require.h"

namespace hypee {

void DecoderConfig::validate() const {
  for (const float threshold : thresholds) require(threshold > 0, "thresholds must be above 0");
  require(hold > 0 && hold <= 1, "hold must be above 0 and at most 1");
  require(smoothing >= 1 && smoothing <= 64, "smoothing must be 1 to 64");
  require(patience >= 1 && patience <= 1024, "patience must be 1 to 1024");
}

bool DecoderConfig::is_clear(const float* scores) const {
  return std::all_of(thresholds.begin(), thresholds.end(), [&](float threshold) {
    const float score = *scores++;
    return score < hold * threshold || score >= (1 + threshold) / 2;
  });
}

Decoder::Decoder(const DecoderConfig& config, std::size_t context)
    : config_(config), context_(context) {
  config.validate();
  recent_.resize(config.thresholds.size() * config.smoothing);
  stretches_.resize(config.thresholds.size());
}

void Decoder::push(const float* scores, std::size_t exit, EventSink& sink) {
  const std::size_t slot = hop_ % config_.smoothing;
  for (std::size_t label = 0; label < stretches_.size(); ++label) {
    const float score = scores[label], threshold = config_.thresholds[label];
    recent_[label * config_.smoothing + slot] = score;
    Stretch& stretch = stretches_[label];
    if (score >= config_.hold * threshold) {
      if (!stretch.is_running) stretch = {true, false, hop_, hop_, score, exit};
      stretch.last_hop = hop_;
      if (score > stretch.best_score) {
        stretch.best_score = score;
        stretch.best_exit = exit;
      }
      stretch.is_event = stretch.is_event || smoothed(label) >= threshold;
    } else if (stretch.is_running && hop_ - stretch.last_hop >= config_.patience) {
      if (stretch.is_event) sink.on_event(locate(label));
      stretch = {};
    }
  }
  ++hop_;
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
  return {label, std::min(entering, leaving), std::max(entering, leaving), stretch.best_score,
          stretch.best_exit};
}

void Decoder::list_open(EventSink& sink) const {
  for (std::size_t label = 0; label < stretches_.size(); ++label) {
    if (stretches_[label].is_event) sink.on_event(locate(label));
  }
}

void Decoder::reset() {
  std::fill(recent_.begin(), recent_.end(), 0.0f);
  std::fill(stretches_.begin(), stretches_.end(), Stretch{});
  hop_ = 0;
}

}  // namespace hypee
