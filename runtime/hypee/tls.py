"""Which TLS servers are trusted: those that an authority vouches for, and pinned ones."""

import re
import socket
import ssl
from contextlib import suppress
from pathlib import Path
from typing import Any

from hypee.errors import HypeeError, blaming

PEM = f"(?s){ssl.PEM_HEADER}.*?{ssl.PEM_FOOTER}"


class Trust(ssl.SSLContext):
    """Unlike Python 3.13's default context, it accepts home-made certificates."""

    pins: frozenset[bytes] = frozenset()  # the certificates that the user named

    def wrap_socket(self, sock: socket.socket, *_: Any, **options: Any) -> ssl.SSLSocket:
        """A server that fails the usual checks is asked again, for those that its kind can pass."""
        peer, timeout, host = sock.getpeername()[:2], sock.gettimeout(), options["server_hostname"]
        try:
            return super().wrap_socket(sock, server_hostname=host)
        except ssl.SSLCertVerificationError:
            for is_signed in (False, True) if self.pins else ():
                with suppress(ssl.SSLCertVerificationError):
                    plain = socket.create_connection(peer, timeout)
                    server = self._nameless(is_signed).wrap_socket(plain, server_hostname=host)
                    if _is_named(server, host) or server.getpeercert(True) in self.pins:
                        return server
                    server.close()
            raise

    def _nameless(self, is_signed: bool) -> ssl.SSLContext:
        context = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
        context.check_hostname = False
        if is_signed:
            context.load_verify_locations(cadata=b"".join(self.pins))
        else:
            context.verify_mode = ssl.CERT_NONE
            context.set_ciphers("DEFAULT:@SECLEVEL=1")  # old cameras have short keys
        return context


def _is_named(server: ssl.SSLSocket, host: str) -> bool:
    """Whether it is signed, and has only a common name: OpenSSL takes no IP address from there."""
    fields: dict[str, Any] = server.getpeercert() or {}  # empty unless it was verified
    return (("commonName", host),) in fields.get("subject", ()) and "subjectAltName" not in fields


def trust_in(ca_file: Path | None) -> Trust:
    """In the certificates of that file, or else in the system's authorities."""
    trust = Trust(ssl.PROTOCOL_TLS_CLIENT)
    if ca_file is None:
        trust.load_default_certs()
        return trust
    with blaming(ca_file):
        try:
            trust.load_verify_locations(ca_file)
        except ssl.SSLError:
            raise HypeeError(f"{ca_file}: it holds no certificate in PEM form") from None
        listed = re.findall(PEM, ca_file.read_text("latin-1"))
    trust.pins = frozenset(map(ssl.PEM_cert_to_DER_cert, listed))
    trust.verify_flags |= ssl.VERIFY_X509_PARTIAL_CHAIN
    return trust
