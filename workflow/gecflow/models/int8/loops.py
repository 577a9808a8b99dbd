"""The work between two int8 products, as loops that Numba compiles.

Rounding to int8 turns a difference in a float's last bit into one of a percent. PyTorch's last bits depend on a
batch's size and padding, so with its operations an output would depend on its batch. Each loop here computes a row in
the same way whatever the other rows are.

The loops share one file because Numba compiles a function again only when its own file changes, and would not notice
an edit to a function that it calls in another file.
"""

from typing import Any

import numba
import numpy as np
from llvmlite import ir
from numba import prange
from numba.extending import intrinsic
from numpy.typing import NDArray

Floats = NDArray[np.float32]

ZERO_POINT = 128
# A number is spread over 2 ** MIXING_PASSES places. Each pass also doubles the row's squared length.
MIXING_PASSES = 6
_BLOCK = 32  # products that are summed at once; the widths of attention heads are mostly multiples of it

# No fastmath: it lets the compiler order a sum one way in a loop that it has just compiled, and another way in the
# copy that later runs load from the cache. The first run on a machine would give other outputs than the second.
_OPTIONS: dict[str, Any] = {"cache": True, "error_model": "numpy"}
_within_a_row, _over_rows = numba.njit(**_OPTIONS), numba.njit(parallel=True, **_OPTIONS)
numba.config.THREADING_LAYER_PRIORITY = ["omp", "tbb", "workqueue"]  # type: ignore[attr-defined]  # PyTorch's threads
_F = np.float32  # a bare constant would be a float64, and halve a loop's speed


@_over_rows
def quantise(rows: Floats, levels: int, out: NDArray[np.uint8], scales: Floats) -> None:
    """Mix each row, and round it to `levels` steps on each side of ZERO_POINT. `out` has an even width."""
    for row in prange(len(rows)):
        mixed = _mix(rows[row], out.shape[1])
        scales[row] = _largest_magnitude(mixed) / _F(levels)
        steps_per_unit, rounded = _F(1) / max(scales[row], _F(1e-30)), out[row]
        for column in range(len(mixed)):
            rounded[column] = np.int32(mixed[column] * steps_per_unit + _F(ZERO_POINT + 0.5))


@_over_rows
def rescale(products: Floats, offsets: Floats, scales: Floats, bias: Floats) -> None:
    for row in prange(len(products)):
        cells, scale = products[row], scales[row]
        for column in range(len(cells)):
            cells[column] = (cells[column] - offsets[column]) * scale + bias[column]


@_over_rows
def normalise(rows: Floats, centres: bool, epsilon: float, weight: Floats, bias: Floats, out: Floats) -> None:
    """LayerNorm if it `centres`, and else RMSNorm."""
    for row in prange(len(rows)):
        _normalise(rows[row], centres, _F(epsilon), weight, bias, out[row])


@_over_rows
def activate(rows: Floats, linear: float, cubic: float, out: Floats) -> None:
    """x · sigmoid(linear · x + cubic · x³), or ReLU if `linear` is 0. Rows twice as wide as `out` are gated."""
    for row in prange(len(rows)):
        _activate(rows[row], _F(linear), _F(cubic), out[row])


@_over_rows
def multiply_rectified(rows: Floats, weights: NDArray[np.int8], scales: Floats, bias: Floats, out: Floats) -> None:
    """ReLU(rows) · weights + bias, reading only the weights [inputs, outputs] of inputs that are not 0."""
    for row in prange(len(rows)):
        _multiply_rectified(rows[row], weights, scales, bias, out[row])


@_over_rows
def attend(
    queries: Floats,
    keys: tuple[Floats, ...],
    values: tuple[Floats, ...],
    indexes: tuple[NDArray[np.int64], ...],
    bias: Floats,
    out: Floats,
    cap: float = 0.0,
) -> None:
    """Row r attends over the rows `indexes[m][r]` of each memory m, under one softmax.

    `queries` and `out` are [rows, H, D], keys and values [any, G, D], and `bias` [rows, H or 1, listed in all].
    With a `cap`, each score is bent to stay below it, as in Gemma 2.
    """
    for row in prange(len(queries)):
        _attend(queries[row], keys, values, indexes, np.int64(row), bias[row], _F(cap), out[row])


@_within_a_row
def _mix(row: Floats, width: int) -> Floats:
    """Walsh-Hadamard butterflies: a rotation that spreads an outlier, which would otherwise use all of int8's range."""
    mixed, spare, half = np.zeros(width, np.float32), np.empty(width, np.float32), width // 2
    for column in range(len(row)):
        mixed[column] = row[column]
    for _ in range(MIXING_PASSES):
        low, high = mixed[:half], mixed[half:]
        for column in range(half):
            spare[2 * column], spare[2 * column + 1] = low[column] + high[column], low[column] - high[column]
        mixed, spare = spare, mixed
    return mixed


@_within_a_row
def _largest_magnitude(row: Floats) -> np.float32:
    """Compares the floats' bits as integers. That order is the magnitudes', with NaN on top, and it vectorises."""
    bits, largest = row.view(np.int32), np.int32(0)
    for column in range(len(bits)):
        largest = max(largest, np.int32(bits[column] & 0x7FFFFFFF))
    return np.int32(largest).view(np.float32)


@_within_a_row
def _exp(x: np.float32) -> np.float32:
    """The exponential to six digits. A loop that called the C library's `exp` could not be vectorised."""
    x = min(max(x, _F(-80)), _F(80))
    twos = np.floor(x * _F(1.44269504) + _F(0.5))
    rest, series = x - twos * _F(0.69314718), _F(1)
    for term in range(6, 0, -1):
        series = _F(1) + series * rest * _F(1 / term)
    return series * np.int32((np.int32(twos) + 127) << 23).view(np.float32)  # 2 ** twos, from its exponent's bits


@intrinsic
def _dot_of_block(_typing: Any, left: Any, right: Any) -> Any:
    """The dot product of the _BLOCK floats at each of two addresses, summed by adding one half to the other.

    Numba can vectorise a sum only if it may reorder it, so this one is given to LLVM as vectors.
    """

    def generate(_context: Any, builder: Any, _signature: Any, addresses: Any) -> Any:
        block, lane, width = ir.VectorType(ir.FloatType(), _BLOCK), ir.IntType(32), _BLOCK
        sums = builder.fmul(*(builder.load(builder.inttoptr(one, block.as_pointer()), align=4) for one in addresses))
        while width := width // 2:
            halves = (ir.Constant(ir.VectorType(lane, width), [*range(first, first + width)]) for first in (0, width))
            sums = builder.fadd(*[builder.shuffle_vector(sums, sums, half) for half in halves])
        return builder.extract_element(sums, lane(0))

    return numba.float32(left, right), generate


@numba.njit("float32(float32[::1], float32[::1])", forceinline=True, **_OPTIONS)
def _dot(left: Floats, right: Floats) -> np.float32:
    """The signature refuses any other rows, whose addresses would be misread."""
    total, in_blocks = _F(0), len(left) // _BLOCK * _BLOCK
    for first in range(0, in_blocks, _BLOCK):
        total += _dot_of_block(left[first:].ctypes.data, right[first:].ctypes.data)  # type: ignore[call-arg]
    for column in range(in_blocks, len(left)):
        total += left[column] * right[column]
    return total


@_within_a_row
def _normalise(row: Floats, centres: bool, epsilon: np.float32, weight: Floats, bias: Floats, out: Floats) -> None:
    mean = row.sum() / _F(len(row)) if centres else _F(0)
    for column in range(len(row)):
        out[column] = row[column] - mean
    scale = _F(1) / np.sqrt(_dot(out, out) / _F(len(row)) + epsilon)
    for column in range(len(row)):
        out[column] = out[column] * scale * weight[column] + bias[column]


@_within_a_row
def _activate(row: Floats, linear: np.float32, cubic: np.float32, out: Floats) -> None:
    if linear:
        for column in range(len(out)):
            x = row[column]
            out[column] = x / (_F(1) + _exp(-x * (linear + cubic * x * x)))
    else:
        for column in range(len(out)):
            out[column] = _F(0) if row[column] < 0 else row[column]
    gated = row[len(out) :]
    for column in range(len(gated)):
        out[column] *= gated[column]


@_within_a_row
def _multiply_rectified(row: Floats, weights: NDArray[np.int8], scales: Floats, bias: Floats, out: Floats) -> None:
    active, factors, count = np.empty(len(row) + 4, np.int64), np.empty(len(row) + 4, np.float32), 0
    for unit in range(len(row)):
        active[count] = unit
        count += not row[unit] <= 0  # NaN is kept. An `if` here would be mispredicted all the time.
    for term in range(count):
        factors[term] = row[active[term]] * scales[active[term]]
    active[count : count + 4], factors[count : count + 4] = 0, 0
    for column in range(len(out)):
        out[column] = bias[column]
    for term in range(0, count, 4):  # four at a time, so that `out` is read and written less
        w, x = weights[active[term]], weights[active[term + 1]]
        y, z = weights[active[term + 2]], weights[active[term + 3]]
        a, b, c, d = factors[term], factors[term + 1], factors[term + 2], factors[term + 3]
        for column in range(len(out)):
            out[column] += a * _F(w[column]) + b * _F(x[column]) + c * _F(y[column]) + d * _F(z[column])


@_within_a_row
def _attend(
    query: Floats,
    keys: tuple[Floats, ...],
    values: tuple[Floats, ...],
    indexes: tuple[NDArray[np.int64], ...],
    row: int,
    bias: Floats,
    cap: np.float32,
    out: Floats,
) -> None:
    heads, width = query.shape
    group_of_head = np.arange(heads) // (heads // keys[0].shape[1])
    # What is masked is left out, so that the sums below have the same terms however the batch is padded.
    weights, read, ends = np.empty((heads, bias.shape[1]), np.float32), np.empty(bias.shape[1], np.int64), [0]
    listed = count = 0
    for memory in range(len(keys)):
        for place in indexes[memory][row]:
            if bias[0, listed] > -np.inf:
                key = keys[memory][place]
                for head in range(heads):
                    score = _dot(query[head], key[group_of_head[head]])
                    if cap:
                        score = cap * np.tanh(score / cap)
                    weights[head, count] = score + bias[min(head, len(bias) - 1), listed]
                read[count] = place
                count += 1
            listed += 1
        ends.append(count)
    for head in range(heads):
        _softmax(weights[head, :count])
    out[:] = 0
    for memory in range(len(values)):
        for term in range(ends[memory], ends[memory + 1]):
            value = values[memory][read[term]]
            for head in range(heads):
                weight, group = weights[head, term], group_of_head[head]
                for column in range(width):
                    out[head, column] += weight * value[group, column]


@_within_a_row
def _softmax(scores: Floats) -> None:
    highest = _F(-np.inf)
    for score in scores:
        highest = max(highest, score)
    for term in range(len(scores)):
        scores[term] = _exp(scores[term] - highest)
    share = _F(1) / scores.sum()
    for term in range(len(scores)):
        scores[term] *= share
