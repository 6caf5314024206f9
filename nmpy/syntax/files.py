"""Reading a user's text, and writing a file so that it is either whole or as it was."""

import os
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path

from nmpy.syntax.diagnostics import Span, mistake

DRAFTS = ".nmpy-*.part"


def read_verbatim(path: Path, span: Span | None = None, most: int = -1) -> str:
    """Line ends stay as they are. Stops after `most` characters."""
    try:
        with path.open(encoding="utf-8-sig", errors="surrogateescape", newline="") as file:
            return file.read(most)
    except OSError as error:
        raise mistake(f"cannot read {path}: {error.strerror}", span) from error


def draft_for(destination: Path) -> Path:
    """A hidden name in the same folder, from which a rename is atomic."""
    return destination.with_name(DRAFTS.replace("*", os.urandom(6).hex()))


@contextmanager
def errors_named(destination: Path) -> Iterator[None]:
    """A draft's name would mean nothing to the user."""
    try:
        yield
    except OSError as error:
        error.filename = str(destination)
        raise


@contextmanager
def drafted(destination: Path, mode: int = 0o666) -> Iterator[Path]:
    """A new, empty file, which replaces the destination unless an error comes first."""
    with errors_named(destination):
        draft = draft_for(destination)
        draft.touch(mode, exist_ok=False)
        try:
            yield draft
            draft.replace(destination)
        finally:
            draft.unlink(missing_ok=True)


def write_whole(destination: Path, text: str | Iterable[str]) -> None:
    """Makes the folder if need be."""
    destination.parent.mkdir(parents=True, exist_ok=True)
    with drafted(destination) as draft, draft.open("w", encoding="utf-8", errors="surrogateescape", newline="") as file:
        file.writelines([text] if isinstance(text, str) else text)
