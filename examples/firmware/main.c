/* hypee with no operating system and no heap: the model in flash, the detector in one block. */
#include <hypee.h>

#include "board.h"
#include "hypee_model_image.h"
#include "wav.h"

enum { CHUNK = 320 }; /* 20 ms at 16 kHz */

static unsigned char memory[HYPEE_MODEL_DETECTOR_SIZE];

static bool read_all(void* to, size_t bytes) { return board_read(to, bytes) == bytes; }

/* printf would bring in an allocator. */
static void print_number(double value, int decimals, const char* after) {
  char text[32], *next = text + sizeof text - 1;
  for (int i = 0; i < decimals; ++i) value *= 10;
  *next = 0;
  for (uint64_t rest = (uint64_t)(value + 0.5); rest > 0 || decimals >= 0; rest /= 10) {
    *--next = (char)('0' + rest % 10);
    if (--decimals == 0) *--next = '.';
  }
  board_print(next);
  board_print(after);
}

static void print_events(hypee_detector* detector) {
  for (hypee_event event; hypee_poll(detector, &event); board_print("\n")) {
    print_number(event.start, 3, "\t");
    print_number(event.end, 3, "\t");
    print_number(event.score, 4, "\t");
    print_number(event.exit, 0, "\t");
    board_print(event.label);
  }
}

static int fail(const char* trouble) {
  board_print(trouble);
  board_print("\n");
  return 1;
}

int main(void) {
  hypee_error error;
  const hypee_model* model;
  hypee_detector* detector;
  if (hypee_model_from_image(hypee_model_image, HYPEE_MODEL_IMAGE_SIZE, &model, &error) ||
      hypee_detector_create(model, NULL, memory, sizeof memory, &detector, &error)) {
    return fail(error.message);
  }
  int16_t samples[CHUNK];
  if (!board_open_recording()) return fail("name a recording that exists, with -append");
  const bool is_wav = read_all(samples, 4) && memcmp(samples, "RIFF", 4) == 0;
  uint32_t left = is_wav ? skip_wav_header(read_all, hypee_model_sample_rate(model)) : 0;
  if (left == 0) return fail("the recording must be a WAV: mono, 16-bit, and at the model's rate");

  uint64_t instructions = 0;
  for (size_t bytes = 1; bytes > 0; left -= bytes) {
    bytes = board_read(samples, left < sizeof samples ? left : sizeof samples);
    board_instructions();
    const hypee_status status =
        bytes ? hypee_push_int16(detector, samples, bytes / 2, NULL) : hypee_flush(detector);
    instructions += board_instructions();
    if (status != HYPEE_OK) return fail(hypee_status_text(status));
    print_events(detector);
  }
  hypee_stats stats;
  hypee_read_stats(detector, &stats);
  if (stats.audio_seconds == 0) return fail("the recording holds no audio");
  print_number((double)instructions / stats.audio_seconds, 0,
               " instructions per second of audio\n");
  return 0;
}
