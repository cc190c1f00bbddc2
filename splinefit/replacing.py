"""Replacing files, so that a failure leaves them all as they were."""

import contextlib
import os
import shutil
import uuid
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import BinaryIO, TypeAlias

Content: TypeAlias = bytes | Callable[[BinaryIO], None]
"""A file's bytes, or what writes them if they are too many to hold."""


def replace_files(files: Mapping[Path, Content]) -> None:
    """Write every file under a spare name, and only then rename them, in order."""
    contents = {path.resolve(): content for path, content in files.items()}  # a link stays a link
    *others, last = contents  # nothing can fail after the last, so it needs no copy
    with contextlib.ExitStack() as spares, contextlib.ExitStack() as undo:
        drafts = {path: _spare(path, content, spares) for path, content in contents.items()}
        copies = {path: _spare(path, path.read_bytes(), spares) for path in others if path.exists()}
        for path in others:
            drafts[path].replace(path)
            if path in copies:
                undo.callback(copies[path].replace, path)
            else:
                undo.callback(path.unlink)
        drafts[last].replace(last)
        undo.pop_all()


def _spare(path: Path, content: Content, spares: contextlib.ExitStack) -> Path:
    """A file beside `path`, with its permissions, which is removed when `spares` closes."""
    spare = path.with_name(f".splinefit-{uuid.uuid4().hex}.tmp")
    spares.callback(spare.unlink, missing_ok=True)
    with spare.open("xb") as file:
        if path.exists():
            shutil.copymode(path, spare)
        if isinstance(content, bytes):
            file.write(content)
        else:
            content(file)
        file.flush()
        os.fsync(file.fileno())
    return spare
