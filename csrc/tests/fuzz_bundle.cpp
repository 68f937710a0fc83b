// Any bytes as a bundle. One that is accepted must then run.
#include "crc32.h"
#include "support.h"

namespace {

// Otherwise the checksum would turn every mutation away at the door.
void reseal(std::string& bytes) {
  const std::string key = R"("checksum":")";
  const size_t found = bytes.find(key), digits = found + key.size();
  if (found == std::string::npos || digits + 8 > bytes.size()) return;
  bytes.replace(digits, 8, "00000000");
  char text[9];
  std::snprintf(text, sizeof text, "%08x", hypee::crc32(bytes));
  bytes.replace(digits, 8, text);
}

}  // namespace

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  std::string bytes(data, data + size);
  reseal(bytes);
  const hypee_model* model;
  hypee_error error;
  if (hypee_model_read(bytes.data(), bytes.size(), &model, &error) != HYPEE_OK) return 0;
  if (const size_t needed = hypee_detector_size(model, nullptr); needed > 0 && needed < 1 << 22) {
    const Stream stream(model);
    hypee_choices choices = hypee_default_choices();
    choices.coarse = choices.unknown = true;
    hypee_listen(stream, &choices, &error);
    std::vector<int16_t> noise(600);
    for (size_t i = 0; i < noise.size(); ++i) noise[i] = static_cast<int16_t>(i * i * 7919);
    hypee_push_int16(stream, noise.data(), noise.size(), nullptr);
    hypee_flush(stream);
    for (const hypee_event& event : stream.poll()) CHECK(event.start <= event.end && event.label);
  }
  hypee_model_close(model);
  return 0;
}
