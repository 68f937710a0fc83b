"""Where a user's enrolled sounds lie. Every start looks here, so it imports little."""

from pathlib import Path

from platformdirs import user_data_path

from hypee.errors import blaming

SUFFIX = ".sound"


def store_folder() -> Path:
    return user_data_path("hypee", appauthor=False) / "sounds"


def stored_files() -> list[Path]:
    folder = store_folder()
    with blaming(folder):
        try:
            return sorted(path for path in folder.iterdir() if path.suffix == SUFFIX)
        except (FileNotFoundError, NotADirectoryError):
            return []
