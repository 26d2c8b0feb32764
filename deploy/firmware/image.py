"""What a linked ELF file puts into a microcontroller's memory, and the files that flashing tools take."""

import io
import struct
import zlib
from dataclasses import dataclass
from functools import cached_property

from elftools.elf.constants import SH_FLAGS
from elftools.elf.elffile import ELFFile
from elftools.elf.sections import Section, SymbolTableSection
from intelhex import IntelHex

from ...core.errors import InputError
from .boards import Board

_ERASED = b"\xff"
RP2040_FAMILY = 0xE48B_FF56
_UF2_PAYLOAD = 256
_UF2_BLOCK = struct.Struct("<8I476sI")
_UF2_HAS_FAMILY = 0x2000
_BOOT_CODE = 252


@dataclass(frozen=True)
class Symbol:
    name: str
    address: int
    size: int

    def holds(self, address: int) -> bool:
        return self.address <= address < self.address + self.size


class Image:
    def __init__(self, elf: bytes) -> None:
        self._file = ELFFile(io.BytesIO(elf))
        self._sections = [
            section
            for section in self._file.iter_sections()
            if section["sh_flags"] & SH_FLAGS.SHF_ALLOC and section["sh_size"]
        ]

    @cached_property
    def _pieces(self) -> dict[int, bytes]:
        """Contents by load address. Taken from sections, as a segment may also hold the ELF header."""
        return {
            segment["p_paddr"] + section["sh_offset"] - segment["p_offset"]: section.data()
            for segment in self._file.iter_segments("PT_LOAD")
            for section in self._sections
            if section["sh_type"] != "SHT_NOBITS" and segment.section_in_segment(section)
        }

    @cached_property
    def origin(self) -> int:
        return min(self._pieces)

    def intel_hex(self) -> str:
        """The flash contents as the file that flashers take."""
        contents, text = IntelHex(), io.StringIO()
        contents.frombytes(self.binary, self.origin)
        contents.write_hex_file(text)
        return text.getvalue()

    @cached_property
    def end(self) -> int:
        return max(address + len(content) for address, content in self._pieces.items())

    @property
    def static_ram(self) -> int:
        """Bytes of variables, with the padding between them."""
        spans = [(section["sh_addr"], section["sh_addr"] + section["sh_size"]) for section in self._in_ram]
        return int(max(end for _, end in spans) - min(start for start, _ in spans)) if spans else 0

    @cached_property
    def binary(self) -> bytes:
        """The flash contents, from `origin` on."""
        flash = bytearray(_ERASED * (self.end - self.origin))
        for address, content in self._pieces.items():
            flash[address - self.origin : address - self.origin + len(content)] = content
        return bytes(flash)

    def read(self, address: int, size: int) -> bytes:
        """From the flash, or from the code that the start-up copies to RAM."""
        for start, content in ((self.origin, self.binary), *self._code_in_ram):
            if 0 <= address - start < len(content):
                return content[address - start : address - start + size]
        return b""

    @cached_property
    def _code_in_ram(self) -> list[tuple[int, bytes]]:
        return [
            (one["sh_addr"], one.data()) for one in self._in_ram if one["sh_flags"] & SH_FLAGS.SHF_EXECINSTR
        ]

    @cached_property
    def _in_ram(self) -> list[Section]:
        return [
            section
            for section in self._sections
            if section["sh_flags"] & SH_FLAGS.SHF_WRITE
            or (section["sh_flags"] & SH_FLAGS.SHF_EXECINSTR and section["sh_addr"] not in self._pieces)
        ]

    def word(self, address: int, size: int) -> int:
        """A little-endian number; 0 outside the flash."""
        return int.from_bytes(self.read(address, size), "little")

    @cached_property
    def symbols(self) -> list[Symbol]:
        """A Thumb function's address is given without its lowest bit."""
        return [
            Symbol(
                symbol.name,
                symbol["st_value"] & ~int(symbol["st_info"]["type"] == "STT_FUNC"),
                symbol["st_size"],
            )
            for table in self._file.iter_sections()
            if isinstance(table, SymbolTableSection)
            for symbol in table.iter_symbols()
            if symbol.name and not symbol.name.startswith(("$", ".L")) and isinstance(symbol["st_shndx"], int)
        ]

    def address_of(self, name: str) -> int:
        return {symbol.name: symbol.address for symbol in self.symbols}[name]

    def function_at(self, address: int) -> Symbol:
        holders = [symbol for symbol in self.symbols if symbol.holds(address)]
        return holders[0] if holders else Symbol(f"the code at {address:#x}", address, 0)


def image_files(elf: bytes, image: Image, board: Board) -> dict[str, bytes]:
    """By file name."""
    files = {"monitor.elf": elf, "monitor.hex": image.intel_hex().encode(), "monitor.bin": image.binary}
    if board.uf2_family == RP2040_FAMILY:
        _check_second_stage(image, board)
    if board.uf2_family:
        files["monitor.uf2"] = _uf2(image, board.uf2_family)
    return files


def boot_checksum(code: bytes) -> int:
    """CRC-32/MPEG-2, which is zlib's CRC with every bit in the other order and no final inversion."""
    mirrored = bytes(_mirror(byte, 8) for byte in code)
    return _mirror(zlib.crc32(mirrored) ^ 0xFFFF_FFFF, 32)


def _mirror(value: int, bits: int) -> int:
    return int(f"{value:0{bits}b}"[::-1], 2)


def _check_second_stage(image: Image, board: Board) -> None:
    """With a wrong checksum an RP2040 only shows its drive again, and its emulator runs all the same."""
    right = boot_checksum(image.binary[:_BOOT_CODE])
    if image.word(image.origin + _BOOT_CODE, 4) != right:
        raise InputError(
            f"{board.name}: the RP2040 would not start this image, as the checksum of its first 256 bytes is "
            f"wrong. End boot.S with: .word {right:#010x}"
        )


def _uf2(image: Image, family: int) -> bytes:
    starts = range(0, len(image.binary), _UF2_PAYLOAD)
    return b"".join(
        _UF2_BLOCK.pack(
            0x0A32_4655, 0x9E5D_5157, _UF2_HAS_FAMILY, image.origin + start, _UF2_PAYLOAD, number,
            len(starts), family, image.binary[start : start + _UF2_PAYLOAD].ljust(_UF2_PAYLOAD, b"\xff"),
            0x0AB1_6F30,
        )
        for number, start in enumerate(starts)
    )  # fmt: skip
