"""RTSP cameras and web servers on loopback, with the faults of real ones."""

import io
import re
import socket
import socketserver
import ssl
import struct
import subprocess
import threading
import time
from collections.abc import Callable
from contextlib import contextmanager, suppress
from itertools import pairwise
from typing import NamedTuple

import av
import numpy as np
from helpers import RATE
from services import program

STEP = 640  # samples in a packet
TRACKS = {
    "picture": "m=video 0 RTP/AVP 96\r\na=rtpmap:96 H264/90000",
    "speaker": "m=audio 0 RTP/AVP 0\r\na=sendonly",
    "sound": f"m=audio 0 RTP/AVP 97\r\na=rtpmap:97 L16/{RATE}",
    "opus": "m=audio 0 RTP/AVP 98\r\na=rtpmap:98 opus/48000/2",
    "ts": "m=video 0 RTP/AVP 33",
}


def encoded(samples, container, codec="aac", **options):
    file = io.BytesIO()
    with av.open(file, "w", container, options) as output:
        stream = output.add_stream(codec, RATE, layout="mono")
        frame = av.AudioFrame.from_ndarray(samples.astype("float32")[None], "flt", "mono")
        frame.rate, frame.pts = RATE, 0
        output.mux(stream.encode(frame) + stream.encode(None))
    return file.getvalue()


def segments(samples, seconds):
    """Parts of one MPEG-TS stream, each of which can be decoded alone."""
    data = encoded(samples, "mpegts", max_delay="0", pat_period="0.01")
    tables = [at for at in range(0, len(data), 188) if data[at + 1 : at + 3] == b"\x40\0"]
    cuts = tables[:: round(len(tables) * seconds * RATE / len(samples))]
    return [data[start:end] for start, end in pairwise([*cuts, None])]


def playlist(numbers, seconds, *, has_ended=False):
    lines = [f"#EXTM3U\n#EXT-X-TARGETDURATION:{seconds}\n#EXT-X-MEDIA-SEQUENCE:{numbers[0]}"]
    lines += [f"#EXTINF:{seconds},\n{number}.ts" for number in numbers]
    return download("\n".join([*lines, "#EXT-X-ENDLIST" * has_ended, ""]).encode())


def split(data, size):
    return [data[start : start + size] for start in range(0, len(data), size)]


def linear_packets(samples):
    return split((np.clip(samples, -1, 1) * 32767).astype(">i2").tobytes(), 2 * STEP)


class Camera(NamedTuple):
    """It sends its last track, and nothing once its packets are used up."""

    packets: list  # None for one that is lost
    tracks: tuple = ("picture", "sound")
    needs_all: bool = False  # whether it only sends if every track is set up
    has_tcp: bool = True
    stamp: Callable = lambda number: number * STEP
    due: Callable = lambda number: number * STEP / RATE


class _Rtsp(socketserver.StreamRequestHandler):
    def handle(self):
        self.ways = {}
        with suppress(OSError, ValueError):
            while lead := self.rfile.read(1):
                if lead == b"$":
                    self.rfile.read(int.from_bytes(self.rfile.read(3)[1:]))
                else:
                    lines = iter(lambda: self.rfile.readline().decode().strip(), "")
                    verb, url, _ = (lead.decode() + next(lines, "")).split()
                    self.answer(verb, url, dict(line.split(": ", 1) for line in lines))

    def answer(self, verb, url, asked):
        name, body, reply = url.split("/")[3], "", {"CSeq": asked["CSeq"], "Session": 1}
        camera = self.server.content[name]
        if verb == "DESCRIBE":
            body = "v=0\r\ns=mock\r\n"
            body += "".join(f"{TRACKS[track]}\r\na=control:{track}\r\n" for track in camera.tracks)
            reply |= {"Content-Base": f"{url}/", "Content-Length": len(body)}
        elif verb == "SETUP":
            track, way = url.rsplit("/", 1)[1], asked["Transport"]
            self.server.requests.append((name, track))
            reply["Transport"] = way if camera.has_tcp or "UDP" in way else "RTP/AVP;unicast"
            self.ways[track] = re.search(r"(interleaved|client_port)=(\d+)", way).groups()
        head = "".join(f"{key}: {value}\r\n" for key, value in reply.items())
        self.wfile.write(f"RTSP/1.0 200 OK\r\n{head}\r\n{body}".encode())
        needed = camera.tracks if camera.needs_all else camera.tracks[-1:]
        if verb == "PLAY" and self.ways.keys() >= set(needed):
            threading.Thread(target=self.play, args=[camera], daemon=True).start()

    def play(self, camera):
        began, (way, place) = time.monotonic(), self.ways[camera.tracks[-1]]
        kind = int(TRACKS[camera.tracks[-1]].split()[3])
        with suppress(OSError, ValueError), socket.socket(type=socket.SOCK_DGRAM) as udp:
            for number, payload in enumerate(camera.packets):
                time.sleep(max(0, began + camera.due(number) - time.monotonic()))
                if payload is None:
                    continue
                packet = (
                    struct.pack(">BBHII", 0x80, kind, number, camera.stamp(number), 1) + payload
                )
                if way == "interleaved":
                    self.wfile.write(struct.pack(">cBH", b"$", int(place), len(packet)) + packet)
                else:
                    udp.sendto(packet, ("127.0.0.1", int(place)))


class _Web(socketserver.StreamRequestHandler):
    def handle(self):
        with suppress(OSError, IndexError):
            request = "\n".join(iter(lambda: self.rfile.readline().decode().strip(), ""))
            name = request.split()[1][1:]
            self.server.requests.append(name)
            self.wfile.write(self.server.content(name, self.server.requests.count(name), request))


def download(data, sent=None):
    return b"HTTP/1.0 200 OK\r\nContent-Length: %d\r\n\r\n" % len(data) + data[:sent]


@contextmanager
def _serving(handler, content, certificate):
    with socketserver.ThreadingTCPServer(("127.0.0.1", 0), handler) as server:
        server.content, server.requests, server.daemon_threads = content, [], True
        if certificate:
            tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
            tls.load_cert_chain(certificate, certificate.with_suffix(".key"))
            server.socket = tls.wrap_socket(server.socket, True, do_handshake_on_connect=False)
        threading.Thread(target=server.serve_forever, args=(0.02,), daemon=True).start()
        try:
            yield f"127.0.0.1:{server.server_address[1]}", server.requests
        finally:
            server.shutdown()


def rtsp_cameras(cameras, certificate=None):
    """By their paths. Gives the address, and each (path, track) that was set up."""
    return _serving(_Rtsp, cameras, certificate)


def web_server(respond, certificate=None):
    """`respond(path, count, request)` gives the answer, where `count` is 1 for a path's first."""
    return _serving(_Web, respond, certificate)


def make_certificate(path, subject, *options, signer=None):
    """As mosquitto's manual does it. The key lies beside it."""

    def openssl(*arguments):
        subprocess.run([program("openssl"), *map(str, arguments)], check=True, capture_output=True)

    key = (
        "-newkey",
        "ec",
        "-pkeyopt",
        "ec_paramgen_curve:P-256",
        "-keyout",
        path.with_suffix(".key"),
    )
    kind = "-new" if signer else "-x509"
    openssl("req", kind, *key, "-nodes", "-subj", subject, *options, "-out", path)
    if signer:
        authority = "-CA", signer, "-CAkey", signer.with_suffix(".key"), "-CAcreateserial"
        openssl("x509", "-req", "-in", path, *authority, "-out", path)
    return path
