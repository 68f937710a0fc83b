#include <algorithm>
#include <cstdint>
#include <memory>
#include <optional>

#include "downmix.h"
#include "python/arrays.h"
#include "python/owned.h"

namespace hypee::python {
namespace {

// A Downmix that starts afresh, and only then takes memory, when the rate or the channels change.
class BoundDownmix {
 public:
  // False, with nothing written, unless the samples lie in a type and an order that it can read.
  bool mix_plain(const py::array& samples, std::uint32_t rate, std::size_t most_channels,
                 float* mono) {
    constexpr int kPlain = py::array::c_style | py::detail::npy_api::NPY_ARRAY_ALIGNED_;
    const py::dtype type = samples.dtype();
    const bool has_channels =
        samples.ndim() == 2 && samples.shape(1) > 0 && length(samples, 1) <= most_channels;
    const auto mix_if_it_is = [&](auto sample) {
      if (type.num() != py::dtype::num_of<decltype(sample)>()) return false;
      mix(static_cast<const decltype(sample)*>(samples.data()), length(samples, 0),
          has_channels ? length(samples, 1) : 1, rate, mono);
      return true;
    };
    return (samples.ndim() == 1 || has_channels) && (samples.flags() & kPlain) == kPlain &&
           (type.byteorder() == '=' || type.byteorder() == '|') &&
           (mix_if_it_is(float{}) || mix_if_it_is(std::int16_t{}) || mix_if_it_is(double{}) ||
            mix_if_it_is(std::int32_t{}) || mix_if_it_is(std::int8_t{}) ||
            mix_if_it_is(std::uint8_t{}));
  }

  Floats to_mono(const py::array& samples, std::uint32_t rate) {
    Floats mono(samples.shape(0));
    require(rate > 0, "the sample rate must be positive");
    require(mix_plain(samples, rate, SIZE_MAX, mono.mutable_data()),
            "samples must be dense, and of a plain type");
    return mono;
  }

  void reset() { downmix_.reset(); }

 private:
  template <class Sample>
  void mix(const Sample* samples, std::size_t frames, std::size_t channels, std::uint32_t rate,
           float* mono) {
    if (channels == 1 || frames == 0) {
      std::transform(samples, samples + frames, mono, clean_sample<Sample>);
      return;
    }
    if (!downmix_ || channels != channels_ || rate != rate_) {
      downmix_.emplace([&](Arena& arena) { return Downmix(channels, rate, arena); });
      channels_ = channels, rate_ = rate;
    }
    (*downmix_)->mix(samples, frames, mono);
  }

  std::optional<Owned<Downmix>> downmix_;
  std::size_t channels_ = 0;
  std::uint32_t rate_ = 0;
};

// Collects chunks that cannot complete a hop, with no work in Python. It never lets go of the GIL.
class Inbox {
 public:
  Inbox(std::size_t capacity, std::size_t most_channels, BoundDownmix& downmix, std::uint32_t rate)
      : downmix_(downmix),
        rate_(rate),
        samples_(new float[capacity]),
        capacity_(capacity),
        most_channels_(most_channels) {}

  bool hold(py::handle chunk) {
    // A subclass, such as a masked array, may mean more than its memory says.
    if (Py_TYPE(chunk.ptr()) != py::detail::npy_api::get().PyArray_Type_) return false;
    const auto samples = py::reinterpret_borrow<py::array>(chunk);
    if (samples.ndim() == 0 || held_ + length(samples, 0) >= due_) return false;
    if (!downmix_.mix_plain(samples, rate_, most_channels_, samples_.get() + held_)) return false;
    held_ += length(samples, 0);
    return true;
  }

  Floats take() {
    Floats taken(static_cast<py::ssize_t>(held_), samples_.get());
    held_ = due_ = 0;
    return taken;
  }

  void expect(std::size_t frames) { due_ = std::min(frames, capacity_); }
  std::size_t held() const { return held_; }

 private:
  BoundDownmix& downmix_;
  std::uint32_t rate_;
  std::unique_ptr<float[]> samples_;  // most streams never touch most of it
  std::size_t capacity_, most_channels_, held_ = 0, due_ = 0;
};

}  // namespace

void bind_samples(py::module_& module) {
  using namespace py::literals;
  py::class_<BoundDownmix>(module, "Downmix")
      .def(py::init<>())
      .def("mix", &BoundDownmix::to_mono, "samples"_a, "sample_rate"_a)
      .def("reset", &BoundDownmix::reset);
  py::class_<Inbox>(module, "Inbox")
      .def(py::init<std::size_t, std::size_t, BoundDownmix&, std::uint32_t>(),
           py::keep_alive<1, 4>(), "capacity"_a, "most_channels"_a, "downmix"_a, "sample_rate"_a)
      .def("hold", &Inbox::hold)
      .def("take", &Inbox::take)
      .def("expect", &Inbox::expect)
      .def("__len__", &Inbox::held);
}

}  // namespace hypee::python
