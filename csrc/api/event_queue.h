// Holds a detector's events until they are polled.
#pragma once

#include "detector.h"

namespace hypee::api {

class EventQueue final : public Listener {
 public:
  static constexpr std::size_t kMostWaiting = 256;

  // Beyond those, it has room for all that one batch of hops and then a flush could report.
  EventQueue(const Model& model, std::size_t batch, bool has_starts, Arena& arena)
      : model_(model),
        has_starts_(has_starts),
        ring_(arena.take<hypee_event>(kMostWaiting + room_for(batch + model.tiling.context + 1))) {}

  void on_start(const Event& event) override {
    if (has_starts_) add(event, false);
  }
  void on_event(const Event& event) override { add(event, true); }

  bool is_full() const { return waiting_ >= kMostWaiting; }
  bool take(hypee_event& event) {
    if (waiting_ == 0) return false;
    event = ring_[oldest_];
    oldest_ = (oldest_ + 1) % ring_.size();
    --waiting_;
    return true;
  }
  void clear() { waiting_ = 0; }

  std::uint64_t samples_heard = 0;  // once the current call is done
  bool has_failed = false;          // a stage has, so its scores mean nothing

 private:
  std::uint64_t room_for(std::uint64_t hops) const {
    return hops * model_.tiling.steps * model_.nodes.size() *
           (has_starts_ ? Decoder::kMostReports : 1);
  }

  void add(const Event& event, bool has_ended) {
    if (has_failed) return;
    const TimeSpan time = time_of(event, model_, samples_heard);
    ring_[(oldest_ + waiting_++) % ring_.size()] = {time.start,
                                                    time.end,
                                                    model_.nodes[event.node].name.data(),
                                                    event.score,
                                                    static_cast<std::uint8_t>(event.exit + 1),
                                                    has_ended};
  }

  const Model& model_;
  bool has_starts_;
  Span<hypee_event> ring_;
  std::size_t oldest_ = 0, waiting_ = 0;
};

}  // namespace hypee::api
