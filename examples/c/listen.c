/* Prints the events in mono 16-bit samples on stdin, raw or as WAV, at the model's rate:
 *
 *   arecord -q -f S16_LE -r 16000 | hypee-example wearable.hypee [LABEL...]
 */
#include <hypee.h>
#include <stdio.h>
#include <stdlib.h>

#include "wav.h"

#ifdef __GLIBC__
#include <malloc.h>
#elif defined(_WIN32)
#include <fcntl.h>
#include <io.h>
#endif

enum { CHUNK = 320 }; /* 20 ms at 16 kHz */

static bool read_stdin(void* to, size_t bytes) { return fread(to, bytes, 1, stdin) == 1; }

static void check(bool is_well, const char* trouble) {
  if (is_well) return;
  fprintf(stderr, "hypee-example: %s\n", trouble);
  exit(1);
}

static void print_events(hypee_detector* detector, hypee_status status) {
  check(status == HYPEE_OK, hypee_status_text(status));
  for (hypee_event event; hypee_poll(detector, &event); fflush(stdout)) {
    printf("%.3f\t%.3f\t%.4f\t%d\t%s\n", event.start, event.end, event.score, event.exit,
           event.label);
  }
}

int main(int argc, char** argv) {
  check(argc > 1, "usage: hypee-example MODEL [LABEL...] < SAMPLES");
#ifdef __GLIBC__
  mallopt(M_MMAP_THRESHOLD, 128 << 10); /* or ONNX Runtime's loader leaves 3 MiB of holes */
#elif defined(_WIN32)
  _setmode(_fileno(stdin), _O_BINARY);
#endif
  hypee_error error;
  const hypee_model* model;
  check(hypee_model_open(argv[1], &model, &error) == HYPEE_OK, error.message);

  const size_t size = hypee_detector_size(model, NULL);
  void* memory = malloc(size);
  hypee_detector* detector;
  check(hypee_detector_create(model, NULL, memory, size, &detector, &error) == HYPEE_OK,
        error.message);
  hypee_choices choices = hypee_default_choices();
  choices.labels = argc > 2 ? (const char* const*)argv + 2 : NULL;
  choices.label_count = (size_t)argc - 2;
  check(hypee_listen(detector, &choices, &error) == HYPEE_OK, error.message);

  int16_t samples[CHUNK];
  size_t count = fread(samples, sizeof *samples, 2, stdin);
  uint64_t left = UINT64_MAX;
  if (count == 2 && memcmp(samples, "RIFF", 4) == 0) {
    const uint32_t bytes = skip_wav_header(read_stdin, hypee_model_sample_rate(model));
    check(bytes > 0, "a WAV must be mono, 16-bit, and at the model's rate");
    left = bytes == UINT32_MAX ? left : bytes / sizeof *samples;
    count = 0;
  }
  do {
    print_events(detector, hypee_push_int16(detector, samples, count, NULL));
    count = fread(samples, sizeof *samples, left < CHUNK ? (size_t)left : CHUNK, stdin);
    left -= count;
  } while (count > 0);
  print_events(detector, hypee_flush(detector));

  free(memory);
  hypee_model_close(model);
  return 0;
}
