/* QEMU's mps2-an500: start-up, semihosting and the system timer. */
#include "board.h"

#include <string.h>

enum { OPEN = 0x01, WRITE = 0x05, READ = 0x06, COMMAND_LINE = 0x15, EXIT = 0x18 };
enum { READ_BINARY = 1, WRITE_TEXT = 4, FINISHED = 0x20026, FAILED = 0x20023 };
/* The timer runs at 25 MHz, and an instruction counts as a nanosecond. */
enum { INSTRUCTIONS_PER_TICK = 40, TICK_MASK = 0xFFFFFF };

#define COPROCESSOR_ACCESS (*(volatile uint32_t*)0xE000ED88)
#define TIMER ((volatile uint32_t*)0xE000E010) /* control, reload and current value */

extern char stack_top[], data_start[], data_end[], data_in_flash[], bss_start[], bss_end[];
int main(void);

static uintptr_t recording, console;

static uintptr_t ask_host(uintptr_t operation, const void* arguments) {
  register uintptr_t r0 __asm__("r0") = operation;
  register const void* r1 __asm__("r1") = arguments;
  __asm__ volatile("bkpt 0xAB" : "+r"(r0) : "r"(r1) : "memory");
  return r0;
}

static uintptr_t open_on_host(const char* name, uintptr_t mode) {
  return ask_host(OPEN, (uintptr_t[]){(uintptr_t)name, mode, strlen(name)});
}

bool board_open_recording(void) {
  char line[512] = "";
  if (ask_host(COMMAND_LINE, (uintptr_t[]){(uintptr_t)line, sizeof line}) != 0) return false;
  const char* gap = strchr(line, ' '); /* after the firmware's own name */
  return gap && (recording = open_on_host(gap + 1, READ_BINARY)) != UINTPTR_MAX;
}

size_t board_read(void* to, size_t bytes) {
  return bytes - ask_host(READ, (uintptr_t[]){recording, (uintptr_t)to, bytes});
}

void board_print(const char* text) {
  ask_host(WRITE, (uintptr_t[]){console, (uintptr_t)text, strlen(text)});
}

uint32_t board_instructions(void) {
  static uint32_t before;
  const uint32_t now = TIMER[2], ticks = (before - now) & TICK_MASK;
  before = now;
  return ticks * INSTRUCTIONS_PER_TICK;
}

static void fault(void) {
  board_print("fault\n");
  ask_host(EXIT, (void*)FAILED);
}

void board_start(void) {
  COPROCESSOR_ACCESS |= 0xF << 20; /* turns the floating-point unit on */
  __asm__ volatile("dsb\n isb" ::: "memory");
  memcpy(data_start, data_in_flash, (size_t)(data_end - data_start));
  memset(bss_start, 0, (size_t)(bss_end - bss_start));
  TIMER[1] = TICK_MASK;
  TIMER[0] = 5; /* on, from the processor's clock */
  console = open_on_host(":tt", WRITE_TEXT);
  ask_host(EXIT, (void*)(main() == 0 ? FINISHED : FAILED));
}

__attribute__((section(".vectors"), used)) static const struct {
  void* stack;
  void (*handlers[3])(void);
} vectors = {stack_top, {board_start, fault, fault}};
