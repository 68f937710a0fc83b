// Any samples, cut anywhere, between any other calls. HYPEE_FUZZ_MODEL names the bundle.
#include <fuzzer/FuzzedDataProvider.h>

#include "support.h"

namespace {

template <class Sample>
void push_some(hypee_status (*push)(hypee_detector*, const Sample*, size_t, size_t*),
               const Stream& stream, FuzzedDataProvider& input) {
  const auto pattern = input.ConsumeRandomLengthString(256) + std::string(1, 0);
  std::string bytes;
  const size_t count = input.ConsumeIntegralInRange<size_t>(0, 2000);
  while (bytes.size() < count * sizeof(Sample)) bytes += pattern;
  std::vector<Sample> samples(count);
  std::copy_n(bytes.data(), count * sizeof(Sample), reinterpret_cast<char*>(samples.data()));
  size_t taken;
  const hypee_status status = push(stream, samples.data(), count, &taken);
  CHECK(status == HYPEE_OK ? taken == count : status == HYPEE_POLL_FIRST);
}

void choose_some(const hypee_model* model, const Stream& stream, FuzzedDataProvider& input) {
  const auto name = [&] {
    return hypee_model_name(model,
                            input.ConsumeIntegralInRange<size_t>(0, hypee_model_name_count(model)));
  };
  const auto number = [&] { return input.ConsumeFloatingPointInRange(-0.1, 2.0); };
  const auto count = [&] { return input.ConsumeIntegralInRange<size_t>(0, 2); };
  const char* const names[] = {name(), name(), name(), name()};
  const hypee_setting settings[] = {{name(), number()}, {name(), number()}, {name(), number()}};
  const hypee_choices choices{input.ConsumeBool() ? names : nullptr,
                              count(),
                              names + 2,
                              count(),
                              settings,
                              count(),
                              settings + 1,
                              count(),
                              number(),
                              1.0 * count(),
                              input.ConsumeBool(),
                              input.ConsumeBool()};
  hypee_listen(stream, &choices, nullptr);
}

}  // namespace

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  static const OpenModel model(std::getenv("HYPEE_FUZZ_MODEL"));
  FuzzedDataProvider input(data, size);
  const Stream stream(
      model,
      {input.PickValueInArray({"radius", "entropy", "class-norm", "global-norm"}),
       input.ConsumeIntegralInRange<size_t>(0, hypee_model_exit_count(model)),
       input.ConsumeIntegralInRange<size_t>(0, 5), input.ConsumeBool(), input.ConsumeBool()});
  for (int call = 0; call < 24 && input.remaining_bytes() > 0; ++call) {
    switch (input.ConsumeIntegralInRange(0, 5)) {
      case 0:
        push_some(hypee_push_float, stream, input);
        break;
      case 1:
        push_some(hypee_push_int16, stream, input);
        break;
      case 2:
        choose_some(model, stream, input);
        break;
      case 3:
        CHECK(hypee_flush(stream) == HYPEE_OK);
        break;
      case 4:
        CHECK(hypee_reset(stream) == HYPEE_OK);
        break;
      default:
        for (const hypee_event& event : stream.poll()) {
          CHECK(event.start >= 0 && event.start <= event.end && event.score >= 0 &&
                event.score <= 1);
        }
    }
  }
  return 0;
}
