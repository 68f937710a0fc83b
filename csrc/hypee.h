/* hypee: an always-on sound-event detector. This header is the whole interface, and its manual.
 *
 *   load a model -> hypee_detector_size -> hypee_detector_create -> push and poll -> hypee_flush
 *
 * Memory.  A detector lives in one block that you provide. It takes no other memory, and needs no
 *   destruction: free or reuse the block when you are done. Only ONNX Runtime allocates as it runs,
 *   and a model with int8 layers does not use it.
 * Threads. A model never changes, and any number of threads and detectors may share one. A detector
 *   is for one thread at a time. The library starts no thread and has no global state of its own.
 * Errors.  No function throws or aborts. One that fails changes nothing, but for what its comment
 *   says, and leaves a line of text in its `error`, which may always be NULL. A NULL elsewhere is
 *   HYPEE_BAD_ARGUMENT, or gives 0, false or NULL from a function with no status.
 * Text is UTF-8 and ends with a 0. Times are seconds since the start of the stream.
 */
#ifndef HYPEE_H
#define HYPEE_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#if defined(_WIN32) && defined(HYPEE_BUILDING_SHARED)
#define HYPEE_API __declspec(dllexport)
#elif defined(HYPEE_BUILDING_SHARED)
#define HYPEE_API __attribute__((visibility("default")))
#else
#define HYPEE_API
#endif

#ifdef __cplusplus
extern "C" {
#endif

#define HYPEE_MOST_EXITS 8
#define HYPEE_MOST_CHANNELS 1024
#define HYPEE_MOST_BYTES ((size_t)1 << 30)   /* of a bundle, an image or a detector */
#define HYPEE_MOST_SAMPLES ((size_t)1 << 28) /* in one push */
#define HYPEE_MOST_CHOICES ((size_t)1 << 16) /* in each list of hypee_choices */

typedef enum hypee_status {
  HYPEE_OK = 0,
  HYPEE_BAD_ARGUMENT,
  HYPEE_BAD_MODEL,     /* unreadable, damaged, too new, or in need of ONNX Runtime */
  HYPEE_OUT_OF_MEMORY, /* the heap while loading, or a block that is too small */
  HYPEE_STAGE_FAILED,  /* ONNX Runtime failed; nothing is reported until hypee_reset */
  HYPEE_POLL_FIRST     /* see hypee_push_float */
} hypee_status;

typedef struct hypee_error {
  char message[256];
} hypee_error;

/* A few fixed words for any status. */
HYPEE_API const char* hypee_status_text(hypee_status status);

/* ---- Models ---------------------------------------------------------------------------------- */

typedef struct hypee_model hypee_model;

/* Load a .hypee bundle from a file, or from bytes, which are not needed afterwards. A bundle holds
 * arithmetic alone, and reaches no other file; but it may be as slow as it likes. `*model` is yours
 * until hypee_model_close, and NULL on failure. Sounds from hypee-enroll are heard if its --out
 * wrote the bundle. Firmware has none of these three.
 *
 * A bundle with ONNX graphs needs a library that was built with ONNX Runtime, whose official builds
 * send telemetry. So loading one first sets ORT_DISABLE_TELEMETRY=1 in the environment. Set it
 * yourself if other threads read the environment, or if you start ONNX Runtime earlier. With
 * glibc, it also hands the heap's free memory back to the system. */
HYPEE_API hypee_status hypee_model_open(const char* path, const hypee_model** model,
                                        hypee_error* error);
HYPEE_API hypee_status hypee_model_read(const void* bytes, size_t size, const hypee_model** model,
                                        hypee_error* error);
/* Once its detectors are no longer used. NULL, and a model from an image, are left alone. */
HYPEE_API void hypee_model_close(const hypee_model* model);

/* Use the array that `hypee-export --c` wrote, where it lies, as in flash. It must be aligned to 8
 * bytes, and outlive the model's use. An image is part of your program: it is checked for damage,
 * but is trusted like code, and may have to be exported again for another version of hypee. Load
 * what comes from elsewhere as a bundle. */
HYPEE_API hypee_status hypee_model_from_image(const void* image, size_t size,
                                              const hypee_model** model, hypee_error* error);

/* In Hz. Samples must have this rate: nothing here resamples. */
HYPEE_API uint32_t hypee_model_sample_rate(const hypee_model* model);
HYPEE_API size_t hypee_model_exit_count(const hypee_model* model);
/* Every name that an event can have: the labels, any enrolled sounds, the groups of the tree, and
 * last "unknown". A name lives as long as its model, and is NULL past the last. */
HYPEE_API size_t hypee_model_name_count(const hypee_model* model);
HYPEE_API const char* hypee_model_name(const hypee_model* model, size_t index);

/* ---- Detectors ------------------------------------------------------------------------------- */

typedef struct hypee_detector hypee_detector;

/* All zeros are the defaults, and so is a NULL in its place. */
typedef struct hypee_options {
  const char* trigger; /* "radius", "class-norm", "global-norm" or "entropy"; NULL: the model's */
  size_t exit;         /* from 1: this exit answers every hop, with no trigger or gate; 0: any */
  size_t batch;        /* hops of one push that run together, up to 256; 0 is 1. For files and ONNX
                          graphs, 4 is faster. Events do not depend on it. */
  bool no_gate;        /* compute even while the sound stays the same */
  bool starts;         /* also report each event as soon as it opens */
} hypee_options;

/* The bytes that a detector needs, or 0 if hypee_detector_create would refuse the options. */
HYPEE_API size_t hypee_detector_size(const hypee_model* model, const hypee_options* options);

/* Build a detector in `memory`, which needs no alignment or clearing, and must not move. The model
 * must outlive it. `*detector` is NULL on failure. */
HYPEE_API hypee_status hypee_detector_create(const hypee_model* model, const hypee_options* options,
                                             void* memory, size_t size, hypee_detector** detector,
                                             hypee_error* error);

typedef struct hypee_setting {
  const char* name;
  double value;
} hypee_setting;

/* What to listen for. Start from hypee_default_choices. Names are exactly the model's. */
typedef struct hypee_choices {
  const char* const* labels; /* report only these, a group under its own name; NULL: all labels */
  size_t label_count;
  const char* const* exclude; /* never these, nor what such a group holds */
  size_t exclude_count;
  /* A setting for a group that is not reported holds for its members that have none. One for the
   * name "" holds for all the rest; but no such threshold for "unknown" or a coarse answer. */
  const hypee_setting* thresholds; /* 0.01 to 1, whatever the sensitivity */
  size_t threshold_count;
  const hypee_setting* min_durations; /* in seconds: a shorter event is dropped */
  size_t min_duration_count;
  double sensitivity;  /* 0 to 1; higher finds more. The model's own thresholds are 0.5. */
  double max_duration; /* in seconds, from 1: a longer event is reported in pieces; 0: never */
  bool unknown;        /* report a clear sound that fits no label, as "unknown" */
  bool coarse;         /* when unsure of a label, report the smallest group that is sure */
} hypee_choices;

HYPEE_API hypee_choices hypee_default_choices(void);

/* Holds from the next hop on; an event that is open still ends. No pointer is kept. On success,
 * `error` is empty, or names a setting for something that is not reported. */
HYPEE_API hypee_status hypee_listen(hypee_detector* detector, const hypee_choices* choices,
                                    hypee_error* error);

/* Take `count` mono samples: floats from -1 to 1, of which NaN and infinity count as silence, or
 * 16-bit integers. Events do not depend on how a stream is cut into pushes. `samples` may be NULL
 * if `count` is 0.
 *
 * No event is ever dropped. Once 256 wait to be polled, a push stops and returns HYPEE_POLL_FIRST:
 * poll, then push the rest. `*taken`, which may be NULL, is how many samples it took. */
HYPEE_API hypee_status hypee_push_float(hypee_detector* detector, const float* samples,
                                        size_t count, size_t* taken);
HYPEE_API hypee_status hypee_push_int16(hypee_detector* detector, const int16_t* samples,
                                        size_t count, size_t* taken);

typedef struct hypee_event {
  double start, end; /* where the sound lies; of one that has just opened, as far as is known */
  const char* label; /* one of the model's names */
  float score;       /* how likely it is to be right, 0 to 1 */
  uint8_t exit;      /* the one that was surest of it, from 1 */
  bool has_ended;    /* false only with the option `starts` */
} hypee_event;

/* Take the oldest event that waits. False if none does. */
HYPEE_API bool hypee_poll(hypee_detector* detector, hypee_event* event);

/* End the stream, and queue its last events. The next push starts a new one, at time 0. */
HYPEE_API hypee_status hypee_flush(hypee_detector* detector);

/* Forget the stream, the events that wait and a failure. Choices and statistics stay. */
HYPEE_API hypee_status hypee_reset(hypee_detector* detector);

/* A detector's work since it was created. The arrays go by exit. */
typedef struct hypee_stats {
  double audio_seconds;
  double macs_saved; /* against always running to the last exit, 0 to 1 */
  uint64_t repeats;  /* of the answers, those that the gate repeated */
  uint64_t answers[HYPEE_MOST_EXITS];
  uint64_t stage_tiles[HYPEE_MOST_EXITS]; /* that each stage ran on */
} hypee_stats;

HYPEE_API hypee_status hypee_read_stats(const hypee_detector* detector, hypee_stats* stats);

/* ---- Several channels ------------------------------------------------------------------------ */

/* Makes mono as hypee-stream does: it follows the channel whose sound stands out the most from its
 * own noise. A mean would lose events. Its memory and threads are as a detector's. */
typedef struct hypee_downmix hypee_downmix;

/* The bytes that it needs, or 0 unless there are 1 to HYPEE_MOST_CHANNELS channels. */
HYPEE_API size_t hypee_downmix_size(size_t channels);

/* The rate is 1000 to 768000 Hz, so that mono is all that you need resample. For a new stream,
 * create it again. `*downmix` is NULL on failure. */
HYPEE_API hypee_status hypee_downmix_create(size_t channels, uint32_t sample_rate, void* memory,
                                            size_t size, hypee_downmix** downmix,
                                            hypee_error* error);

/* From `count` interleaved frames to `count` floats in `mono`, with no delay. The two must not
 * overlap, and may be NULL if `count` is 0. The result does not depend on how a stream is cut. */
HYPEE_API hypee_status hypee_downmix_float(hypee_downmix* downmix, const float* frames,
                                           size_t count, float* mono);
HYPEE_API hypee_status hypee_downmix_int16(hypee_downmix* downmix, const int16_t* frames,
                                           size_t count, float* mono);

#ifdef __cplusplus
}
#endif

#endif
