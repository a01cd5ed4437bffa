"""An explicit SIMD type for Numba kernels: a `SimdVector` holds `LANE_COUNT` float32 values.

Numba's auto-vectorizer does not keep a tile of accumulators in registers. This type lets a kernel express register
tiling in plain Python. It is an LLVM vector, which LLVM lowers to the registers that the CPU has (two per vector on
AVX2 and AVX-512), so the same source is correct on every CPU.

Arithmetic is element-wise, and a scalar operand is broadcast to every lane. Memory operations take an array and an
index tuple, as in `load(array, (row, column))`. No operation checks bounds, wraps negative indices or supports NaN.

Kernels that vectorize across rows take the array-of-structures-of-arrays layout of `pack_into_lanes`,
`[block, column, lane]`, in which one aligned load reads one column of `LANE_COUNT` rows.
"""

import math
import operator
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from llvmlite import ir
from numba import config, types
from numba.core import cgutils, codegen
from numba.extending import intrinsic, models, overload, register_model
from numpy.typing import DTypeLike, NDArray

from swarmfit.compiled import kernel

SimdVector = Any
"""The annotation for a vector. Values of this type exist only inside compiled code."""

CPU_FEATURES = codegen.get_host_cpu_features() if config.CPU_FEATURES is None else config.CPU_FEATURES
LANE_COUNT = 32 if "+avx512f" in CPU_FEATURES else 16
"""The widest vector for which a tile of six accumulators fits in the registers."""

FLOAT32_VECTOR_TYPE = ir.VectorType(ir.FloatType(), LANE_COUNT)
INT32_VECTOR_TYPE = ir.VectorType(ir.IntType(32), LANE_COUNT)

_CACHE_LINE_BYTES = 64
_FLOAT32_BYTES = 4
_MANTISSA_BITS = 23
_EXPONENT_BIAS = 127


class _SimdVectorType(types.Type):  # type: ignore[misc]
    def __init__(self) -> None:
        super().__init__(name=f"SimdVector{LANE_COUNT}")


_NUMBA_VECTOR_TYPE = _SimdVectorType()
register_model(_SimdVectorType)(
    lambda manager, numba_type: models.PrimitiveModel(manager, numba_type, FLOAT32_VECTOR_TYPE)
)


def allocate_aligned(shape: tuple[int, ...], fill: float = 0, dtype: DTypeLike = np.float32) -> NDArray[Any]:
    """Return an array of `fill` that is aligned to a cache line. A load that spans two lines costs twice as much."""
    byte_count = math.prod(shape) * np.dtype(dtype).itemsize
    buffer = np.empty(byte_count + _CACHE_LINE_BYTES, np.uint8)
    address = buffer.__array_interface__["data"][0]
    offset = -address % _CACHE_LINE_BYTES
    array = buffer[offset : offset + byte_count].view(dtype).reshape(shape)
    array.fill(fill)
    return array


@kernel
def allocate_scratch(row_count: int, column_count: int) -> NDArray[np.float32]:
    """Return a zero matrix that is aligned to a cache line. Unlike `allocate_aligned`, a kernel can call it."""
    size = row_count * column_count
    buffer = np.zeros(size + _CACHE_LINE_BYTES // _FLOAT32_BYTES, np.float32)
    byte_offset = -np.intp(buffer.ctypes.data) % _CACHE_LINE_BYTES
    offset = byte_offset // _FLOAT32_BYTES
    return buffer[offset : offset + size].reshape(row_count, column_count)


def pack_into_lanes(rows: NDArray[Any], fill: float = 0) -> NDArray[np.float32]:
    """Return the matrix `rows` as `[block, column, lane]`, one row per lane. The last block is padded with `fill`."""
    row_count, column_count = rows.shape
    block_count = math.ceil(row_count / LANE_COUNT)
    blocks = allocate_aligned((block_count, column_count, LANE_COUNT), fill)
    full_block_count, remainder = divmod(row_count, LANE_COUNT)
    remainder_start = full_block_count * LANE_COUNT
    full_blocks = rows[:remainder_start].reshape(full_block_count, LANE_COUNT, column_count)
    blocks[:full_block_count] = full_blocks.transpose(0, 2, 1)
    if remainder:
        blocks[full_block_count, :, :remainder] = rows[remainder_start:].T
    return blocks


def _convert_to_vector(context: Any, builder: Any, value: Any, value_type: Any) -> Any:
    """Emit a cast of a scalar `value` to float32 and its broadcast to every lane. A vector is returned unchanged."""
    if value_type == _NUMBA_VECTOR_TYPE:
        return value
    scalar = context.cast(builder, value, value_type, types.float32)
    vector = builder.insert_element(FLOAT32_VECTOR_TYPE(ir.Undefined), scalar, ir.IntType(32)(0))
    zero_indices = INT32_VECTOR_TYPE(None)
    return builder.shuffle_vector(vector, vector, zero_indices)


def call_llvm_intrinsic(
    builder: Any, name: str, *values: Any, return_type: Any = FLOAT32_VECTOR_TYPE, fastmath_flags: Sequence[str] = ()
) -> Any:
    """Emit a call of the LLVM intrinsic `name` on `values`, and declare it in the module if necessary."""
    function_type = ir.FunctionType(return_type, [value.type for value in values])
    function = cgutils.get_or_insert_function(builder.module, function_type, name)
    return builder.call(function, values, fastmath=fastmath_flags)


def define_vector_intrinsic(emit: Callable[..., Any], return_type: Any = _NUMBA_VECTOR_TYPE) -> Any:
    """Return a Numba intrinsic whose LLVM IR is emitted by `emit(builder, *vectors)`. It broadcasts scalar operands."""

    def resolve_signature(_: Any, *operand_types: Any) -> Any:
        def generate_code(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
            operands = cgutils.unpack_tuple(builder, arguments[0])
            vectors = [
                _convert_to_vector(context, builder, operand, operand_type)
                for operand, operand_type in zip(operands, signature.args[0], strict=True)
            ]
            return emit(builder, *vectors)

        return return_type(types.StarArgTuple.from_types(operand_types)), generate_code

    return intrinsic(resolve_signature)


def _emit_element_pointer(context: Any, builder: Any, signature: Any, arguments: Any, pointee_type: Any) -> Any:
    """Emit the address of `array[index]` as a pointer to `pointee_type`. `arguments` starts with `array, index`."""
    array_type, index_types = signature.args[:2]
    array = context.make_array(array_type)(context, builder, arguments[0])
    index_values = cgutils.unpack_tuple(builder, arguments[1])
    indices = [
        context.cast(builder, value, value_type, types.intp)
        for value, value_type in zip(index_values, index_types, strict=True)
    ]
    pointer = cgutils.get_item_pointer(context, builder, array_type, array, indices)
    return builder.bitcast(pointer, pointee_type.as_pointer())


def _define_load(_: Any, array: Any, index: Any) -> Any:
    def generate_code(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        pointer = _emit_element_pointer(context, builder, signature, arguments, FLOAT32_VECTOR_TYPE)
        return builder.load(pointer, align=_FLOAT32_BYTES)

    return _NUMBA_VECTOR_TYPE(array, index), generate_code


def _define_broadcast(_: Any, array: Any, index: Any) -> Any:
    def generate_code(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        pointer = _emit_element_pointer(context, builder, signature, arguments, ir.FloatType())
        return _convert_to_vector(context, builder, builder.load(pointer), types.float32)

    return _NUMBA_VECTOR_TYPE(array, index), generate_code


def define_store_intrinsic(convert: Callable[[Any, Any], Any]) -> Any:
    """Return an intrinsic `(array, index, vector)` that writes `convert(builder, vector)` at `array[index]`."""

    def resolve_signature(_: Any, array: Any, index: Any, value: Any) -> Any:
        def generate_code(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
            vector = convert(builder, arguments[2])
            pointer = _emit_element_pointer(context, builder, signature, arguments, vector.type)
            builder.store(vector, pointer, align=_FLOAT32_BYTES)

        return types.void(array, index, _NUMBA_VECTOR_TYPE), generate_code

    return intrinsic(resolve_signature)


def _define_elementwise(name: str, fastmath_flags: Sequence[str] = ()) -> Any:
    def emit_call(builder: Any, *vectors: Any) -> Any:
        return call_llvm_intrinsic(builder, f"llvm.{name}.v{LANE_COUNT}f32", *vectors, fastmath_flags=fastmath_flags)

    return define_vector_intrinsic(emit_call)


def _define_select(comparison: str) -> Any:
    def emit_select(builder: Any, x: Any, y: Any, if_true: Any, if_false: Any) -> Any:
        condition = builder.fcmp_ordered(comparison, x, y)
        return builder.select(condition, if_true, if_false)

    return define_vector_intrinsic(emit_select)


def _define_reduction(name: str, *initial_values: Any) -> Any:
    def emit_reduction(builder: Any, x: Any) -> Any:
        intrinsic_name = f"llvm.vector.reduce.{name}.v{LANE_COUNT}f32"
        # `reassoc` permits a tree reduction. The tree is fixed at compile time, so the result is deterministic.
        return call_llvm_intrinsic(
            builder, intrinsic_name, *initial_values, x, return_type=ir.FloatType(), fastmath_flags=["reassoc", "nnan"]
        )

    return define_vector_intrinsic(emit_reduction, types.float32)


def _emit_mask_less_equal(builder: Any, x: Any, y: Any) -> Any:
    condition = builder.fcmp_ordered("<=", x, y)
    mask = builder.bitcast(condition, ir.IntType(LANE_COUNT))
    return builder.zext(mask, ir.IntType(64))


def _emit_add_to_exponent(builder: Any, x: Any, increment: Any) -> Any:
    increment_bits = builder.bitcast(increment, INT32_VECTOR_TYPE)
    shifted_increment = builder.shl(increment_bits, INT32_VECTOR_TYPE([_MANTISSA_BITS] * LANE_COUNT))
    result_bits = builder.add(builder.bitcast(x, INT32_VECTOR_TYPE), shifted_increment)
    return builder.bitcast(result_bits, FLOAT32_VECTOR_TYPE)


def _emit_extract_exponent(builder: Any, x: Any) -> Any:
    bits = builder.bitcast(x, INT32_VECTOR_TYPE)
    biased_exponent = builder.lshr(bits, INT32_VECTOR_TYPE([_MANTISSA_BITS] * LANE_COUNT))
    exponent = builder.sub(biased_exponent, INT32_VECTOR_TYPE([_EXPONENT_BIAS] * LANE_COUNT))
    return builder.sitofp(exponent, FLOAT32_VECTOR_TYPE)


load = intrinsic(_define_load)
"""`load(array, index)` returns the `LANE_COUNT` consecutive values that start at `array[index]`."""
broadcast = intrinsic(_define_broadcast)
"""`broadcast(array, index)` returns `array[index]` in every lane."""
store = define_store_intrinsic(lambda builder, vector: vector)
"""`store(array, index, vector)` writes the `LANE_COUNT` consecutive values that start at `array[index]`."""
splat = define_vector_intrinsic(lambda builder, vector: vector)
"""`splat(scalar)` returns `scalar` in every lane."""
absolute = _define_elementwise("fabs")
multiply_add = _define_elementwise("fmuladd")
"""`multiply_add(x, y, z)` returns `x * y + z`, fused if the CPU supports it."""
minimum = _define_elementwise("minnum", ["nnan", "nsz"])
maximum = _define_elementwise("maxnum", ["nnan", "nsz"])
where_less = _define_select("<")
"""`where_less(x, y, if_true, if_false)` selects each lane by `x < y`."""
where_equal = _define_select("==")
"""`where_equal(x, y, if_true, if_false)` selects each lane by `x == y`."""
reduce_sum = _define_reduction("fadd", ir.FloatType()(0))
reduce_min = _define_reduction("fmin")
mask_less_equal = define_vector_intrinsic(_emit_mask_less_equal, types.int64)
"""`mask_less_equal(x, y)` returns an integer whose bit i is set if `x <= y` in lane i."""
extract_exponent = define_vector_intrinsic(_emit_extract_exponent)
"""`extract_exponent(x)` returns `floor(log2(x))` for positive `x`."""
add_to_exponent = define_vector_intrinsic(_emit_add_to_exponent)
"""`add_to_exponent(x, increment)` returns `x * 2**n`, where n is the integer in the low bits of `increment`."""


def _register_operator(python_operator: Callable[[Any, Any], Any], instruction: str) -> None:
    """Overload `python_operator` with the LLVM `instruction`, for operands of which at least one is a vector."""
    apply_instruction = define_vector_intrinsic(lambda builder, x, y: getattr(builder, instruction)(x, y))

    def select_implementation(x, y):  # type: ignore[no-untyped-def]  # Numba requires the lambda's exact signature
        if _NUMBA_VECTOR_TYPE not in (x, y):
            return None
        return lambda x, y: apply_instruction(x, y)

    overload(python_operator, inline="always")(select_implementation)


_register_operator(operator.add, "fadd")
_register_operator(operator.sub, "fsub")
_register_operator(operator.mul, "fmul")
_register_operator(operator.truediv, "fdiv")
