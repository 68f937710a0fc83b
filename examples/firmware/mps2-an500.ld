/* QEMU's Cortex-M7 board, held to the sizes of a common microcontroller. */
MEMORY {
  FLASH (rx) : ORIGIN = 0x00000000, LENGTH = 1500000
  RAM (rw) : ORIGIN = 0x20000000, LENGTH = 512K
}

ENTRY(board_start)

SECTIONS {
  .text : { KEEP(*(.vectors)) *(.text*) *(.rodata*) } > FLASH
  .ARM.exidx : { *(.ARM.exidx*) } > FLASH
  /* The stack comes first, so that it overflows into a fault and not into the detector. */
  .stack (NOLOAD) : { . += 8K; stack_top = .; } > RAM
  .data : ALIGN(8) { data_start = .; *(.data*) data_end = .; } > RAM AT > FLASH
  data_in_flash = LOADADDR(.data);
  .bss (NOLOAD) : { bss_start = .; *(.bss*) *(COMMON) bss_end = .; } > RAM
}
