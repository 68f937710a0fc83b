"""When two names are the same."""

import unicodedata

BACKGROUND, UNKNOWN = "background", "unknown"


def folded(name: str) -> str:
    """Equal for names that differ only in case, spacing or how their accents are stored."""
    return " ".join(unicodedata.normalize("NFKC", name).casefold().split())


def name_key(name: str) -> str:
    """Also equal whether words are joined by spaces, hyphens or underscores."""
    return "_".join(folded(name).replace("-", " ").split())
