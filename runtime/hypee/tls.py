"""Which TLS servers are trusted: those that an authority vouches for, and pinned ones."""

import re
import socket
import ssl
from pathlib import Path
from typing import Any

from hypee.errors import HypeeError, blaming

PATIENCE_SECONDS = 5
PEM = f"(?s){ssl.PEM_HEADER}.*?{ssl.PEM_FOOTER}"


class Trust(ssl.SSLContext):
    """Unlike Python 3.13's default context, it accepts home-made certificates."""

    pinned_name: str | None = None  # checked in place of the server's address

    def wrap_socket(self, sock: socket.socket, *arguments: Any, **options: Any) -> ssl.SSLSocket:
        options["server_hostname"] = self.pinned_name or options["server_hostname"]
        return super().wrap_socket(sock, *arguments, **options)


def trust_in(ca_file: Path | None) -> Trust:
    """In the certificates of that file, or else in the system's."""
    trust = Trust(ssl.PROTOCOL_TLS_CLIENT)
    trust.verify_flags |= ssl.VERIFY_X509_PARTIAL_CHAIN
    with blaming(ca_file):
        try:
            trust.load_verify_locations(ca_file) if ca_file else trust.load_default_certs()
        except ssl.SSLError:
            raise HypeeError(f"{ca_file}: it holds no certificate in PEM form") from None
    return trust


def _certificate(trust: Trust, address: tuple[str, int]) -> tuple[bytes, dict[str, Any]]:
    trust.set_ciphers("DEFAULT:@SECLEVEL=1")  # cameras have short keys, and nothing is sent
    with (
        socket.create_connection(address, PATIENCE_SECONDS) as plain,
        trust.wrap_socket(plain, server_hostname=address[0]) as server,
    ):
        return server.getpeercert(binary_form=True) or b"", server.getpeercert() or {}


def pinned_name(address: tuple[str, int], ca_file: Path | None) -> str | None:
    """A name in the server's certificate, if `ca_file` holds that very certificate.

    Raises ssl.SSLCertVerificationError if the server is trusted neither so nor in the usual way.
    """
    trust = trust_in(ca_file)
    if ca_file:
        trust.check_hostname = False
        certificate, fields = _certificate(trust, address)
        listed = re.findall(PEM, ca_file.read_text("latin-1"))
        others = fields.get("subjectAltName", ())
        names = [name for kind, name in others if kind in ("DNS", "IP Address")]
        names += [name for part in fields["subject"] for key, name in part if key == "commonName"]
        if names and certificate in map(ssl.PEM_cert_to_DER_cert, listed):
            return str(names[0]).replace("*", "any")
        trust.check_hostname = True
    _certificate(trust, address)
    return None
