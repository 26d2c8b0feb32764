"""Figures once they are drawn. Unlike drawing them, this needs no matplotlib."""

import re
from dataclasses import dataclass
from typing import Literal

ImageFormat = Literal["svg", "png"]
NAMES = (
    "value", "candidates", "pareto", "pareto-3d", "hulls", "winners", "cost-curves", "beta", "bands",
    "confidence", "search", "waveforms", "tree", "drivers", "hil", "history",
)  # fmt: skip
"""Also the names of the saved files."""


@dataclass(frozen=True)
class Picture:
    title: str
    caption: str
    images: dict[ImageFormat, bytes]


def inline_svg(svg: bytes, prefix: str) -> str:
    """For use inside a page, where ids must be unique among all figures."""

    def with_prefix(tag: re.Match[str]) -> str:
        return re.sub(r'( id="|href="#|url\(#)', rf"\g<1>{prefix}-", tag[0])

    text = svg.decode()
    text = re.sub(r"<style.*?</style>", "", text[text.index("<svg") :])  # it would style the whole page
    return re.sub(r"<[^>]*>", with_prefix, text)
