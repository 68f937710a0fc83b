// One audio stream, from samples to events. It takes all its memory from an arena, at construction.
#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>

#include "cascade.h"
#include "decoder.h"
#include "gate.h"
#include "model.h"
#include "room.h"
#include "tiler.h"

namespace hypee {

class Listener : public EventSink {
 public:
  virtual void on_answer(const Answer&) {}

 protected:
  ~Listener() = default;
};

// Seconds since the start of the stream.
struct TimeSpan {
  double start, end;
};

// The time that an event's tiles cover, in a stream of which `samples` have been heard.
TimeSpan time_of(const Event& event, const Model& model, std::uint64_t samples);

// Checks a user's options, and writes what they ask for to `policy`.
Complaint policy_of(const hypee_options& options, const Model& model, ExitPolicy& policy);

// Only one thread may use a detector at a time.
class Detector {
 public:
  // The model, the kernels, the runner and any stopwatch must outlive the detector.
  Detector(const Model& model, const Kernels& kernels, StageRunner& runner, ExitPolicy policy,
           Arena& arena, Stopwatch* stopwatch = nullptr);

  // May be called between any two pushes. Changes nothing if it complains.
  Complaint listen(const hypee_choices& choices);
  // Takes mono samples at the model's rate, and answers every hop that they complete. If the
  // runner throws, the samples not yet taken are dropped, and the next call resumes the stream.
  template <class Sample>
  void push(const Sample* samples, std::size_t count, Listener& listener) {
    while (count > 0) {
      if (cascade_.is_full()) answer_queued(listener);
      const std::size_t taken = tiler_.fill(samples, count);
      samples += taken;
      count -= taken;
      samples_heard_ += taken;
      lap(stopwatch_, Part::kFrontEnd);
      if (tiler_.is_full()) queue_tile();
    }
    answer_queued(listener);
  }
  // Ends the stream, reports its last events and resets.
  void flush(Listener& listener);
  // Forgets the stream but keeps the counts.
  void reset();

  void list_open(EventSink& sink) const { decoder_.list_open(sink); }
  std::uint64_t samples_heard() const { return samples_heard_; }
  std::size_t samples_to_next_hop() const { return tiler_.missing(); }
  const Listening& listening() const { return listening_; }
  const Cascade& cascade() const { return cascade_; }

 private:
  void queue_tile();
  void answer_queued(Listener& listener);

  const Model& model_;
  Stopwatch* stopwatch_;
  Tiler tiler_;
  BandLevels levels_;
  std::optional<Gate> gate_;
  std::optional<Room> room_;
  Listening listening_;
  Decoder decoder_;
  Cascade cascade_;
  std::uint64_t samples_heard_ = 0, steps_answered_ = 0;
};

}  // namespace hypee
