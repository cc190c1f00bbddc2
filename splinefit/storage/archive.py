"""The container: a zip of a JSON document, numbered arrays and a checksum."""

import hashlib
import io
import json
import math
import os
import warnings
import zipfile
from collections.abc import Sequence
from functools import partial
from pathlib import Path
from typing import Any, BinaryIO

import numpy as np
from numpy.lib import format as npy
from numpy.typing import NDArray

from splinefit.errors import SplinefitError
from splinefit.replacing import replace_files
from splinefit.storage.faults import DamageError, RefusalError, require, require_within

FORMAT = 2
MOST_BYTES = 16_000_000_000
MOST_DOCUMENT_BYTES = 1_000_000_000
MOST_ARRAYS = 200_000
MOST_COMPRESSED_BYTES = 16_000_000
"""A larger model is stored as it is, so that a small file can never unpack to a huge one."""

_DOCUMENT, _CHECKSUM = "model.json", "checksum"
_DTYPES = {"|b1", "|i1", "|u1", "<i2", "<u2", "<i4", "<u4", "<i8", "<u8", "<f8"}
_MOST_EMPTY_EXTENT = 100_000  # of an array with no entries, whose shape costs no bytes


def write_archive(path: Path, document: dict[str, Any], arrays: Sequence[NDArray[Any]]) -> None:
    """The same model always gives the same bytes."""
    text = json.dumps(document, allow_nan=False, separators=(",", ":")).encode()
    size = len(text) + sum(array.nbytes + 512 for array in arrays) + 1024  # headers included
    _require_small(size, len(text), len(arrays))
    method = zipfile.ZIP_DEFLATED if size <= MOST_COMPRESSED_BYTES else zipfile.ZIP_STORED
    _require_place(path.resolve())
    replace_files({path: partial(_write_members, text, arrays, method)})


def _require_place(path: Path) -> None:
    if not path.parent.is_dir():
        raise SplinefitError(f"There is no folder {str(path.parent)!r}. Make it first.")
    if path.exists() and not path.is_file():
        raise SplinefitError(f"{str(path)!r} is not a file. Give a name such as 'model.splinefit'.")


def _write_members(
    text: bytes, arrays: Sequence[NDArray[Any]], method: int, file: BinaryIO
) -> None:
    digest = hashlib.sha256()
    with zipfile.ZipFile(file, "w") as archive:

        def add(name: str, content: bytes) -> None:
            member = zipfile.ZipInfo(name)
            member.external_attr = 0o644 << 16
            archive.writestr(member, content, method)
            digest.update(content)

        add(_DOCUMENT, text)
        for number, array in enumerate(arrays):
            add(_array_name(number), _array_bytes(array))
        add(_CHECKSUM, digest.hexdigest().encode())


def read_archive(file: BinaryIO) -> tuple[dict[str, Any], list[NDArray[Any]]]:
    size = os.fstat(file.fileno()).st_size
    require_within(size, MOST_BYTES, "bytes")
    if file.read(4) != b"PK\x03\x04":
        raise _foreign()
    with zipfile.ZipFile(file) as archive:
        members = archive.infolist()
        if _DOCUMENT not in archive.namelist():
            raise _foreign()
        _require_small(size, archive.getinfo(_DOCUMENT).file_size, len(members) - 2)
        unpacked = sum(member.file_size for member in members)
        require_within(unpacked, max(size, MOST_COMPRESSED_BYTES), "bytes when unpacked")
        digest = hashlib.sha256(text := _content(archive, _DOCUMENT))
        document = json.loads(text)
        if not (isinstance(document, dict) and "format" in document):
            raise _foreign()
        _require_readable(document["format"])  # first, as a later format may differ in all else
        arrays = []
        for number in range(len(members) - 2):
            digest.update(content := _content(archive, _array_name(number)))
            arrays.append(_array_from(content))
        if _content(archive, _CHECKSUM) != digest.hexdigest().encode():
            raise DamageError("its checksum does not match")
    return document, arrays


def _require_readable(version: Any) -> None:
    require(type(version) is int and version >= 1, "the number of its format")
    if version > FORMAT:
        raise RefusalError(
            f"It is in format {version}, from a newer splinefit, and this one reads up to format "
            f"{FORMAT}. Upgrade splinefit."
        )


def _require_small(size: int, document_size: int, n_arrays: int) -> None:
    require_within(size, MOST_BYTES, "bytes")
    require_within(document_size, MOST_DOCUMENT_BYTES, "bytes of JSON")
    require_within(n_arrays, MOST_ARRAYS, "arrays")


def _foreign() -> RefusalError:
    return RefusalError("It is not a splinefit model. Give a file that a fit's save() wrote.")


def _content(archive: zipfile.ZipFile, name: str) -> bytes:
    member = archive.getinfo(name)
    require(member.compress_type in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED), "the compression")
    with archive.open(member) as stream:
        return stream.read(member.file_size)  # with no size, zipfile unpacks all before it counts


def _array_name(number: int) -> str:
    return f"arrays/{number}.npy"


def _array_bytes(array: NDArray[Any]) -> bytes:
    """The order in memory is kept, since it decides the last bits of a product."""
    stream = io.BytesIO()
    portable = array.astype(array.dtype.newbyteorder("<"), order="K")
    npy.write_array(stream, portable, version=(1, 0), allow_pickle=False)
    return stream.getvalue()


def _array_from(content: bytes) -> NDArray[Any]:
    """Unlike `np.load`, this compares the declared shape with the bytes before it allocates."""
    stream = io.BytesIO(content)
    require(npy.read_magic(stream) == (1, 0), "an array's version")
    with warnings.catch_warnings(action="ignore"):  # NumPy and Python remark on odd headers
        shape, by_column, dtype = npy.read_array_header_1_0(stream)
    require(dtype.str in _DTYPES, "an array's type")
    n_entries = math.prod(shape)
    require(n_entries * dtype.itemsize == len(content) - stream.tell(), "an array's size")
    require(all(0 <= n <= (n_entries or _MOST_EMPTY_EXTENT) for n in shape), "an array's shape")
    flat = np.frombuffer(content, dtype, n_entries, stream.tell()).astype(dtype.newbyteorder("="))
    return flat.reshape(shape, order="F" if by_column else "C")
