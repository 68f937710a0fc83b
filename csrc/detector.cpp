#include "detector.h"

#include <algorithm>

#include "require.h"

namespace hypee {

TimeSpan time_of(const Event& event, const Model& model, std::uint64_t samples) {
  const double hop = model.step_hop(), length = model.step_length();
  const double end = std::min(event.last_tile * hop + length, static_cast<double>(samples));
  const auto rate = static_cast<double>(model.front_end.sample_rate);
  // A stream's last tile ends with the stream, and so may start early.
  return {std::min(event.first_tile * hop, end - std::min(end, length)) / rate, end / rate};
}

Detector::Detector(const Model& model, const Kernels& kernels, StageRunner& runner,
                   ExitPolicy policy, std::size_t batch_size, Stopwatch* stopwatch)
    : model_(model),
      stopwatch_(stopwatch),
      tiler_(model.front_end, model.tiling, kernels),
      levels_(model),
      decoder_(model.decoder, model.tiling.context),
      cascade_(model, kernels, runner, decoder_, policy, batch_size, stopwatch) {
  if (policy.uses_gate && !policy.forced_exit && model.tiling.context > 1) {
    gate_.emplace(model.tiling.context, levels_.peaks.size());
  }
  if (model.room_margin > 0) room_.emplace(model, levels_.peaks.size());
}

void Detector::listen(const Listening& listening) {
  require(model_.has_background || listening.is_reported.empty() || !listening.is_reported.back(),
          "unknown sounds need a model with a background class");
  decoder_.listen(listening);
  cascade_.unsettle();
}

void Detector::push(const float* samples, std::size_t count, Listener& listener) {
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

void Detector::flush(Listener& listener) {
  answer_queued(listener);
  if (tiler_.has_remainder()) queue_tile();
  do {
    answer_queued(listener);
  } while (cascade_.queue_drain());
  decoder_.finish(listener);
  reset();
}

void Detector::reset() {
  tiler_.reset();
  if (gate_) gate_->reset();
  if (room_) room_->reset();
  cascade_.reset();
  decoder_.reset();
  samples_heard_ = steps_answered_ = 0;
}

void Detector::queue_tile() {
  float* tile = cascade_.queue_tile();
  tiler_.emit(tile);
  lap(stopwatch_, Part::kFrontEnd);
  if (gate_ || room_) levels_.measure(tile);
  if (gate_ && gate_->is_steady(levels_)) cascade_.mark_steady();
  if (room_ && room_->is_ordinary(levels_)) cascade_.mark_ordinary();
  lap(stopwatch_, Part::kGate);
}

void Detector::answer_queued(Listener& listener) {
  for (const Answer& answer : cascade_.answer_queued()) {
    // The steps of a last tile can lie past the end of the stream.
    const double start = steps_answered_++ * model_.step_hop();
    if (model_.tiling.steps > 1 && start >= static_cast<double>(samples_heard_)) continue;
    listener.on_answer(answer);
    decoder_.push(answer.verdict.scores, answer.exit, listener);
  }
  lap(stopwatch_, Part::kDecoder);
}

}  // namespace hypee
