"""Opening a URL through FFmpeg, and saying why that failed."""

import errno
import os
import ssl
import time
from collections.abc import Callable
from contextlib import AbstractContextManager, suppress
from pathlib import Path
from urllib.parse import SplitResult

import av
from av.container import InputContainer

from hypee.sources.pieces import STALL_SECONDS, InterruptionError, RefusalError, no_audio_for
from hypee.tls import pinned_name, trust_in

NETWORK_PROTOCOLS = "rtsp,rtsps,rtp,udp,tcp,tls,http,https,crypto"
TLS_PORTS = {"rtsps": 322, "https": 443}
OPENING_SECONDS = 2 * STALL_SECONDS
CLOSED, UNDECODABLE = "the connection was closed", "what it sends cannot be decoded"


class UnsuitedError(InterruptionError):
    """The server should be asked in another way."""


class DeadEndError(InterruptionError):
    """It would be of no use to ask the server in another way."""


class SilenceError(DeadEndError):
    """The time to open it ran out."""


class Server:
    def __init__(self, url: SplitResult, ca_file: Path | None) -> None:
        os.environ["no_proxy"] = "*"  # FFmpeg would go through a host that nobody named here
        self.url, self.ca_file = url, ca_file
        self._pinned_name: str | None = None
        if ca_file:
            trust_in(ca_file)  # a bad one is refused at once

    def open(
        self,
        options: dict[str, str],
        timeouts: tuple[float, float] = (OPENING_SECONDS, STALL_SECONDS),
        url: str | None = None,
        kind: str | None = None,
        fetch: Callable[[str, int, dict[str, str]], object] | None = None,
    ) -> InputContainer:
        """The timeouts are for opening it, and for a packet. `fetch` opens a playlist's parts."""
        trusted = self.ca_file or ssl.get_default_verify_paths().cafile
        usual = {
            "protocol_whitelist": NETWORK_PROTOCOLS,
            "tls_verify": "1",
            "ca_file": str(trusted or ""),
            "verifyhost": self._pinned_name,
            "http_persistent": "0",  # with it, FFmpeg aborts if a playlist's last segments fail
            # Audio is held back while FFmpeg studies the stream.
            "analyzeduration": "200000",
            "max_probe_packets": "1",
        }
        given, began = {key: value for key, value in usual.items() if value}, time.monotonic()
        try:
            address = url or self.url.geturl()
            return av.open(address, "r", kind, given | options, timeout=timeouts, io_open=fetch)
        except av.FFmpegError as error:
            if time.monotonic() - began >= timeouts[0]:
                raise SilenceError(no_audio_for(timeouts[0])) from None
            if error.errno == errno.EIO and self._learns_pinned_name():
                return self.open(options, timeouts, url, kind, fetch)
            raise

    def _learns_pinned_name(self) -> bool:
        """FFmpeg does not say whether, or why, it refused a certificate."""
        before = self._pinned_name
        if port := TLS_PORTS.get(self.url.scheme):
            with suppress(OSError):
                try:
                    address = self.url.hostname or "", self.url.port or port
                    self._pinned_name = pinned_name(address, self.ca_file)
                except ssl.SSLCertVerificationError as error:
                    reason = error.verify_message.rstrip(".")
                    raise DeadEndError(
                        f"its certificate is not trusted (see --ca-file): {reason}"
                    ) from None
        return self._pinned_name != before


# One way of asking a server for its stream.
Way = Callable[[Server], AbstractContextManager[InputContainer] | InputContainer]


def explained(error: av.FFmpegError) -> InterruptionError:
    """FFmpeg's own messages quote the URL, password and all."""
    if isinstance(error, av.HTTPUnauthorizedError | av.HTTPForbiddenError):
        return RefusalError("the user name or password is refused")
    if isinstance(error, av.ExitError | TimeoutError):
        return InterruptionError(no_audio_for())
    if isinstance(error, av.InvalidDataError):
        return UnsuitedError(UNDECODABLE)
    if isinstance(error, EOFError | ConnectionResetError) or error.errno == errno.EIO:
        return InterruptionError(CLOSED)
    is_absent = isinstance(error, av.HTTPNotFoundError | OSError)
    return (DeadEndError if is_absent else InterruptionError)(error.strerror or "it failed")
