// A detector takes no memory but its block, from its creation to the end of an hour of audio.
#include "support.h"

#if defined(__has_feature)
#if __has_feature(address_sanitizer) || __has_feature(thread_sanitizer)
#define IS_SANITIZED
#endif
#endif

namespace {
size_t allocations = 0;
}

// Sanitizers have their own allocator. They and emulators are also too slow for the whole hour.
#if defined(__GLIBC__) && !defined(IS_SANITIZED)
extern "C" {
void* __libc_malloc(size_t);
void* __libc_calloc(size_t, size_t);
void* __libc_realloc(void*, size_t);
void* __libc_memalign(size_t, size_t);
#define COUNTING __attribute__((visibility("default")))
COUNTING void* malloc(size_t size) { return ++allocations, __libc_malloc(size); }
COUNTING void* calloc(size_t count, size_t size) {
  return ++allocations, __libc_calloc(count, size);
}
COUNTING void* realloc(void* old, size_t size) { return ++allocations, __libc_realloc(old, size); }
COUNTING void* aligned_alloc(size_t to, size_t size) {
  return ++allocations, __libc_memalign(to, size);
}
}
#else
void* operator new(size_t size) { return ++allocations, std::malloc(size); }
void operator delete(void* memory) noexcept { std::free(memory); }
void operator delete(void* memory, size_t) noexcept { std::free(memory); }
#endif

#if defined(__x86_64__) && !defined(IS_SANITIZED)
constexpr size_t kSeconds = 3600;
#else
constexpr size_t kSeconds = 16;
#endif

int main(int, char** argv) {
  const OpenModel model(argv[1]);
  const std::vector<int16_t> samples = read_samples(argv[2]);
  std::vector<char> block(hypee_detector_size(model, nullptr));
  std::vector<char> downmix_block(hypee_downmix_size(2));
  CHECK(allocations > 0);
  allocations = 0;

  hypee_detector* detector;
  CHECK(!hypee_detector_create(model, nullptr, block.data(), block.size(), &detector, nullptr));
  hypee_choices choices = hypee_default_choices();
  choices.coarse = choices.unknown = true;
  CHECK(!hypee_listen(detector, &choices, nullptr));
  size_t events = 0;
  for (size_t chunk = 0; chunk < 50 * kSeconds; ++chunk) {
    CHECK(
        !hypee_push_int16(detector, &samples[chunk % (samples.size() / 320) * 320], 320, nullptr));
    for (hypee_event event; hypee_poll(detector, &event);) ++events;
  }
  CHECK(!hypee_flush(detector) && !hypee_reset(detector));
  hypee_downmix* downmix;
  CHECK(!hypee_downmix_create(2, 16'000, downmix_block.data(), downmix_block.size(), &downmix,
                              nullptr));
  float mono[160];
  for (size_t i = 0; i + 320 <= samples.size(); i += 320) {
    CHECK(!hypee_downmix_int16(downmix, &samples[i], 160, mono));
  }
  CHECK(allocations == 0 && events >= kSeconds / 17);
}
