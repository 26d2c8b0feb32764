"""Values as C literals, and the templates that all generated C comes from."""

import json
import re
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from ...core.errors import InputError
from ...core.models.tree import FLOAT32_MAX

if TYPE_CHECKING:
    from jinja2 import Environment


def render(template: Path, /, **fields: object) -> str:
    """Fill in a Jinja `template`. It may extend another in its folder, and use the filters below."""
    return _templates(template.parent).get_template(template.name).render(fields)


@cache
def _templates(folder: Path) -> "Environment":
    from jinja2 import Environment, FileSystemLoader, StrictUndefined

    templates = Environment(
        loader=FileSystemLoader(folder),
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        keep_trailing_newline=True,
    )
    templates.filters |= {
        "c_float": float_literal,
        "c_word": word_literal,
        "c_string": _string_literal,
        "c_bytes": _bytes_literal,
        "commented": _commented,
        "width": _width,
    }
    return templates


def float_bits(value: float) -> int:
    """The IEEE 754 bit pattern; -0 counts as +0."""
    return int(np.float32(value + 0.0).view(np.uint32))


def word_literal(bits: int) -> str:
    """`UINT32_C` keeps all 32 bits where `int` has 16."""
    return f"UINT32_C(0x{bits & 0xFFFFFFFF:08X})"


def float_literal(value: float) -> str:
    """The shortest decimal that reads back as this float32. C++ before 17 has no hexadecimal floats."""
    if abs(value) > FLOAT32_MAX:
        raise InputError(f"{value:g} is too large for a device's float32. Give the study smaller units.")
    return f"{np.float32(value)!s}f"


def _string_literal(text: str) -> str:
    """Octal escapes end after three digits, so nothing in the text can run on into code."""
    plain = re.compile(rb"[\w .\-]")
    return '"' + "".join(chr(b) if plain.match(bytes([b])) else f"\\{b:03o}" for b in text.encode()) + '"'


def _bytes_literal(hexadecimal: str) -> str:
    return "{" + ", ".join(f"0x{byte:02X}" for byte in bytes.fromhex(hexadecimal)) + "}"


def _commented(text: str) -> str:
    """A JSON string in ASCII that can neither end a C comment, open one, nor form a trigraph."""
    return json.dumps(text).replace("*", r"\u002a").replace("??", r"?\u003f")


def _width(values: list[int]) -> int:
    """The bits of the smallest unsigned C type that holds them all."""
    return next(bits for bits in (8, 16, 32) if max(values) < 1 << bits)
