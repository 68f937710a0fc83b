/* Steps over a WAV header, for examples that otherwise take raw samples. */
#ifndef WAV_H
#define WAV_H

#include <stdbool.h>
#include <stdint.h>
#include <string.h>

/* Call it after the four bytes "RIFF". `read` says whether it got all that was asked for. The
 * result is the bytes of audio that follow, or 0 unless they are mono 16-bit samples at that rate.
 */
static uint32_t skip_wav_header(bool (*read)(void* to, size_t bytes), uint32_t rate) {
  uint32_t chunk[2], format[4] = {0}; /* a name and a size; and the start of the "fmt " chunk */
  if (!read(chunk, sizeof chunk)) return 0;
  while (read(chunk, sizeof chunk) && memcmp(chunk, "data", 4) != 0) {
    uint32_t left = chunk[1] + chunk[1] % 2;
    if (memcmp(chunk, "fmt ", 4) == 0 && left >= sizeof format && read(format, sizeof format)) {
      left -= (uint32_t)sizeof format;
    }
    while (left > 0 && read(chunk, 2)) left -= 2;
  }
  const bool is_mono_16 = format[0] >> 16 == 1 && format[3] >> 16 == 16;
  if (memcmp(chunk, "data", 4) != 0 || !is_mono_16 || format[1] != rate) return 0;
  return chunk[1] == 0 || chunk[1] >= INT32_MAX / 2 ? UINT32_MAX : chunk[1]; /* as from a pipe */
}

#endif
