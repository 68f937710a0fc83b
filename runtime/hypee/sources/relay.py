"""TLS for FFmpeg, which cannot pin a certificate: it speaks plainly to a port on loopback."""

import select
import socket
import ssl
import threading
from collections.abc import Callable
from contextlib import suppress

RECORD_BYTES = 2**14  # the most that TLS holds back from `select`


class Relay:
    def __init__(self, connect: Callable[[], ssl.SSLSocket]) -> None:
        self._connect, self._listener = connect, socket.create_server(("127.0.0.1", 0))
        self.address = f"127.0.0.1:{self._listener.getsockname()[1]}"
        self.failure: OSError | None = None  # of the latest connection to the server
        threading.Thread(target=self._accept, daemon=True).start()

    def _accept(self) -> None:
        while True:
            with suppress(ConnectionError):
                client = self._listener.accept()[0]
                threading.Thread(target=self._serve, args=[client], daemon=True).start()

    def _serve(self, client: socket.socket) -> None:
        with client:
            try:
                server, self.failure = self._connect(), None
            except OSError as error:
                self.failure = error
                return
            with server, suppress(OSError):
                _carry({client: server, server: client})


def _carry(opposite: dict[socket.socket, socket.socket]) -> None:
    while True:
        for sender in select.select(list(opposite), [], [])[0]:
            sender.setblocking(False)  # what came may be no whole record of data
            with suppress(ssl.SSLWantReadError):
                if not (data := sender.recv(RECORD_BYTES)):
                    return
                opposite[sender].setblocking(True)
                opposite[sender].sendall(data)
