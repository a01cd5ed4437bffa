"""Tensor encodings of the Open Inference Protocol: inline in the JSON, or concatenated in the bytes that follow it."""

import math
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from swarmfit.compiled import kernel
from swarmfit.errors import InvalidInput
from swarmfit.server.serving.inference_schemas import Datatype, InputTensor
from swarmfit.server.serving.request_handling import MAX_INLINE_BODY_BYTES
from swarmfit.tables.rows.json_rows import NUMERIC_TYPES

TensorArray = NDArray[Any]

DTYPE_BY_DATATYPE: dict[Datatype, str] = {
    "BOOL": "?",
    "UINT8": "u1", "UINT16": "<u2", "UINT32": "<u4", "UINT64": "<u8",
    "INT8": "i1", "INT16": "<i2", "INT32": "<i4", "INT64": "<i8",
    "FP16": "<f2", "FP32": "<f4", "FP64": "<f8",
}  # fmt: skip
LENGTH_PREFIX_BYTES = 4
"""The size of the little-endian length that precedes each element of a binary BYTES tensor."""
SEPARATOR_BYTE = 0xFF
"""A byte that never occurs in UTF-8."""


def read_tensors(tensors: Sequence[InputTensor], binary_data: memoryview) -> Iterator[TensorArray]:
    """Yield an array for each of `tensors`. The binary ones consume `binary_data` in order, and must exhaust it."""
    for tensor in tensors:
        byte_count = tensor.parameters.binary_data_size if tensor.parameters else None
        try:
            if byte_count is None:
                yield _decode_json_tensor(tensor)
            else:
                yield _decode_binary_tensor(tensor, binary_data[:byte_count])
                binary_data = binary_data[byte_count:]
        except (ValueError, OverflowError) as error:
            raise InvalidInput(
                f"The tensor {tensor.name[:100]!r} is not {tensor.datatype} of shape {tensor.shape}: {error}."
            ) from error
    if binary_data:
        raise InvalidInput(f"The body has {len(binary_data):,} bytes that no tensor's `binary_data_size` accounts for.")


def encode_bytes_tensor(texts: Sequence[str]) -> bytes:
    """Encode `texts` as a binary BYTES tensor: each element is a length prefix followed by UTF-8."""
    element_by_text = {}
    for text in set(texts):
        encoded = text.encode()
        element_by_text[text] = len(encoded).to_bytes(LENGTH_PREFIX_BYTES, "little") + encoded
    return b"".join(map(element_by_text.__getitem__, texts))


def _decode_json_tensor(tensor: InputTensor) -> TensorArray:
    """Return the tensor's `data` as an array.

    Unless all elements are numbers of the declared datatype, it is an object array, which the row reader validates.
    """
    elements = tensor.data
    if not isinstance(elements, list):
        raise ValueError("it has neither a `data` array nor a `binary_data_size`")
    if elements and isinstance(elements[0], list):
        nested = np.array(elements, object)
        if list(nested.shape) != tensor.shape:
            raise ValueError(f"its nested `data` has shape {list(nested.shape)}")
        elements = nested.ravel().tolist()
    _check_element_count(len(elements), tensor)

    element_types = set(map(type, elements))
    is_float_tensor = "FP" in tensor.datatype and element_types <= NUMERIC_TYPES
    is_integer_tensor = "INT" in tensor.datatype and element_types == {int}
    dtype = DTYPE_BY_DATATYPE[tensor.datatype] if is_float_tensor or is_integer_tensor else object
    with np.errstate(over="ignore"):  # the row reader reports the resulting infinity
        return np.fromiter(elements, dtype, len(elements)).reshape(tensor.shape)


def _decode_binary_tensor(tensor: InputTensor, data: memoryview) -> TensorArray:
    if tensor.datatype == "BYTES":
        elements = _decode_strings(data)
    else:
        elements = np.frombuffer(data, DTYPE_BY_DATATYPE[tensor.datatype])
    _check_element_count(len(elements), tensor)
    return elements.reshape(tensor.shape)


def _check_element_count(element_count: int, tensor: InputTensor) -> None:
    if element_count != math.prod(tensor.shape):
        raise ValueError(f"it has {element_count:,} elements")


def _decode_strings(data: memoryview) -> TensorArray:
    """Decode the length-prefixed elements of a binary BYTES tensor into an object array."""
    buffer = bytearray(data)
    if len(buffer) <= MAX_INLINE_BODY_BYTES:
        # A small body is parsed on the event loop, which must not block on JIT compilation.
        element_count = _replace_length_prefixes(buffer)
    else:
        element_count = _replace_length_prefixes_compiled(buffer)
    separator = bytes([SEPARATOR_BYTE]) * LENGTH_PREFIX_BYTES
    elements = buffer.split(separator)[1:]
    if len(elements) != element_count:
        raise ValueError("each element must be a four-byte length, then that many bytes of UTF-8")
    return np.fromiter(map(bytearray.decode, elements), object, element_count)


def _replace_length_prefixes(buffer: bytearray) -> int:
    """Overwrite each length prefix in `buffer` with separator bytes, so that one `split` yields the elements.

    Return the number of elements, or -1 if the lengths do not add up to the size of `buffer`.
    """
    offset = 0
    element_count = 0
    while offset + LENGTH_PREFIX_BYTES <= len(buffer):
        length = 0
        for byte_index in range(LENGTH_PREFIX_BYTES):
            length += buffer[offset + byte_index] << (8 * byte_index)
            buffer[offset + byte_index] = SEPARATOR_BYTE
        offset += LENGTH_PREFIX_BYTES + length
        element_count += 1
    return element_count if offset == len(buffer) else -1


_replace_length_prefixes_compiled = kernel(_replace_length_prefixes)
