#include "detector.h"

#include <limits>
#include <optional>
#include <tuple>
#include <utility>

#include "python/arrays.h"
#include "require.h"

namespace hypee::python {
namespace {

// label, start, end, score, exit (from 1)
using EventRow = std::tuple<std::size_t, double, double, float, std::size_t>;

EventRow to_row(const Event& event, const Model& model, std::uint64_t samples) {
  const TimeSpan time = time_of(event, model, samples);
  return {event.label, time.start, time.end, event.score, event.exit + 1};
}

struct EventList final : Listener {
  void on_event(const Event& event) override { events.push_back(event); }

  std::vector<EventRow> rows(const Model& model, std::uint64_t samples) const {
    std::vector<EventRow> out;
    for (const Event& event : events) out.push_back(to_row(event, model, samples));
    return out;
  }

  void on_answer(const Answer& answer) override {
    if (!on_hop) return;
    py::gil_scoped_acquire acquire;
    const Verdict& verdict = answer.verdict;
    (*on_hop)(answer.exit + 1, Floats(static_cast<py::ssize_t>(verdict.classes), verdict.scores),
              verdict.norm, verdict.radius);
  }

  std::vector<Event> events;
  const py::function* on_hop = nullptr;
};

// Hands the cascade's buffers to a Python callable, as arrays that do not own them.
class CallbackRunner final : public StageRunner {
 public:
  CallbackRunner(const Model& model, py::function callback)
      : model_(model), callback_(std::move(callback)) {}

  void run(const StageCall& call) override {
    py::gil_scoped_acquire acquire;
    const Exit& exit = model_.exits[call.stage];
    const auto view = [&](std::vector<std::size_t> shape, const float* data) {
      shape.insert(shape.begin(), call.tiles);
      return Floats(shape, data, /*base=*/py::none());
    };
    py::object activations = py::none();
    if (call.stage + 1 < model_.exits.size()) {
      activations = view(model_.exits[call.stage + 1].input_shape, call.activations);
    }
    callback_(call.stage, view(exit.input_shape, call.input), activations,
              view({1, exit.head.feature_width}, call.features));
  }

 private:
  const Model& model_;
  py::function callback_;
};

// Its callers keep threads apart: the GIL is released while it works.
class BoundDetector {
 public:
  BoundDetector(const Model& model, py::function run_stage, std::optional<std::string> trigger,
                std::optional<std::size_t> exit, std::size_t batch_size,
                std::optional<py::function> on_hop)
      : model_(model),
        runner_(model, std::move(run_stage)),
        on_hop_(std::move(on_hop)),
        detector_(model, chosen_kernels(), runner_,
                  {trigger ? parse_trigger(*trigger) : model.default_trigger,
                   exit ? std::optional(*exit - 1) : std::nullopt},
                  batch_size) {}

  std::vector<EventRow> push(const Floats& samples) {
    require(samples.ndim() == 1, "samples must be mono");
    const std::size_t count = length(samples, 0);
    return listen(count, [&](Listener& to) { detector_.push(samples.data(), count, to); });
  }

  std::vector<EventRow> flush() {
    return listen(0, [&](Listener& to) { detector_.flush(to); });
  }

  std::vector<EventRow> open_events() const {
    EventList list;
    detector_.list_open(list);
    return list.rows(model_, detector_.samples_heard());
  }

  const Cascade& cascade() const { return detector_.cascade(); }

 private:
  template <class Work>
  std::vector<EventRow> listen(std::size_t new_samples, Work work) {
    const std::uint64_t samples = detector_.samples_heard() + new_samples;
    EventList list;
    if (on_hop_) list.on_hop = &*on_hop_;
    try {
      py::gil_scoped_release release;
      work(list);
    } catch (...) {
      detector_.reset();  // a stage that was interrupted leaves holes in the tile cache
      throw;
    }
    return list.rows(model_, samples);
  }

  const Model& model_;
  CallbackRunner runner_;
  std::optional<py::function> on_hop_;
  Detector detector_;
};

std::vector<EventRow> decode(const Model& model, const Floats& scores,
                             std::vector<float> thresholds, float hold, std::size_t smoothing,
                             std::size_t patience) {
  require(scores.ndim() == 2 && length(scores, 1) == model.classes() &&
              thresholds.size() == model.labels.size(),
          "scores must be [hops, classes], with a threshold per label");
  Decoder decoder({std::move(thresholds), hold, smoothing, patience}, model.tiling.context);
  EventList list;
  {
    py::gil_scoped_release release;
    for (std::size_t hop = 0; hop < length(scores, 0); ++hop) {
      decoder.push(scores.data() + hop * model.classes(), 0, list);
    }
    decoder.list_open(list);
  }
  return list.rows(model, std::numeric_limits<std::uint64_t>::max());
}

}  // namespace

void bind_detector(py::module_& module) {
  using namespace py::literals;
  using Self = const BoundDetector&;
  module.def("decode", &decode, "model"_a, "scores"_a, "thresholds"_a, "hold"_a, "smoothing"_a,
             "patience"_a);
  py::class_<BoundDetector>(module, "Detector")
      .def(py::init<const Model&, py::function, std::optional<std::string>,
                    std::optional<std::size_t>, std::size_t, std::optional<py::function>>(),
           py::keep_alive<1, 2>(), "model"_a, "run_stage"_a, py::kw_only(),
           "trigger"_a = py::none(), "exit"_a = py::none(), "batch_size"_a = 8,
           "on_hop"_a = py::none())
      .def("push", &BoundDetector::push, "samples"_a)
      .def("flush", &BoundDetector::flush)
      .def("open_events", &BoundDetector::open_events)
      .def_property_readonly("stage_tiles",
                             [](Self self) { return self.cascade().counts().stage_tiles; })
      .def_property_readonly("answers", [](Self self) { return self.cascade().counts().answers; })
      .def_property_readonly("macs_saved", [](Self self) { return self.cascade().macs_saved(); });
}

}  // namespace hypee::python
