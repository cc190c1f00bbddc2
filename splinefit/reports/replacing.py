"""Replacing several files together, so that a failure leaves them all as they were."""

import contextlib
import os
import shutil
import uuid
from collections.abc import Mapping
from pathlib import Path


def replace_files(files: Mapping[Path, bytes]) -> None:
    """Write every file under a spare name, and only then rename them, in order."""
    contents = {path.resolve(): content for path, content in files.items()}  # a link stays a link
    with contextlib.ExitStack() as spares, contextlib.ExitStack() as undo:
        drafts = {path: _spare(path, content, spares) for path, content in contents.items()}
        copies = {path: _spare(path, _earlier(path), spares) for path in contents if path.exists()}
        for path, draft in drafts.items():
            draft.replace(path)
            if path in copies:
                undo.callback(copies[path].replace, path)
            else:
                undo.callback(path.unlink)
        undo.pop_all()


def _earlier(path: Path) -> bytes:
    with path.open("r+b") as file:  # fails if it is read-only, which renaming would not respect
        return file.read()


def _spare(path: Path, content: bytes, spares: contextlib.ExitStack) -> Path:
    """A file beside `path`, with its permissions, which is removed when `spares` closes."""
    spare = path.with_name(f".splinefit-{uuid.uuid4().hex}.tmp")
    spares.callback(spare.unlink, missing_ok=True)
    with spare.open("xb") as file:
        if path.exists():
            shutil.copymode(path, spare)
        file.write(content)
        file.flush()
        os.fsync(file.fileno())
    return spare
