"""Cameras and other streams on the network, through FFmpeg."""

import errno
import os
import ssl
import time
from pathlib import Path

import av
import av.container

from hypee.errors import HypeeError
from hypee.sources.decoding import Decoder
from hypee.sources.pieces import (
    PIECE_SECONDS,
    STALL_SECONDS,
    InterruptionError,
    Pieces,
    RefusalError,
)
from hypee.sources.selection import EVERYTHING, Selection

NETWORK_PROTOCOLS = "rtsp,rtsps,rtp,udp,tcp,tls,http,https,crypto"
SHORTEST_WAIT_SECONDS = 0.005


def _connect(url: str, ca_file: Path | None) -> av.container.InputContainer:
    os.environ["no_proxy"] = "*"  # FFmpeg would otherwise go through a host that nobody named here
    trusted = ca_file or ssl.get_default_verify_paths().cafile
    options = {
        "protocol_whitelist": NETWORK_PROTOCOLS,
        "rtsp_flags": "prefer_tcp",
        "allowed_media_types": "audio",  # the camera then sends no picture
        "tls_verify": "1",
        # Audio is held back while FFmpeg studies the stream.
        "analyzeduration": "200000",
        "max_probe_packets": "1",
    } | ({"ca_file": str(trusted)} if trusted else {})
    timeouts = 2 * STALL_SECONDS, STALL_SECONDS
    return av.open(url, "r", options=options, timeout=timeouts)


def stream_pieces(url: str, ca_file: Path | None, selection: Selection = EVERYTHING) -> Pieces:
    """They end only if the URL is a file of known size, and it was read through."""
    decoder, furthest, had_to_wait = None, 0, False
    try:
        with _connect(url, ca_file) as container:
            decoder = Decoder(container, selection, PIECE_SECONDS)
            wanted, heard_at = decoder.stream.index, time.monotonic()
            for packet in container.demux():
                furthest = max(furthest, (packet.pos or 0) + packet.size)
                # Some formats take a time-out for the end, and a picture can go on without sound.
                if time.monotonic() - heard_at >= STALL_SECONDS:
                    raise TimeoutError
                if packet.stream_index == wanted:
                    had_to_wait |= time.monotonic() - heard_at > SHORTEST_WAIT_SECONDS
                    for piece in decoder.decode(packet):
                        yield piece
                        if had_to_wait:  # let the next packets gather, and wake once for all
                            time.sleep(0.8 * PIECE_SECONDS)
                        had_to_wait = False
                    heard_at = time.monotonic()
            if container.size and container.size > 0 and not decoder.decoded_seconds:
                raise RefusalError("it is a file whose audio cannot be streamed")
            if 0 < (container.size or 0) < 2 * furthest:
                yield from decoder.rest()
                return
        cause = "the connection was closed"
    # FFmpeg's own messages quote the URL, password and all.
    except (av.ExitError, TimeoutError):
        cause = f"no audio for {STALL_SECONDS:g} s"
    except (av.HTTPUnauthorizedError, av.HTTPForbiddenError):
        raise RefusalError("the user name or password is refused") from None
    except av.FFmpegError as error:
        is_closed = isinstance(error, EOFError) or error.errno == errno.EIO
        cause = "the connection was closed" if is_closed else error.strerror or "it failed"
        if is_closed and not furthest and url.startswith(("rtsps", "https")):
            cause += ", or its certificate is not trusted (see --ca-file)"
    except HypeeError as error:
        cause = str(error)
    if decoder:
        yield from decoder.rest()
    raise InterruptionError(cause)
