"""Audio files, read block by block."""

import os
from collections.abc import Iterator
from contextlib import ExitStack, closing
from pathlib import Path
from typing import TYPE_CHECKING, Self

import numpy as np
import soundfile

from hypee import _core
from hypee.arrays import Floats
from hypee.errors import HypeeError, blaming
from hypee.extras import needing
from hypee.samples import BLOCK_SAMPLES, Converter, check_rate
from hypee.sources.pcm import BY_SUBTYPE, PcmDecoder, PcmFormat, is_chunk

if TYPE_CHECKING:
    from hypee.sources.media import MediaFile

# libsndfile's answer when its MP3 decoder finds nothing. Its text claims that the file is missing.
NOT_MP3_AFTER_ALL = 7
UNRECOGNISED = 1
SHORTEST_REST, LARGEST_HARMLESS_REST = 256, 1 << 15  # bytes after the audio
WAV_KINDS = ("WAV", "WAVEX", "RF64")


class _ForwardOnly(soundfile.SoundFile):  # type: ignore[misc]
    """soundfile otherwise seeks after every read, which garbles MP3 and fails on streamed FLAC."""

    def seekable(self) -> bool:
        return False


class AudioFile:
    """What soundfile or FFmpeg reads. Anything else raises a HypeeError that names the file."""

    def __init__(self, path: str | os.PathLike[str]) -> None:
        self.name, self._path = os.fspath(path), Path(path)
        with blaming(self.name, ValueError), ExitStack() as stack:
            self._open_files = stack
            # Opening it here gives the system's reason for a failure, which libsndfile hides.
            self._file = self._open_files.enter_context(self._path.open("rb", buffering=0))
            if self._path.is_file() and self._path.stat().st_size == 0:
                raise ValueError("the file is empty")
            try:
                self._open()
                check_rate(self.sample_rate)
            except HypeeError as error:
                raise ValueError(error) from None
            self._open_files = stack.pop_all()

    def _open(self) -> None:
        try:
            sound = self._open_files.enter_context(_ForwardOnly(os.dup(self._file.fileno())))
        except soundfile.LibsndfileError as error:
            if error.code != UNRECOGNISED or not self._file.seekable():
                is_mp3 = error.code == NOT_MP3_AFTER_ALL
                cause = "not audio, or cut off" if is_mp3 else error.error_string.rstrip(".")
                raise ValueError(f"cannot be read as audio: {cause}") from error
            media = self._open_media("cannot be read as audio: if it is M4A or video, that")
            self.sample_rate, self.seconds, self._blocks = (
                media.sample_rate,
                media.seconds,
                media.blocks(),
            )
        else:
            # By the header, which a streamed file leaves at its largest.
            self.sample_rate, self.seconds = sound.samplerate, sound.frames / sound.samplerate
            self._blocks = self._sound_blocks(sound)

    def _open_media(self, user: str) -> "MediaFile":
        with needing("media", user):
            from hypee.sources.media import MediaFile
        self._file.seek(0)
        return self._open_files.enter_context(closing(MediaFile(self._file)))

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._open_files.close()

    def blocks(self) -> Iterator[Floats]:
        """The samples, mixed to mono."""
        frames = 0
        try:
            for block in self._blocks:
                frames += len(block)
                yield block
        except HypeeError as error:
            raise HypeeError(f"{self.name}: {error}") from None
        except (soundfile.LibsndfileError, ValueError, OSError) as error:
            seconds, cause = frames / self.sample_rate, getattr(error, "error_string", str(error))
            raise HypeeError(
                f"{self.name}: damaged after {seconds:.1f} s: {cause.rstrip('.')}"
            ) from error
        if frames == 0:
            raise HypeeError(f"{self.name}: it holds no audio")

    def _sound_blocks(self, sound: soundfile.SoundFile) -> Iterator[Floats]:
        # libsndfile converts in small pieces, each with a system call of its own.
        dtype = "int16" if sound.subtype == "PCM_16" else "float32"
        size, frames, downmix = BLOCK_SAMPLES // sound.channels, 0, _core.Downmix()
        while len(block := sound.read(min(size, sound.frames - frames), dtype, always_2d=True)):
            frames += len(block)
            yield downmix.mix(block)
        if self._file.seekable():
            yield from self._beyond_the_header(sound, frames)

    def _beyond_the_header(self, sound: soundfile.SoundFile, frames: int) -> Iterator[Floats]:
        """libsndfile stops without a word at the length that a writer died before correcting."""
        read = self._file.tell()
        rest = os.fstat(self._file.fileno()).st_size - read
        if rest < SHORTEST_REST or is_chunk(self._file.read(9)):
            return
        self._file.seek(read)
        if sound.format in WAV_KINDS and sound.subtype in BY_SUBTYPE and sound.endian != "BIG":
            form = PcmFormat(sound.samplerate, sound.channels, BY_SUBTYPE[sound.subtype])
            yield from PcmDecoder(form).blocks(self._file.read)
        elif rest > max(LARGEST_HARMLESS_REST, read // 10):
            stop = f"its header ends it after {frames / self.sample_rate:.1f} s"
            for block in self._open_media(f"{stop}, and reading on").blocks():
                yield block[max(frames, 0) :]
                frames -= len(block)
            if frames >= 0:
                raise HypeeError(f"{stop}, but the file goes on; convert it, with sox for example")


def read_blocks(path: str | os.PathLike[str], rate: int) -> Iterator[Floats]:
    """A file as mono blocks at the given rate."""
    with AudioFile(path) as audio:
        converter = Converter(audio.sample_rate, rate)
        for block in audio.blocks():
            yield from converter.convert(block)
    yield converter.finish()


def read_mono(path: str | os.PathLike[str], rate: int) -> Floats:
    return np.concatenate(list(read_blocks(path, rate)))
