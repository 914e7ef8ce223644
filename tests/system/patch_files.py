"""Made-up firmware in Realtek's container, and what `lab-emulator` reports once it is loaded."""

import hashlib
import lzma
import random
import struct
from dataclasses import dataclass
from pathlib import Path
from typing import Any

BASE_REGISTER, FIRST_BREAKPOINT = 0xFC26, 0xFC28
PHY_VERSION = 0x801E


def _block(kind: int, body: bytes = b"") -> bytes:
    return struct.pack("<II", kind, 8 + len(body)) + body + bytes(-len(body) % 8)


def _code(space: str, address: int, slots: int, noise: random.Random) -> tuple[bytes, Any]:
    # Over 512 bytes, so that it takes more than one request.
    code = noise.randbytes(4 * noise.randrange(130, 200))
    base, enable, version = noise.randrange(1, 0x10000), 0x05, noise.randrange(1, 10)
    breakpoints = [noise.randrange(1, 0x10000) for _ in range(slots)]
    kind, version_register = (1, 0xCFD6) if space == "pla" else (2, 0xCFD7)
    header = struct.pack(
        "<8H16H4xHBx",
        *(64, address, BASE_REGISTER, base, FIRST_BREAKPOINT + 2 * slots, enable),
        *(FIRST_BREAKPOINT, slots, *breakpoints, *[0] * (16 - slots), version_register, version),
    )
    return _block(kind, header + code), {
        "address": address,
        "code": code.hex(),
        "base": base,
        "enable": enable,
        "breakpoints": breakpoints,
        "version": version,
    }


def _rtl8153a_phy(noise: random.Random) -> tuple[bytes, dict[str, Any]]:
    key_address, key, base, enable, before, after = 0x8146, 0x7001, 0x0290, 0x0001, 0x0090, 0x0010
    code = [noise.randrange(0x10000) for _ in range(15)]
    breakpoints = [noise.randrange(1, 0x10000) for _ in range(4)]
    header = (40, 0xA014, 0xA012, base, 0xA01A, enable, 0xB820, before, after, 0, 0xA000, 4)
    blocks = (
        _block(3, struct.pack("<HH4x", key_address, key))
        + _block(5, struct.pack("<31H", *header, *breakpoints, *code))
        + _block(4)
    )
    writes = [
        *([key_address, key], [0xB82E, 1], [0xB820, before], [0xA012, base]),
        *([0xA014, word] for word in code),
        [0xA01A, enable],
        *([0xA000 + 2 * i, value] for i, value in enumerate(breakpoints)),
        *([0xB820, after], [0, 0], [key_address, 0]),
    ]
    return blocks, {"phy": writes}


def _phy_block(
    kind: int, port: int, words: int, noise: random.Random, bare: bool = False
) -> tuple[bytes, Any]:
    """Types 7 to 12. A bare one has its words alone."""
    leading = [] if bare else [[0xA016, kind], [0xA012, noise.randrange(0x10000)]]
    code = [noise.randrange(0x10000) for _ in range(words)]
    count = 0 if bare else noise.randrange(1, 9)
    breakpoints = [[0xA000 + 2 * i, noise.randrange(0x10000)] for i in range(count)]
    # Type 8 has no enable pair, and a block without breakpoints must not use the one it has.
    enable = [0 if kind == 8 else 0xA01A, noise.randrange(1, 0x100)]

    def slots(pairs: list[list[int]], room: int) -> bytes:
        return b"".join(struct.pack("<HH", *pair) for pair in pairs).ljust(4 * room, b"\0")

    body = struct.pack("<HH", 60, port) + slots(leading, 2) + slots(breakpoints, 8)
    body += struct.pack(f"<HHBB2x{words}H", *enable, len(leading), count, *code)
    writes = [*leading, *([port, word] for word in code), *breakpoints]
    return _block(kind, body), writes + ([enable] if count and enable[0] else [])


def _rtl8156a_phy(noise: random.Random) -> tuple[bytes, dict[str, Any]]:
    key_address, key, version = 0x8024, 0x8601, 2
    inside = [
        (_block(3, struct.pack("<HH4x", key_address, key)), [[key_address, key], [0xB82E, 1]]),
        (_block(6, struct.pack("<HHH2x", 0xB820, 0x80, 1)), [[0xB820, 0x90]]),
        *(_phy_block(kind, 0xA014, noise.randrange(20, 60), noise) for kind in (7, 8, 9, 10)),
        _phy_block(11, 0xB87E, 23, noise),
        _phy_block(12, 0x8586, 15, noise),
        _phy_block(12, 0x85A4, 8, noise, bare=True),
        (_block(6, struct.pack("<HHH2x", 0xB820, 0x80, 2)), [[0xB820, 0x10]]),
        (_block(4), [[0, 0], [key_address, 0]]),
    ]
    after, data = _phy_block(12, 0x8625, 40, noise, bare=True)
    blocks = _block(14, struct.pack("<HH4x", PHY_VERSION, version))
    blocks += b"".join(block for block, _ in inside) + after
    writes = [write for _, some in inside for write in some]
    return blocks, {"phy": writes, "phy_data": data, "phy_version": version}


def _rtl8156b_phy(noise: random.Random) -> tuple[bytes, dict[str, Any]]:
    """Three pieces. The later two begin with code for the address that the first has set."""
    window, address, data, version, per_piece = 0xE86C, 0xB436, 0xB438, 0x21, 511
    pairs = [(window, 0xA000), (address, 0xB82E), (data, 1), (address, 0xA014)]
    pairs += [(data, noise.randrange(0x10000)) for _ in range(1030)]
    pairs += [(address, 0xB82E), (data, 0), (window, 0xB000), (0xB820, 0), (window, 0xA000)]
    pairs += [(address, PHY_VERSION), (data, version)]
    script = b"".join(
        struct.pack("<HH", *pair)
        for start in range(0, len(pairs), per_piece)
        for pair in (*pairs[start : start + per_piece], (0xFFFF, 0xFFFF))
    )
    block = _block(13, struct.pack("<HHH6x", 20, version, 0x9A00) + script)
    return block, {"phy_script": script.hex(), "phy_version": version}


# The address and breakpoints of the USB code, the breakpoints of the PLA code, and the PHY's part.
_LAYOUTS = {
    "rtl8153a": (0xF800, 8, 8, _rtl8153a_phy),
    "rtl8153b": (0xE600, 16, 8, None),
    "rtl8153c": (0xE600, 16, 16, None),
    "rtl8156a": (0xE600, 16, 8, _rtl8156a_phy),
    "rtl8156b": (0xE600, 16, 8, _rtl8156b_phy),
}


@dataclass(frozen=True)
class PatchFile:
    content: bytes
    report: dict[str, Any]


def make(name: str) -> PatchFile:
    """For the file of this name, such as "rtl8153b-2"."""
    noise = random.Random(name)
    usb_address, usb_slots, pla_slots, make_phy = _LAYOUTS[name.partition("-")[0]]
    usb, usb_report = _code("usb", usb_address, usb_slots, noise)
    pla, pla_report = _code("pla", 0xF800, pla_slots, noise)
    phy, phy_report = make_phy(noise) if make_phy else (b"", {})
    body = f"{name} test".encode().ljust(32, b"\0") + usb + pla + phy + _block(0)
    report = {"usb": usb_report, "pla": pla_report, **phy_report}
    return PatchFile(hashlib.sha256(body).digest() + body, report)


def path_of(name: str) -> Path:
    return Path(f"/lib/firmware/rtl_nic/{name}.fw")


def install(name: str, packed: bool = False) -> None:
    """Only for the lab's guest, whose firmware folder is empty and its own."""
    path, content = path_of(name), make(name).content
    path.parent.mkdir(exist_ok=True)
    if packed:
        path, content = (
            path.with_suffix(".fw.xz"),
            lzma.compress(content, check=lzma.CHECK_CRC32, preset=0),
        )
    path.write_bytes(content)
