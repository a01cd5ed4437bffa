"""Vector arithmetic that several kernels use: `exp`, `log` and a register-tiled matrix product.

The C library's `exp` and `log` are scalar, so these use range reduction and a polynomial on whole vectors.

`compute_dot_tile` is the micro-kernel of a matrix product. One operand is read as vectors and the other as broadcast
scalars, so the scalar operand can have any strides and needs no packing.
"""

from swarmfit.compiled import Float32Array, inlined
from swarmfit.compiled.simd_float32 import (
    SimdVector,
    add_to_exponent,
    broadcast,
    extract_exponent,
    load,
    multiply_add,
    splat,
)

TILE_SIZE = 6
"""The number of accumulators in `compute_dot_tile`, which is unrolled for this value."""
TileOffsets = tuple[int, int, int, int, int, int]

_LN2 = 0.6931471805599453
_ROUNDING_BIAS = 1.5 * 2**23
"""Adding this to a float32 rounds it to an integer, and leaves that integer in the low bits of the mantissa."""


@inlined
def exp(x: SimdVector) -> SimdVector:
    """Return `e**x` for `|x| <= 87`, with a relative error below 1e-6.

    With `x = n * ln(2) + remainder`, the result is `2**n` times a fifth-degree polynomial in `remainder`.
    """
    biased_exponent = multiply_add(x, 1 / _LN2, _ROUNDING_BIAS)
    exponent = biased_exponent - _ROUNDING_BIAS
    remainder = multiply_add(exponent, -_LN2, x)
    polynomial = multiply_add(remainder, 0.008290314, 0.04189793)
    polynomial = multiply_add(polynomial, remainder, 0.16667636)
    polynomial = multiply_add(polynomial, remainder, 0.4999915)
    polynomial = multiply_add(polynomial, remainder, 0.9999997)
    polynomial = multiply_add(polynomial, remainder, 1.0)
    return add_to_exponent(polynomial, biased_exponent)


@inlined
def log(x: SimdVector) -> SimdVector:
    """Return the natural logarithm of a positive `x`.

    With `x = mantissa * 2**n` for the nearest power of two, the result is `n * ln(2)` plus four terms of the series of
    `2 * atanh((mantissa - 1) / (mantissa + 1))`.
    """
    exponent = extract_exponent(x * 2**0.5)
    mantissa = add_to_exponent(x, _ROUNDING_BIAS - exponent)
    ratio = (mantissa - 1) / (mantissa + 1)
    squared_ratio = ratio * ratio
    series = multiply_add(squared_ratio, 2 / 7, 2 / 5)
    series = multiply_add(series, squared_ratio, 2 / 3)
    series = multiply_add(series, squared_ratio, 2)
    return multiply_add(exponent, _LN2, series * ratio)


@inlined
def compute_dot_tile(
    scalars: Float32Array, offsets: TileOffsets, stride: int, vectors: Float32Array, first_vector: int, term_count: int
) -> tuple[SimdVector, ...]:
    """Return one vector of dot products for each of the six `offsets`.

    It is the sum over `k < term_count` of `scalars[offset + k * stride] * vectors[first_vector + k]`.

    `scalars` is flat, and `vectors` has one vector per row. The six accumulators stay in registers and reuse each
    vector load, which saturates the multiply-add units. A tile of at most four distinct offsets skips the last two.
    """
    sum_0 = sum_1 = sum_2 = sum_3 = sum_4 = sum_5 = splat(0)
    is_short_tile = offsets[4] == offsets[3]
    for k in range(term_count):
        vector = load(vectors, (first_vector + k, 0))
        term_offset = k * stride
        sum_0 = multiply_add(broadcast(scalars, (offsets[0] + term_offset,)), vector, sum_0)
        sum_1 = multiply_add(broadcast(scalars, (offsets[1] + term_offset,)), vector, sum_1)
        sum_2 = multiply_add(broadcast(scalars, (offsets[2] + term_offset,)), vector, sum_2)
        sum_3 = multiply_add(broadcast(scalars, (offsets[3] + term_offset,)), vector, sum_3)
        if not is_short_tile:
            sum_4 = multiply_add(broadcast(scalars, (offsets[4] + term_offset,)), vector, sum_4)
            sum_5 = multiply_add(broadcast(scalars, (offsets[5] + term_offset,)), vector, sum_5)
    return sum_0, sum_1, sum_2, sum_3, sum_4, sum_5


@inlined
def get_tile_offsets(start: int, stride: int, count: int) -> TileOffsets:
    """Return six offsets from `start` in steps of `stride`.

    After `count` offsets the last one repeats, so that a partial tile stays in bounds.
    """
    last_index = count - 1
    return (
        start,
        start + min(1, last_index) * stride,
        start + min(2, last_index) * stride,
        start + min(3, last_index) * stride,
        start + min(4, last_index) * stride,
        start + min(5, last_index) * stride,
    )
