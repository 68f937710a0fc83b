import re

import pytest
from native import MODELS, assert_as_hypee_stream, events_in, example_events, run

EMULATORS = {
    "aarch64": ("qemu-aarch64", "-L", "/usr/aarch64-linux-gnu"),
    "armv7": ("qemu-arm", "-L", "/usr/arm-linux-gnueabihf"),
}
BOARD = "qemu-system-arm", "-M", "mps2-an500", "-nographic", "-semihosting", "-icount", "shift=0"


@pytest.mark.parametrize("preset", EMULATORS)
def test_linux_on_arm(build, recordings, preset):
    assert ": neon" in run("ctest", "--test-dir", build(preset), "--verbose")
    example = build(preset) / "examples/c/hypee-example"
    events = example_events(
        recordings["mic"], *EMULATORS[preset], example, MODELS / "wearable.hypee"
    )
    assert_as_hypee_stream(events, recordings["mic"], "wearable")


def test_the_firmware_hears_what_hypee_stream_does(build, recordings):
    firmware = build("firmware") / "firmware.elf"
    *lines, cost = run(
        *BOARD, "-kernel", firmware, "-append", recordings["mic"], input=""
    ).splitlines()
    assert_as_hypee_stream(events_in(lines), recordings["mic"], "wearable")
    assert 1e6 < int(cost.split()[0]) < 100e6


def test_the_firmware_fits_and_has_no_allocator(build):
    firmware = build("firmware") / "firmware.elf"
    code, data, zeroed = map(int, run("arm-none-eabi-size", firmware).splitlines()[1].split()[:3])
    assert code + data <= 1_500_000
    assert data + zeroed <= 512 * 1024
    symbols = run("arm-none-eabi-nm", "--demangle", firmware)
    assert "hypee_push_int16" in symbols
    assert not re.findall(r"alloc|sbrk|\b_?free|operator new|__cxa_|_Unwind", symbols)
