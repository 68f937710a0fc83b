#include <cstdint>
#include <memory>

#include "downmix.h"
#include "python/arrays.h"

namespace hypee::python {
namespace {

template <class Sample>
bool mix_if_it_is(Downmix& downmix, const py::array& samples, const py::dtype& type, float* mono) {
  if (type.num() != py::dtype::num_of<Sample>()) return false;
  const std::size_t channels = samples.ndim() == 2 ? length(samples, 1) : 1;
  downmix.mix(static_cast<const Sample*>(samples.data()), length(samples, 0), channels, mono);
  return true;
}

// False, with nothing written, unless the samples lie in a type and an order that it can read.
bool mix_plain(Downmix& downmix, const py::array& samples, std::size_t most_channels, float* mono) {
  constexpr int kPlain = py::array::c_style | py::detail::npy_api::NPY_ARRAY_ALIGNED_;
  const py::dtype type = samples.dtype();
  const bool has_channels =
      samples.ndim() == 2 && samples.shape(1) > 0 && length(samples, 1) <= most_channels;
  return (samples.ndim() == 1 || has_channels) && (samples.flags() & kPlain) == kPlain &&
         (type.byteorder() == '=' || type.byteorder() == '|') &&
         (mix_if_it_is<float>(downmix, samples, type, mono) ||
          mix_if_it_is<std::int16_t>(downmix, samples, type, mono) ||
          mix_if_it_is<double>(downmix, samples, type, mono) ||
          mix_if_it_is<std::int32_t>(downmix, samples, type, mono) ||
          mix_if_it_is<std::int8_t>(downmix, samples, type, mono) ||
          mix_if_it_is<std::uint8_t>(downmix, samples, type, mono));
}

Floats to_mono(Downmix& downmix, const py::array& samples) {
  Floats mono(samples.shape(0));
  require(mix_plain(downmix, samples, SIZE_MAX, mono.mutable_data()),
          "samples must be dense, and of a plain type");
  return mono;
}

// Collects chunks that cannot complete a hop, with no work in Python. It never lets go of the GIL.
class Inbox {
 public:
  Inbox(std::size_t capacity, std::size_t most_channels, Downmix& downmix)
      : downmix_(downmix),
        samples_(new float[capacity]),
        capacity_(capacity),
        most_channels_(most_channels) {}

  bool hold(py::handle chunk) {
    // A subclass, such as a masked array, may mean more than its memory says.
    if (Py_TYPE(chunk.ptr()) != py::detail::npy_api::get().PyArray_Type_) return false;
    const auto samples = py::reinterpret_borrow<py::array>(chunk);
    if (samples.ndim() == 0 || held_ + length(samples, 0) >= due_) return false;
    if (!mix_plain(downmix_, samples, most_channels_, samples_.get() + held_)) return false;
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
  Downmix& downmix_;
  std::unique_ptr<float[]> samples_;  // most streams never touch most of it
  std::size_t capacity_, most_channels_, held_ = 0, due_ = 0;
};

}  // namespace

void bind_samples(py::module_& module) {
  using namespace py::literals;
  py::class_<Downmix>(module, "Downmix")
      .def(py::init<>())
      .def("mix", &to_mono, "samples"_a)
      .def("reset", [](Downmix& downmix) { downmix.reset(); });
  py::class_<Inbox>(module, "Inbox")
      .def(py::init<std::size_t, std::size_t, Downmix&>(), py::keep_alive<1, 4>(), "capacity"_a,
           "most_channels"_a, "downmix"_a)
      .def("hold", &Inbox::hold)
      .def("take", &Inbox::take)
      .def("expect", &Inbox::expect)
      .def("__len__", &Inbox::held);
}

}  // namespace hypee::python
