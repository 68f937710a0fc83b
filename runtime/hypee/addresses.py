"""URLs, which may hold passwords anywhere after their scheme."""

import re
from urllib.parse import SplitResult, quote, unquote, urlsplit

from hypee.errors import HypeeError


def is_url(text: str) -> bool:
    return bool(re.match(r"[A-Za-z][A-Za-z0-9+]+://", text))


def without_secrets(text: str) -> str:
    """Any URL in it as its scheme, host and port. Cameras take passwords in paths and queries."""
    text = re.sub(r"(?s)(?<=://)[^/?#\s]*(:[^@]*)?@([^/?#\s]*@)*", "", text)
    text = re.sub(r"(://[^/?#\s]*)[/?#]\S*", r"\1", text)
    text = re.sub(r"(?i)(?<=[?&_/])(pass(word|wd)?|pwd|token|key)=\S*", "...", text)
    return re.sub(r"(?<!\S)\S*:(?!//)\S*@", "...@", text)  # a URL with a mistyped scheme


def parse_url(url: str, schemes: tuple[str, ...]) -> SplitResult:
    scheme, rest = url.split("://", 1) if is_url(url) else ("", url)
    if scheme.lower() not in schemes:
        raise HypeeError(f"the URL must start with {' or '.join(f'{s}://' for s in schemes)}")
    login, at, place = rest.rpartition("@")
    if re.search(r"[/?#]", login):
        raise HypeeError(
            f"in the {scheme} URL, write a password's / ? # as %2F %3F %23, and a path's @ as %40"
        )
    login = ":".join(quote(unquote(part), safe="") for part in login.split(":", 1))
    try:
        parts = urlsplit(f"{scheme}://{login}{at}{place}")
        if (parts.hostname or "").encode("idna") and parts.port != 0:
            return parts
    except ValueError:
        pass
    raise HypeeError(f"the {scheme} URL has no valid host and port")
