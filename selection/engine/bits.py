"""Bitsets in 64-bit words, for compiled code.

Words are signed: numba turns a mix of signed and unsigned integers into a float.
"""

from collections.abc import Callable
from typing import Any, cast

from numba import types
from numba.extending import intrinsic

from ...core.arrays import Ints
from .jit import inner


def _instruction(emit: Callable[[Any, Any, Any], Any], result: Any = types.int64) -> Callable[[Any], int]:
    def define(_typing: Any, word: Any) -> Any:
        def generate(context: Any, builder: Any, _signature: Any, arguments: Any) -> Any:
            return emit(builder, arguments[0], context.get_constant(types.boolean, False))

        return result(types.int64), generate

    return cast(Callable[[Any], int], intrinsic(define))


popcount = _instruction(lambda builder, word, _: builder.ctpop(word))
trailing_zeros = _instruction(lambda builder, word, false: builder.cttz(word, false))
leading_zeros = _instruction(lambda builder, word, false: builder.ctlz(word, false))
signed = _instruction(lambda _builder, word, _: word)
"""Any integer or truth value as an int64."""
unsigned = _instruction(lambda _builder, word, _: word, types.uint64)
"""For an index in a hot loop: it spares the test for counting from the end."""


@inner
def below(position: int) -> int:
    """The bits that come before a position within its word."""
    return ~(-1 << (position & 63))


@inner
def next_bit(bits: Ints, position: int) -> int:
    """The first set bit at or after `position`. There must be one."""
    index = position >> 6
    word = bits[index] & ~below(position)
    while word == 0:
        index += 1
        word = bits[index]
    return index * 64 + trailing_zeros(word)


@inner
def previous_bit(bits: Ints, position: int) -> int:
    """The last set bit before `position`. There must be one."""
    index = position >> 6
    word = bits[index] & below(position)
    while word == 0:
        index -= 1
        word = bits[index]
    return index * 64 + 63 - leading_zeros(word)
