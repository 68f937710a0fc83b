"""Libraries that only some users need."""

from collections.abc import Iterator
from contextlib import contextmanager

from hypee.errors import HypeeError


@contextmanager
def needing(extra: str, user: str) -> Iterator[None]:
    """Turn a failed import into the command that installs what `user` lacks."""
    try:
        yield
    except ModuleNotFoundError as error:
        raise HypeeError(
            f"{user} needs {error.name}; in hypee's source folder, run: pip install '.[{extra}]'"
        ) from error
