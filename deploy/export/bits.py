"""float32 values as the integers that generated C compares, and as C literals."""

import numpy as np


def float_bits(value: float) -> int:
    """The IEEE 754 bit pattern; -0 counts as +0."""
    return int(np.float32(value + 0.0).view(np.uint32))


def word_literal(bits: int) -> str:
    """`UINT32_C` keeps all 32 bits where `int` has 16."""
    return f"UINT32_C(0x{bits & 0xFFFFFFFF:08X})"


def float_literal(value: float) -> str:
    """The shortest decimal that reads back as this float32. C++ before 17 has no hexadecimal floats."""
    return f"{np.float32(value)!s}f"
