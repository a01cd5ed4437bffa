"""Saturating 8-bit dot products, with four times as many products per instruction as float32 has.

These intrinsics reinterpret the bits of a `SimdVector` as `UINT16_LANE_COUNT` uint16 lanes. An accumulator lane holds
one sum, and an operand lane holds a pair of bytes. The core operation is x86's `pmaddubsw`, which multiplies two byte
pairs and adds the two products. Other CPUs use an equivalent sequence of portable instructions.

A sum that would overflow saturates at `MAX_UINT16`, so it is always a lower bound of the exact sum.
"""

from collections.abc import Callable, Sequence
from typing import Any

from llvmlite import ir
from numba import types

from swarmfit.compiled.simd_float32 import (
    CPU_FEATURES,
    FLOAT32_VECTOR_TYPE,
    INT32_VECTOR_TYPE,
    LANE_COUNT,
    call_llvm_intrinsic,
    define_store_intrinsic,
    define_vector_intrinsic,
)

UINT16_LANE_COUNT = 2 * LANE_COUNT
MAX_UINT16 = 65_535
MAX_UINT8 = 255
MAX_FACTOR = 63
"""The largest multiplier for which the sum of four products with `MAX_UINT8` fits in a uint16."""

_BYTE_COUNT = 2 * UINT16_LANE_COUNT
_UINT8_VECTOR_TYPE = ir.VectorType(ir.IntType(8), _BYTE_COUNT)
_UINT16_VECTOR_TYPE = ir.VectorType(ir.IntType(16), UINT16_LANE_COUNT)
_UINT16_REGISTER_TYPE = ir.VectorType(ir.IntType(16), UINT16_LANE_COUNT // 2)
"""Half of a vector, which is one AVX2 or AVX-512 register."""

if LANE_COUNT == 32:
    _PMADDUBSW_CPU_FEATURE = "+avx512bw"
    _PMADDUBSW_INTRINSIC = "llvm.x86.avx512.pmaddubs.w.512"
else:
    _PMADDUBSW_CPU_FEATURE = "+avx2"
    _PMADDUBSW_INTRINSIC = "llvm.x86.avx2.pmadd.ub.sw"


def _emit_shuffle(builder: Any, x: Any, y: Any, indices: Sequence[int]) -> Any:
    """Emit the selection of the elements at `indices` from the concatenation of `x` and `y`."""
    mask_type = ir.VectorType(ir.IntType(32), len(indices))
    return builder.shuffle_vector(x, y, mask_type(list(indices)))


def _define_uint16_intrinsic(emit: Callable[..., Any]) -> Any:
    """Return a vector intrinsic for which `emit(builder, *vectors)` takes and returns uint16 lanes."""

    def emit_with_bitcasts(builder: Any, *vectors: Any) -> Any:
        operands = [builder.bitcast(vector, _UINT16_VECTOR_TYPE) for vector in vectors]
        return builder.bitcast(emit(builder, *operands), FLOAT32_VECTOR_TYPE)

    return define_vector_intrinsic(emit_with_bitcasts)


def _call_uint16_intrinsic(builder: Any, name: str, x: Any, y: Any) -> Any:
    return call_llvm_intrinsic(builder, f"llvm.{name}.v{UINT16_LANE_COUNT}i16", x, y, return_type=_UINT16_VECTOR_TYPE)


def _emit_byte_pair_products(builder: Any, x: Any, y: Any) -> Any:
    """Emit `x.low * y.low + x.high * y.high` for the two bytes of each uint16 lane."""

    def select_bytes(indices: range) -> list[Any]:
        operands = [builder.bitcast(vector, _UINT8_VECTOR_TYPE) for vector in (x, y)]
        return [_emit_shuffle(builder, operand, operand, indices) for operand in operands]

    def emit_widened_product(operands: list[Any]) -> Any:
        return builder.mul(*(builder.zext(operand, _UINT16_VECTOR_TYPE) for operand in operands))

    if _PMADDUBSW_CPU_FEATURE in CPU_FEATURES:  # LLVM does not derive this instruction from the portable sequence
        low_half = select_bytes(range(_BYTE_COUNT // 2))
        high_half = select_bytes(range(_BYTE_COUNT // 2, _BYTE_COUNT))
        low_sums = call_llvm_intrinsic(builder, _PMADDUBSW_INTRINSIC, *low_half, return_type=_UINT16_REGISTER_TYPE)
        high_sums = call_llvm_intrinsic(builder, _PMADDUBSW_INTRINSIC, *high_half, return_type=_UINT16_REGISTER_TYPE)
        return _emit_shuffle(builder, low_sums, high_sums, range(UINT16_LANE_COUNT))
    even_bytes = select_bytes(range(0, _BYTE_COUNT, 2))
    odd_bytes = select_bytes(range(1, _BYTE_COUNT, 2))
    return builder.add(emit_widened_product(even_bytes), emit_widened_product(odd_bytes))


def _emit_duplicated_byte_pairs(builder: Any, x: Any) -> Any:
    """Emit the truncation of float32 lanes to bytes, in the order 0, 1, 0, 1, 2, 3, 2, 3, and so on."""
    integers = builder.fptosi(x, INT32_VECTOR_TYPE)
    byte_values = builder.trunc(integers, ir.VectorType(ir.IntType(8), LANE_COUNT))
    indices = [index // 4 * 2 + index % 2 for index in range(2 * LANE_COUNT)]
    return _emit_shuffle(builder, byte_values, byte_values, indices)


def _emit_add_products(builder: Any, sums: Any, x: Any, x_factors: Any, y: Any, y_factors: Any) -> Any:
    x_products = _emit_byte_pair_products(builder, x, x_factors)
    y_products = _emit_byte_pair_products(builder, y, y_factors)
    return _call_uint16_intrinsic(builder, "uadd.sat", sums, builder.add(x_products, y_products))


def _emit_add_shifted(builder: Any, sums: Any, x: Any, shift: Any) -> Any:
    uniform_shift = _emit_shuffle(builder, shift, shift, [0] * UINT16_LANE_COUNT)
    return builder.add(sums, builder.lshr(x, uniform_shift))


def _emit_is_any_below(builder: Any, *vectors: Any) -> Any:
    x, first_limits, second_limits = (builder.bitcast(vector, _UINT16_VECTOR_TYPE) for vector in vectors)
    limits = _call_uint16_intrinsic(builder, "umax", first_limits, second_limits)
    margins = _call_uint16_intrinsic(builder, "usub.sat", limits, x)  # nonzero exactly where x < limits
    margin_bits = builder.bitcast(margins, ir.IntType(16 * UINT16_LANE_COUNT))
    return builder.icmp_unsigned("!=", margin_bits, margin_bits.type(0))


store_byte_pairs = define_store_intrinsic(_emit_duplicated_byte_pairs)
"""`store_byte_pairs(array, index, vector)` rounds float32 lanes in [0, 255] down to bytes and stores them.

Each pair of bytes is written twice and so fills one float32 element, which `broadcast` copies to every uint16 lane.
"""
add_products = _define_uint16_intrinsic(_emit_add_products)
"""`add_products(sums, x, x_factors, y, y_factors)` adds two dot products of byte pairs per lane, with saturation."""
add_shifted = _define_uint16_intrinsic(_emit_add_shifted)
"""`add_shifted(sums, x, shift)` returns `sums + (x >> shift[0])` in each uint16 lane."""
is_any_below = define_vector_intrinsic(_emit_is_any_below, types.boolean)
"""`is_any_below(x, first_limits, second_limits)` returns whether any uint16 lane is below its larger limit."""
