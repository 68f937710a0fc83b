"""The one exception for input that hypee cannot use."""

from collections.abc import Iterator
from contextlib import contextmanager


class HypeeError(ValueError):
    """Bad audio, a bad model or a bad option. Its message names the input and the cause."""


@contextmanager
def blaming(name: object, *causes: type[Exception]) -> Iterator[None]:
    """Turn system errors, and any of `causes`, into a HypeeError that starts with `name`."""
    try:
        yield
    except HypeeError:
        raise
    except OSError as error:
        raise HypeeError(f"{name}: {error.strerror or error}") from error
    except causes as error:
        raise HypeeError(f"{name}: {error}") from error
