/* What the example needs of a board. Here, the host's files stand in for a microphone. */
#ifndef BOARD_H
#define BOARD_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* The file that QEMU's -append names. */
bool board_open_recording(void);
size_t board_read(void* to, size_t bytes);
void board_print(const char* text);
/* Since the last call, which must be under 600 million ago. It needs QEMU's -icount shift=0. */
uint32_t board_instructions(void);

#endif
