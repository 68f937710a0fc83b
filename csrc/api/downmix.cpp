#include "downmix.h"

#include <new>

#include "api/handles.h"

using namespace hypee;
using namespace hypee::api;

struct hypee_downmix final : Downmix {
  using Downmix::Downmix;
};

namespace {

constexpr std::uint32_t kLowestRate = 1'000, kHighestRate = 768'000;

template <class Sample>
hypee_status mix(hypee_downmix* downmix, const Sample* frames, size_t count, float* mono) {
  if (!downmix || (count > 0 && (!frames || !mono)) || count > HYPEE_MOST_SAMPLES) {
    return HYPEE_BAD_ARGUMENT;
  }
  downmix->mix(frames, count, mono);
  return HYPEE_OK;
}

}  // namespace

size_t hypee_downmix_size(size_t channels) {
  if (channels == 0 || channels > HYPEE_MOST_CHANNELS) return 0;
  Arena measure;
  measure.reserve(sizeof(hypee_downmix));
  hypee_downmix(channels, kLowestRate, measure);
  return static_cast<size_t>(measure.needed());
}

hypee_status hypee_downmix_create(size_t channels, uint32_t sample_rate, void* memory, size_t size,
                                  hypee_downmix** downmix, hypee_error* error) {
  if (downmix) *downmix = nullptr;
  const auto refuse = [error](const char* why) { return fail(HYPEE_BAD_ARGUMENT, {why}, error); };
  const size_t needed = hypee_downmix_size(channels);
  if (needed == 0) return refuse("there must be 1 to 1024 channels");
  if (sample_rate < kLowestRate || sample_rate > kHighestRate) {
    return refuse("the sample rate must be 1000 to 768000 Hz");
  }
  if (!memory || !downmix) return refuse("the memory or the downmix is NULL");
  if (size < needed) {
    return fail(HYPEE_OUT_OF_MEMORY, {"the block is smaller than hypee_downmix_size"}, error);
  }
  Arena arena(memory);
  void* place = arena.reserve(sizeof(hypee_downmix));
  *downmix = new (place) hypee_downmix(channels, sample_rate, arena);
  return HYPEE_OK;
}

hypee_status hypee_downmix_float(hypee_downmix* downmix, const float* frames, size_t count,
                                 float* mono) {
  return mix(downmix, frames, count, mono);
}

hypee_status hypee_downmix_int16(hypee_downmix* downmix, const int16_t* frames, size_t count,
                                 float* mono) {
  return mix(downmix, frames, count, mono);
}
