/* Prints the events in mono 16-bit samples on stdin, raw or as WAV, at the model's rate:
 *
 *   arecord -q -f S16_LE -r 16000 | hypee-example wearable.hypee [LABEL...]
 */
#include <hypee.h>
#include <stdio.h>
#include <stdlib.h>

#include "wav.h"

#ifdef _WIN32
#include <fcntl.h>
#include <io.h>
#else
#include <unistd.h>
#endif
#ifdef __GLIBC__
#include <malloc.h>
#endif

enum { BATCH = 4, MOST_SAMPLES = 30720 }; /* four hops of the bundled models */

/* Whatever has arrived: little from a microphone, and a whole batch from a file. */
static size_t read_some(void* to, size_t bytes) {
  const long got = (long)read(0, to, (unsigned)bytes);
  return got > 0 ? (size_t)got : 0;
}

static bool read_all(void* to, size_t bytes) {
  size_t done = 0;
  for (size_t got = 1; got > 0 && done < bytes; done += got)
    got = read_some((char*)to + done, bytes - done);
  return done == bytes;
}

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

  const hypee_options options = {.batch = BATCH};
  const size_t size = hypee_detector_size(model, &options);
  void* memory = malloc(size);
  hypee_detector* detector;
  check(hypee_detector_create(model, &options, memory, size, &detector, &error) == HYPEE_OK,
        error.message);
  hypee_choices choices = hypee_default_choices();
  choices.labels = argc > 2 ? (const char* const*)argv + 2 : NULL;
  choices.label_count = (size_t)argc - 2;
  check(hypee_listen(detector, &choices, &error) == HYPEE_OK, error.message);

  static int16_t samples[MOST_SAMPLES];
  size_t bytes = read_all(samples, 4) ? 4 : 0;
  uint64_t left = UINT64_MAX;
  if (bytes > 0 && memcmp(samples, "RIFF", 4) == 0) {
    const uint32_t stated = skip_wav_header(read_all, hypee_model_sample_rate(model));
    check(stated > 0, "a WAV must be mono, 16-bit, and at the model's rate");
    left = stated == UINT32_MAX ? left : stated;
    bytes = 0;
  }
  do {
    print_events(detector, hypee_push_int16(detector, samples, bytes / 2, NULL));
    bytes = read_some(samples, left < sizeof samples ? (size_t)left : sizeof samples);
    if (bytes % 2 && bytes < left) bytes += read_some((char*)samples + bytes, 1);
    left -= bytes;
  } while (bytes > 0);
  print_events(detector, hypee_flush(detector));

  free(memory);
  hypee_model_close(model);
  return 0;
}
