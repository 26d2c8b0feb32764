"""Flash contents as Intel HEX, the file that flashers take."""

_HEX_LINE = 16


def intel_hex(origin: int, binary: bytes) -> str:
    lines, page, offset = [], 0, 0
    while offset < len(binary):
        address = origin + offset
        if address >> 16 != page:
            page = address >> 16
            lines.append(_hex_record(4, 0, page.to_bytes(2, "big")))
        size = _HEX_LINE - address % _HEX_LINE  # so that no line crosses a 64 KB page
        lines.append(_hex_record(0, address & 0xFFFF, binary[offset : offset + size]))
        offset += size
    return "".join([*lines, _hex_record(1, 0, b"")])


def _hex_record(kind: int, address: int, content: bytes) -> str:
    record = bytes([len(content), *address.to_bytes(2, "big"), kind, *content])
    return f":{record.hex().upper()}{-sum(record) & 0xFF:02X}\n"
