"""Opening a URL through FFmpeg, and saying why that failed."""

import errno
import os
import socket
import ssl
import time
from collections.abc import Callable
from contextlib import AbstractContextManager
from pathlib import Path
from urllib.parse import SplitResult, urlsplit

import av
from av.container import InputContainer

from hypee.sources.pieces import STALL_SECONDS, InterruptionError, RefusalError, no_audio_for
from hypee.sources.relay import Relay
from hypee.tls import trust_in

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
        self._trust = trust_in(ca_file) if ca_file else None  # the system's is slow to load
        self._relay: Relay | None = None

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
            "http_persistent": "0",  # with it, FFmpeg aborts if a playlist's last segments fail
            # Audio is held back while FFmpeg studies the stream.
            "analyzeduration": "200000",
            "max_probe_packets": "1",
        } | ({"ca_file": str(trusted)} if trusted else {})
        address, began = url or self.url.geturl(), time.monotonic()
        if self._relay and not fetch and (relayed := self._relayed(address, self._relay)):
            address, usual["headers"] = relayed, f"Host: {_place(self.url)}\r\n"
        try:
            return av.open(address, "r", kind, usual | options, timeout=timeouts, io_open=fetch)
        except av.FFmpegError as error:
            if time.monotonic() - began >= timeouts[0]:
                raise SilenceError(no_audio_for(timeouts[0])) from None
            if self._relay and self._relay.failure:
                raise _dead_end(self._relay.failure) from None
            if error.errno == errno.EIO and not self._relay and self._is_pinned():
                self._relay = Relay(self._connect)
                return self.open(options, timeouts, url, kind, fetch)
            raise

    def _relayed(self, url: str, relay: Relay) -> str | None:
        parts = urlsplit(url)
        if not parts.scheme.endswith(self.url.scheme) or _place(parts) != _place(self.url):
            return None
        netloc = parts.netloc.removesuffix(_place(parts)) + relay.address
        return parts._replace(scheme=parts.scheme.removesuffix("s"), netloc=netloc).geturl()

    def _connect(self) -> ssl.SSLSocket:
        self._trust, host = self._trust or trust_in(None), self.url.hostname or ""
        address = host, self.url.port or TLS_PORTS[self.url.scheme]
        plain = socket.create_connection(address, STALL_SECONDS)
        return self._trust.wrap_socket(plain, server_hostname=host)

    def _is_pinned(self) -> bool:
        """FFmpeg does not say whether, or why, it refused a certificate."""
        if self.url.scheme not in TLS_PORTS:
            return False
        try:
            with self._connect() as server:
                return server.context is not self._trust
        except OSError as error:
            raise _dead_end(error) from None


def _place(url: SplitResult) -> str:
    return url.netloc.rpartition("@")[2]


def _dead_end(error: OSError) -> DeadEndError:
    if isinstance(error, ssl.SSLCertVerificationError):
        reason = error.verify_message.rstrip(".")
        return DeadEndError(f"its certificate is not trusted (see --ca-file): {reason}")
    if isinstance(error, ssl.SSLError):
        return DeadEndError(f"TLS fails: {error.reason}")
    return DeadEndError(error.strerror or str(error))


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
