#include "detector.h"

#include <chrono>
#include <limits>
#include <map>
#include <optional>
#include <tuple>
#include <utility>

#include "bundle/settings.h"
#include "python/arrays.h"
#include "python/listening.h"
#include "python/runners.h"

namespace hypee::python {
namespace {

// node, start, end, score, exit (from 1), and whether it has ended
using EventRow = std::tuple<std::size_t, double, double, float, std::size_t, bool>;

struct EventList : Listener {
  void on_event(const Event& event) override { events.emplace_back(event, true); }

  // Turns the events so far into rows, for a stream of which `samples` have been heard.
  void drain_into(std::vector<EventRow>& rows, const Model& model, std::uint64_t samples) {
    for (const auto& [event, has_ended] : events) {
      const TimeSpan time = time_of(event, model, samples);
      rows.emplace_back(event.node, time.start, time.end, event.score, event.exit + 1, has_ended);
    }
    events.clear();
  }

  std::vector<std::pair<Event, bool>> events;
};

struct HopReporter final : EventList {
  void on_start(const Event& event) override {
    if (has_starts) events.emplace_back(event, false);
  }

  void on_answer(const Answer& answer) override {
    if (!on_hop) return;
    py::gil_scoped_acquire acquire;
    const Verdict& verdict = answer.verdict;
    (*on_hop)(answer.exit + 1, Floats(static_cast<py::ssize_t>(verdict.classes), verdict.scores),
              Floats(static_cast<py::ssize_t>(verdict.dimension), verdict.embedding), verdict.norm,
              verdict.radius);
  }

  bool has_starts = false;
  std::optional<py::function> on_hop;
};

class PartTimer final : public Stopwatch {
 public:
  void start() { last_ = Clock::now(); }
  void lap(Part part) override {
    const Clock::time_point began = std::exchange(last_, Clock::now());
    seconds_[static_cast<std::size_t>(part)] +=
        std::chrono::duration<double>(last_ - began).count();
  }

  std::map<std::string_view, double> by_name() const {
    std::map<std::string_view, double> named;
    for (std::size_t i = 0; i < seconds_.size(); ++i) named[kPartNames[i]] = seconds_[i];
    return named;
  }

 private:
  using Clock = std::chrono::steady_clock;
  Clock::time_point last_;
  std::array<double, kPartNames.size()> seconds_{};
};

// Its callers keep threads apart: the GIL is released while it works.
class BoundDetector {
 public:
  BoundDetector(const Bundle& bundle, py::object run_stage, std::optional<std::string> trigger,
                std::optional<std::size_t> exit, bool gate, bool starts, bool timed,
                std::size_t batch_size, std::optional<py::function> on_hop)
      : model_(bundle.model()), callback_(model_, run_stage), detector_([&](Arena& arena) {
          ExitPolicy policy;
          raise(policy_of(
              {trigger ? trigger->c_str() : nullptr, exit.value_or(0), batch_size, !gate, starts},
              model_, policy));
          return Detector(model_, chosen_kernels(), runner_for(run_stage), policy, arena,
                          timed ? &timer_ : nullptr);
        }) {
    listener_.has_starts = starts;
    listener_.on_hop = std::move(on_hop);
  }

  void listen(const BoundListening& listening) { raise(detector_->listen(listening.choices)); }

  void push(const Floats& samples) {
    require(samples.ndim() == 1, "samples must be mono");
    py::gil_scoped_release release;
    timer_.start();
    detector_->push(samples.data(), length(samples, 0), listener_);
    listener_.drain_into(ended_, model_, detector_->samples_heard());
  }

  void flush() {
    py::gil_scoped_release release;
    const std::uint64_t samples = detector_->samples_heard();
    timer_.start();
    detector_->flush(listener_);
    listener_.drain_into(ended_, model_, samples);
  }

  std::vector<EventRow> take_events() { return std::exchange(ended_, {}); }

  std::vector<EventRow> open_events() const {
    EventList open;
    std::vector<EventRow> rows;
    detector_->list_open(open);
    open.drain_into(rows, model_, detector_->samples_heard());
    return rows;
  }

  const Detector& detector() const { return *detector_; }
  const Cascade& cascade() const { return detector_->cascade(); }
  std::vector<std::uint64_t> by_exit(decltype(Counts::answers) Counts::* field) const {
    const auto& counts = cascade().counts().*field;
    return {counts.begin(), counts.begin() + static_cast<std::ptrdiff_t>(model_.exits.size())};
  }
  const PartTimer& timer() const { return timer_; }

 private:
  StageRunner& runner_for(const py::object& run_stage) {
    if (!py::isinstance<BoundLayers>(run_stage)) return callback_;
    const auto& layers = run_stage.cast<const BoundLayers&>();
    require(&layers.model == &model_, "the layers are another model's");
    return *layers.runner;
  }

  const Model& model_;
  PartTimer timer_;
  CallbackRunner callback_;  // it also keeps layers alive
  Owned<Detector> detector_;
  HopReporter listener_;
  std::vector<EventRow> ended_;
};

std::vector<EventRow> decode(const Bundle& bundle, const Floats& scores,
                             std::vector<float> thresholds, float hold, Size smoothing,
                             Size patience, float score_slope, float score_shift,
                             Size urgent_smoothing) {
  const Model& model = bundle.model();
  require(scores.ndim() == 2 && length(scores, 1) == model.classes() &&
              thresholds.size() == model.labels,
          "scores must be [hops, classes], with a threshold per label");
  const DecoderConfig config{hold, smoothing, patience, score_slope, score_shift, urgent_smoothing};
  validate(config);
  const Owned<Listening> listening([&](Arena& arena) { return Listening(model, arena); });
  const Owned<Decoder> decoder(
      [&](Arena& arena) { return Decoder(model, config, *listening, arena); });
  for (std::size_t label = 0; label < model.labels; ++label)
    listening->tracks[label].threshold = thresholds[label];
  EventList list;
  {
    py::gil_scoped_release release;
    std::vector<float> row(model.scores());  // enrolled sounds stay silent
    for (std::size_t hop = 0; hop < length(scores, 0); ++hop) {
      std::copy_n(scores.data() + hop * model.classes(), model.classes(), row.begin());
      decoder->push(row.data(), 0, list);
    }
    decoder->finish(list);
  }
  std::vector<EventRow> rows;
  list.drain_into(rows, model, std::numeric_limits<std::uint64_t>::max());
  return rows;
}

}  // namespace

void bind_detector(py::module_& module) {
  using namespace py::literals;
  using Self = const BoundDetector&;
  module.def("decode", &decode, "model"_a, "scores"_a, "thresholds"_a, "hold"_a, "smoothing"_a,
             "patience"_a, "score_slope"_a = 1, "score_shift"_a = 0, "urgent_smoothing"_a = 0);
  using Listens = BoundListening;
  py::class_<Listens>(module, "Listening")
      .def(py::init<const Bundle&, std::optional<Listens::Names>, Listens::Names, Listens::Settings,
                    Listens::Settings, double, double, bool, bool>(),
           py::keep_alive<1, 2>(), "model"_a, py::kw_only(), "labels"_a, "exclude"_a,
           "thresholds"_a, "min_durations"_a, "sensitivity"_a, "max_duration"_a, "unknown"_a,
           "coarse"_a)
      .def_property_readonly("is_reported",
                             [](const Listens& self) { return self.column(&Track::is_reported); })
      .def_property_readonly("is_heard",
                             [](const Listens& self) { return self.column(&Track::is_heard); })
      .def_property_readonly("thresholds",
                             [](const Listens& self) { return self.column(&Track::threshold); });
  py::class_<BoundLayers>(module, "LayerRunner")
      .def(py::init<const Bundle&>(), py::keep_alive<1, 2>(), "model"_a)
      .def("__call__", &BoundLayers::call, "stage"_a, "inputs"_a, "activations"_a.noconvert(),
           "features"_a.noconvert());
  py::class_<BoundDetector>(module, "Detector")
      .def(py::init<const Bundle&, py::object, std::optional<std::string>,
                    std::optional<std::size_t>, bool, bool, bool, std::size_t,
                    std::optional<py::function>>(),
           py::keep_alive<1, 2>(), "model"_a, "run_stage"_a, py::kw_only(),
           "trigger"_a = py::none(), "exit"_a = py::none(), "gate"_a = false, "starts"_a = false,
           "timed"_a = false, "batch_size"_a = 4, "on_hop"_a = py::none())
      .def("listen", &BoundDetector::listen, "listening"_a)
      .def("push", &BoundDetector::push, "samples"_a)
      .def("flush", &BoundDetector::flush)
      .def("take_events", &BoundDetector::take_events)
      .def("open_events", &BoundDetector::open_events)
      .def_property_readonly("stage_tiles",
                             [](Self self) { return self.by_exit(&Counts::stage_tiles); })
      .def_property_readonly("samples_to_next_hop",
                             [](Self self) { return self.detector().samples_to_next_hop(); })
      .def_property_readonly("part_seconds", [](Self self) { return self.timer().by_name(); })
      .def_property_readonly("head_runs",
                             [](Self self) { return self.by_exit(&Counts::head_runs); })
      .def_property_readonly("repeats", [](Self self) { return self.cascade().counts().repeats; })
      .def_property_readonly("answers", [](Self self) { return self.by_exit(&Counts::answers); })
      .def_property_readonly("macs_saved", [](Self self) { return self.cascade().macs_saved(); });
}

}  // namespace hypee::python
