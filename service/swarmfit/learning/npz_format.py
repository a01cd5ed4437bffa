"""The container for stored models and fits: a NumPy `.npz` file with a JSON header array, and never a pickle."""

import io
from typing import IO, Any
from zipfile import ZipFile

import numpy as np
from numpy.typing import NDArray

from swarmfit.schema import Schema

NamedArrays = dict[str, NDArray[Any]]


def pack_npz(header: Schema, arrays: NamedArrays) -> bytes:
    file = io.BytesIO()
    header_array = np.frombuffer(header.model_dump_json().encode(), np.uint8)
    np.savez(file, allow_pickle=False, header=header_array, **arrays)
    return file.getvalue()


def unpack_npz[Header: Schema](data: bytes, header_schema: type[Header]) -> tuple[Header, NamedArrays]:
    with np.load(io.BytesIO(data), allow_pickle=False) as file:
        arrays = dict(file)
    header = header_schema.model_validate_json(arrays.pop("header").tobytes())
    return header, arrays


class NpzArrayReader:
    """A C-ordered array in an `.npz` file, of which only the requested rows are read."""

    def __init__(self, member: IO[bytes]) -> None:
        np.lib.format.read_magic(member)
        shape, is_fortran_order, dtype = np.lib.format.read_array_header_1_0(member)
        assert not is_fortran_order
        self.row_count = shape[0]
        self._row_dtype = np.dtype((dtype, shape[1:]))
        self._member = member
        self._data_offset = member.tell()

    def read_rows(self, row_slice: slice) -> NDArray[Any]:
        rows = range(self.row_count)[row_slice]
        self._member.seek(self._data_offset + rows.start * self._row_dtype.itemsize)
        return np.frombuffer(self._member.read(len(rows) * self._row_dtype.itemsize), self._row_dtype)


def open_npz_arrays(file: IO[bytes], buffer_bytes: int) -> dict[str, NpzArrayReader]:
    """Return a reader for each array that `pack_npz` wrote to `file`. Each reads up to `buffer_bytes` ahead."""
    archive = ZipFile(file)
    members: dict[str, Any] = {name.removesuffix(".npy"): archive.open(name) for name in archive.namelist()}
    del members["header"]
    return {name: NpzArrayReader(io.BufferedReader(member, buffer_bytes)) for name, member in members.items()}


def require_valid(condition: object, message: str) -> None:
    """Raise ValueError with `message` unless `condition`, a check on unpacked data, is true."""
    if not condition:
        raise ValueError(message)


def require_shape(name: str, array: NDArray[Any], expected: tuple[int, ...]) -> None:
    """Raise ValueError unless the unpacked array `name` has the shape `expected`."""
    require_valid(array.shape == expected, f"`{name}` has shape {array.shape}; expected {expected}")
