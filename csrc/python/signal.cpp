#include "bundle/settings.h"
#include "front_end.h"
#include "python/arrays.h"
#include "python/owned.h"

namespace hypee::python {
namespace {

Floats log_mel(const FrontEndConfig& config, const Floats& signals) {
  require(signals.ndim() == 2, "signals must be [signals, samples]");
  const Owned<FrontEnd> front_end(
      [&](Arena& arena) { return FrontEnd(config, chosen_kernels(), arena); });
  const std::size_t count = length(signals, 0), samples = length(signals, 1);
  const std::size_t frames = config.frames_in(samples);
  Floats spectrograms({count, std::size_t{config.bands}, frames});
  float* out = spectrograms.mutable_data();
  {
    py::gil_scoped_release release;
    for (std::size_t i = 0; i < count; ++i) {
      front_end->compute(signals.data() + i * samples, samples, out + i * config.bands * frames,
                         frames);
    }
  }
  return spectrograms;
}

}  // namespace

void bind_signal(py::module_& module) {
  using namespace py::literals;
  py::class_<FrontEndConfig>(module, "FrontEnd")
      .def(py::init([](Size rate, Size window, Size hop, Size fft, Size bands, double low,
                       double high, double floor, double offset, double scale, double pre_emphasis,
                       std::string_view shape, std::string_view framing,
                       std::string_view floor_mode, std::string_view spectrum) {
             const FrontEndConfig config{rate,
                                         window,
                                         hop,
                                         fft,
                                         bands,
                                         parse_window(shape),
                                         parse_framing(framing),
                                         parse_floor_mode(floor_mode),
                                         parse_spectrum(spectrum),
                                         0,
                                         low,
                                         high,
                                         floor,
                                         offset,
                                         scale,
                                         pre_emphasis};
             validate(config);
             return config;
           }),
           py::kw_only(), "sample_rate"_a, "window_size"_a, "frame_hop"_a, "fft_size"_a, "bands"_a,
           "min_frequency"_a, "max_frequency"_a, "floor"_a, "offset"_a, "scale"_a, "pre_emphasis"_a,
           "window"_a, "framing"_a, "floor_mode"_a, "spectrum"_a = "power")
      .def_readonly("sample_rate", &FrontEndConfig::sample_rate)
      .def_property_readonly("silence", &FrontEndConfig::silence)
      .def("frames_in", &FrontEndConfig::frames_in, "samples"_a)
      .def("samples_in", &FrontEndConfig::samples_in, "frames"_a)
      .def("log_mel", &log_mel, "signals"_a);
}

}  // namespace hypee::python
