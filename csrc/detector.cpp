#include "detector.h"

#include <algorithm>

namespace hypee {
namespace {

constexpr std::size_t kLargestBatch = 256;

}  // namespace

TimeSpan time_of(const Event& event, const Model& model, std::uint64_t samples) {
  const double hop = model.step_hop(), length = model.step_length();
  const double end = std::min(event.last_tile * hop + length, static_cast<double>(samples));
  const auto rate = static_cast<double>(model.front_end.sample_rate);
  // A stream's last tile ends with the stream, and so may start early.
  return {std::min(event.first_tile * hop, end - std::min(end, length)) / rate, end / rate};
}

Complaint policy_of(const hypee_options& options, const Model& model, ExitPolicy& policy) {
  if (options.exit > model.exits.size()) return {"the model has no such exit"};
  if (options.batch > kLargestBatch) return {"the batch size must be 1 to 256"};
  const bool uses_gate = !options.no_gate && options.exit == 0 && model.tiling.context > 1;
  policy = {model.default_trigger, std::nullopt, uses_gate,
            std::max<std::size_t>(options.batch, 1)};
  if (options.exit > 0) policy.forced_exit = options.exit - 1;
  if (!options.trigger) return {};
  const auto found = std::find(kTriggerNames.begin(), kTriggerNames.end(), options.trigger);
  policy.trigger = static_cast<Trigger>(found - kTriggerNames.begin());
  if (found != kTriggerNames.end()) return {};
  return {"unknown trigger '", options.trigger,
          "'; choose from radius, class-norm, global-norm, entropy"};
}

Detector::Detector(const Model& model, const Kernels& kernels, StageRunner& runner,
                   ExitPolicy policy, Arena& arena, Stopwatch* stopwatch)
    : model_(model),
      stopwatch_(stopwatch),
      tiler_(model.front_end, model.tiling, kernels, arena),
      levels_(model, arena),
      listening_(model, arena),
      decoder_(model, model.decoder, listening_, arena),
      cascade_(model, kernels, runner, listening_, policy, stopwatch, arena) {
  if (policy.uses_gate) gate_.emplace(model, arena);
  if (model.room_margin > 0) room_.emplace(model, arena);
}

Complaint Detector::listen(const hypee_choices& choices) {
  const Complaint complaint = listening_.choose(choices);
  if (!complaint) cascade_.unsettle();
  return complaint;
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
