// What the C++ tests share. Each is a program that takes a bundle and a WAV with a 44-byte header.
#pragma once

#include <hypee.h>

#include <cmath>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <fstream>
#include <sstream>
#include <string>
#include <vector>

#define CHECK(condition)                                                           \
  do {                                                                             \
    if (!(condition)) {                                                            \
      std::fprintf(stderr, "%s:%d: not so: %s\n", __FILE__, __LINE__, #condition); \
      std::abort();                                                                \
    }                                                                              \
  } while (false)

// ONNX Runtime keeps its table of processors until the program ends.
extern "C" __attribute__((visibility("default"))) const char* __lsan_default_suppressions() {
  return "leak:cpuinfo_";
}

using Events = std::vector<hypee_event>;

inline std::string read_file(const char* path) {
  std::ostringstream content;
  content << std::ifstream(path, std::ios::binary).rdbuf();
  return content.str();
}

inline std::vector<int16_t> read_samples(const char* path) {
  const std::string bytes = read_file(path).substr(44);
  std::vector<int16_t> samples(bytes.size() / 2);
  std::memcpy(samples.data(), bytes.data(), 2 * samples.size());
  return samples;
}

struct OpenModel {
  explicit OpenModel(const char* path) {
    CHECK(hypee_model_open(path, &model, nullptr) == HYPEE_OK);
  }
  ~OpenModel() { hypee_model_close(model); }
  operator const hypee_model*() const { return model; }

  const hypee_model* model;
};

// In a block of just the size asked for, dirty and at an odd address.
struct Stream {
  explicit Stream(const hypee_model* model, hypee_options options = {})
      : block(hypee_detector_size(model, &options) + 1, 0x55) {
    CHECK(hypee_detector_create(model, &options, &block[1], block.size() - 1, &detector, nullptr) ==
          HYPEE_OK);
  }
  operator hypee_detector*() const { return detector; }

  Events poll() const {
    Events events;
    for (hypee_event event; hypee_poll(detector, &event);) events.push_back(event);
    return events;
  }

  Events hear(const std::vector<int16_t>& samples, size_t chunk) const {
    for (size_t i = 0; i < samples.size(); i += chunk) {
      const size_t count = std::min(chunk, samples.size() - i);
      CHECK(hypee_push_int16(detector, &samples[i], count, nullptr) == HYPEE_OK);
    }
    CHECK(hypee_flush(detector) == HYPEE_OK);
    return poll();
  }

  std::vector<char> block;
  hypee_detector* detector;
};

inline bool are_same(const Events& a, const Events& b) {
  return std::equal(a.begin(), a.end(), b.begin(), b.end(), [](const auto& x, const auto& y) {
    return std::strcmp(x.label, y.label) == 0 && x.start == y.start && x.end == y.end &&
           x.exit == y.exit && x.has_ended == y.has_ended && std::fabs(x.score - y.score) < 1e-4;
  });
}

inline std::string labels_of(const Events& events) {
  std::string labels;
  for (const hypee_event& event : events)
    labels += (labels.empty() ? "" : " ") + std::string(event.label);
  return labels;
}
