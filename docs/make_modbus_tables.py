"""Writes the register map into docs/protocols.md."""

import re
from pathlib import Path

from rigwatch.deploy.modbus.registers import DETECTOR_BLOCK, REMARKS, REMARKS_BLOCK, places

PAGE = Path(__file__).with_name("protocols.md")


def page() -> str:
    """The page, with tables made from the map itself."""
    lines, table = [], None
    for place in places(1, remarks=True):
        if place.table != table:
            table = place.table
            lines += ["", f"| {table.capitalize()} | Name | Type | Meaning |", "|---|---|---|---|"]
        step = " + N" if table == "coil" else f" + {DETECTOR_BLOCK} N"
        address = f"{place.address}{'' if place.detector is None else step}"
        if place.field in REMARKS:
            address = f"{place.address - DETECTOR_BLOCK} + {DETECTOR_BLOCK} D + {REMARKS_BLOCK} N"
        lines.append(f"| {address} | `{place.field.name}` | {place.field.type} | {place.field.meaning} |")
    tables = "\n".join(
        ["<!-- map -->", "N is the detector's number, and D their count.", *lines, "", "<!-- end of map -->"]
    )
    return re.sub(r"(?s)<!-- map -->.*<!-- end of map -->", tables, PAGE.read_text(encoding="utf-8"))


if __name__ == "__main__":
    PAGE.write_text(page(), encoding="utf-8", newline="\n")
