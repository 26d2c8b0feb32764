"""Finds text that a report's reader could not read: `assert layout_faults(page) == []`."""

from pathlib import Path

A4_TEXT_WIDTH = 688
"""In CSS pixels: 210 mm, less the page's margins."""

VIEWS = {
    "1920 px": ("screen", 1920, None),
    "1366 px": ("screen", 1366, None),
    "1060 px": ("screen", 1060, None),
    "a tablet": ("screen", 768, ":is(.scroll, .drawing):not(.decision *)"),
    "a phone": ("screen", 375, ":is(.scroll, .drawing):not(.decision *)"),
    "A4": ("print", A4_TEXT_WIDTH, None),
}
"""The medium, the width, and the boxes that may scroll sideways."""

_FIND = Path(__file__).with_suffix(".js").read_text(encoding="utf-8")


def layout_faults(page):
    """Text that overlaps, leaves its box, is cut off or is squeezed, in any of the `VIEWS` of an open page.

    Closed lists are opened, and each figure shows the title that its saved copy has.
    """
    size, faults = page.viewport_size, []
    page.evaluate("document.querySelectorAll('details').forEach(list => list.open = true)")
    page.add_style_tag(content='.drawing [id$="-title"] { display: inline !important; }')
    try:
        for view, (media, width, may_scroll) in VIEWS.items():
            page.emulate_media(media=media)
            page.set_viewport_size({"width": width, "height": 800})
            page.evaluate("scrollTo(0, 0)")
            faults += [f"{view}: {fault}" for fault in page.evaluate(_FIND, may_scroll)]
    finally:
        page.emulate_media(media="null")
        page.set_viewport_size(size)
    return faults
