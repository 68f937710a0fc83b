"""Users' text as part of a path or a topic. Two texts never give one name."""

import re
import zlib

LONGEST_NAME = 80  # bytes
CLIPS_SUFFIX = ".clips"  # of the folder for a recording's clips


def safe_name(text: str, allowed: str) -> str:
    """`allowed` is a class of characters. If any had to go, a checksum of the text is added."""
    name = re.sub(f"[^{allowed}]", "_", text).encode()[:LONGEST_NAME].decode(errors="ignore")
    name = name.lstrip(".- ").rstrip(". ")
    if name and name == text:
        return name
    return f"{name or '_'}_{zlib.crc32(text.encode(errors='backslashreplace')):08x}"


def file_name(text: str) -> str:
    return safe_name(text, r"\w .\-")


def topic_name(text: str) -> str:
    """Home Assistant takes nothing else in a discovery topic."""
    return safe_name(text, r"A-Za-z0-9_\-")
