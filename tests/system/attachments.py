"""Ties to an interface what no tool of the tests can: a BPF program, or a PPPoE session."""

import ctypes
import os
import socket
import struct

LIBC = ctypes.CDLL(None, use_errno=True)
SYS_BPF = 321  # on x86-64, as the lab's guest is
PROG_LOAD, LINK_CREATE = 5, 28
# A program's type, and where it is attached.
XDP, TCX_INGRESS = (6, 37), (3, 46)


def checked(result: int) -> int:
    if result < 0:
        raise OSError(ctypes.get_errno(), os.strerror(ctypes.get_errno()))
    return result


def bpf(command: int, request: bytes) -> int:
    return checked(LIBC.syscall(SYS_BPF, command, request, len(request)))


def attach_program(interface: str, kind: tuple[int, int]) -> int:
    """It passes every frame, and stays until the descriptor is closed."""
    verdict = 2 if kind == XDP else 0
    code = ctypes.create_string_buffer(struct.pack("<BBhiBBhi", 0xB7, 0, 0, verdict, 0x95, 0, 0, 0))
    licence = ctypes.create_string_buffer(b"")
    addresses = ctypes.addressof(code), ctypes.addressof(licence)
    program = bpf(PROG_LOAD, struct.pack("<IIQQ", kind[0], 2, *addresses))
    try:
        index = socket.if_nametoindex(interface)
        return bpf(LINK_CREATE, struct.pack("<IIII", program, index, kind[1], 0))
    finally:
        os.close(program)


def pppoe_session(interface: str) -> socket.socket:
    """As pppd holds one once discovery is over."""
    session = socket.socket(socket.AF_PPPOX, socket.SOCK_STREAM)
    address = struct.pack("=HIH6s16s", socket.AF_PPPOX, 0, 7, b"\2\0\0\0\0\7", interface.encode())
    checked(LIBC.connect(session.fileno(), address, len(address)))
    return session
