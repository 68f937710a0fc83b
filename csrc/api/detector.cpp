#include "detector.h"

#include <algorithm>
#include <new>

#include "api/event_queue.h"
#include "api/handles.h"
#include "layer_runner.h"

using namespace hypee;
using namespace hypee::api;

struct hypee_detector final : StageRunner {
  hypee_detector(const hypee_model* handle, ExitPolicy policy, bool has_starts, Arena& arena)
      : model(model_of(handle)),
        engine(as_loaded(handle) ? as_loaded(handle)->engine : nullptr),
        batch(policy.batch),
        layers(model, fastest_kernels(), arena),
        events(model, batch, has_starts, arena),
        core(model, fastest_kernels(), *this, policy, arena) {}

  void run(const StageCall& call) override {
    if (!engine) return layers.run(call);
    events.has_failed = events.has_failed || !engine->run(call);
  }

  hypee_status status() const { return events.has_failed ? HYPEE_STAGE_FAILED : HYPEE_OK; }

  const Model& model;
  const GraphEngine* engine;
  std::size_t batch;
  LayerRunner layers;
  EventQueue events;
  Detector core;
  std::uint64_t samples = 0;  // of all streams
};

namespace {

struct Plan {
  Complaint complaint;
  ExitPolicy policy;
  bool has_starts;
  std::size_t size;
};

Plan plan_for(const hypee_model* model, const hypee_options* given) {
  const hypee_options options = given ? *given : hypee_options{};
  Plan plan{{"the model is NULL"}, {}, options.starts, 0};
  if (!model || (plan.complaint = policy_of(options, model_of(model), plan.policy))) return plan;
  Arena measure;
  measure.reserve(sizeof(hypee_detector));
  hypee_detector(model, plan.policy, plan.has_starts, measure);
  if (measure.needed() > HYPEE_MOST_BYTES) plan.complaint = {"a detector would take over 1 GiB"};
  if (!plan.complaint) plan.size = static_cast<std::size_t>(measure.needed());
  return plan;
}

template <class Sample>
hypee_status push(hypee_detector* detector, const Sample* samples, size_t count, size_t* taken) {
  size_t unwanted;
  size_t& done = taken ? *taken : unwanted;
  done = 0;
  if (!detector || (!samples && count > 0) || count > HYPEE_MOST_SAMPLES) return HYPEE_BAD_ARGUMENT;
  const Model& model = detector->model;
  const std::uint64_t hop = std::uint64_t{model.tiling.hop} * model.front_end.frame_hop;
  while (done < count && detector->status() == HYPEE_OK) {
    if (detector->events.is_full()) return HYPEE_POLL_FIRST;
    // One batch of hops at a time, as the queue has room for that.
    const std::uint64_t most = detector->core.samples_to_next_hop() + (detector->batch - 1) * hop;
    const auto piece = static_cast<size_t>(std::min<std::uint64_t>(count - done, most));
    detector->events.samples_heard = detector->core.samples_heard() + piece;
    detector->core.push(samples + done, piece, detector->events);
    detector->samples += piece;
    done += piece;
  }
  return detector->status();
}

}  // namespace

size_t hypee_detector_size(const hypee_model* model, const hypee_options* options) {
  return plan_for(model, options).size;
}

hypee_status hypee_detector_create(const hypee_model* model, const hypee_options* options,
                                   void* memory, size_t size, hypee_detector** detector,
                                   hypee_error* error) {
  if (detector) *detector = nullptr;
  const Plan plan = plan_for(model, options);
  if (plan.complaint) return fail(HYPEE_BAD_ARGUMENT, plan.complaint, error);
  if (!memory || !detector)
    return fail(HYPEE_BAD_ARGUMENT, {"the memory or the detector is NULL"}, error);
  if (size < plan.size)
    return fail(HYPEE_OUT_OF_MEMORY, {"the block is smaller than hypee_detector_size"}, error);
  Arena arena(memory);
  void* place = arena.reserve(sizeof(hypee_detector));
  *detector = new (place) hypee_detector(model, plan.policy, plan.has_starts, arena);
  return HYPEE_OK;
}

hypee_choices hypee_default_choices(void) { return default_choices(); }

hypee_status hypee_listen(hypee_detector* detector, const hypee_choices* choices,
                          hypee_error* error) {
  const Complaint complaint = detector && choices
                                  ? detector->core.listen(*choices)
                                  : Complaint{"the detector or the choices are NULL"};
  if (complaint) return fail(HYPEE_BAD_ARGUMENT, complaint, error);
  const char* unused = detector->core.listening().unused_setting();
  return fail(
      HYPEE_OK,
      unused ? Complaint{"'", unused, "' has a setting, but is not reported"} : Complaint{""},
      error);
}

hypee_status hypee_push_float(hypee_detector* detector, const float* samples, size_t count,
                              size_t* taken) {
  return push(detector, samples, count, taken);
}

hypee_status hypee_push_int16(hypee_detector* detector, const int16_t* samples, size_t count,
                              size_t* taken) {
  return push(detector, samples, count, taken);
}

bool hypee_poll(hypee_detector* detector, hypee_event* event) {
  return detector && event && detector->events.take(*event);
}

hypee_status hypee_flush(hypee_detector* detector) {
  if (!detector) return HYPEE_BAD_ARGUMENT;
  detector->core.flush(detector->events);
  return detector->status();
}

hypee_status hypee_reset(hypee_detector* detector) {
  if (!detector) return HYPEE_BAD_ARGUMENT;
  detector->core.reset();
  detector->events.clear();
  detector->events.has_failed = false;
  return HYPEE_OK;
}

hypee_status hypee_read_stats(const hypee_detector* detector, hypee_stats* stats) {
  if (!detector || !stats) return HYPEE_BAD_ARGUMENT;
  const Cascade& cascade = detector->core.cascade();
  const Counts& counts = cascade.counts();
  stats->audio_seconds =
      static_cast<double>(detector->samples) / detector->model.front_end.sample_rate;
  stats->macs_saved = cascade.macs_saved();
  stats->repeats = counts.repeats;
  std::copy(counts.answers.begin(), counts.answers.end(), stats->answers);
  std::copy(counts.stage_tiles.begin(), counts.stage_tiles.end(), stats->stage_tiles);
  return HYPEE_OK;
}
