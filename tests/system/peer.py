"""Both halves of the tests' traffic. The near end imports this file; the far end runs it.

Usage: peer.py FUNCTION JSON_ARGUMENTS. A serving function prints "ready" once it listens. The
result follows as JSON.
"""

import contextlib
import fcntl
import hashlib
import json
import random
import select
import socket
import struct
import sys
import time
from collections.abc import Callable
from typing import Any

PORT = 7000
TIMEOUT = 30.0
ECHO_TIMEOUT = 90.0  # TCP backs off for about as long as an outage lasted
EXPERIMENTAL_TYPE = b"\x88\xb5"
VLAN_TYPE = b"\x81\x00"
LONGEST_UNTAGGED = 1514

ETH_P_ALL = 3
SO_RCVBUFFORCE = 33
SOL_PACKET, PACKET_AUXDATA, PACKET_IGNORE_OUTGOING = 263, 8, 23
TP_STATUS_VLAN_VALID = 1 << 4
TUNSETIFF, IFF_TAP_NO_PI = 0x400454CA, 0x1002


def mac_bytes(text: str) -> bytes:
    return bytes.fromhex(text.replace(":", ""))


def family_of(address: str) -> socket.AddressFamily:
    return socket.AF_INET6 if ":" in address else socket.AF_INET


def say_ready() -> None:
    print("ready", flush=True)


def send_stream(connection: socket.socket, size: int, seed: int) -> str:
    """Returns the SHA-256. No two blocks are alike, so a swap changes it too."""
    block = 256 * 1024
    noise = memoryview(random.Random(seed).randbytes(block + size // block + 1))
    digest = hashlib.sha256()
    for shift, sent in enumerate(range(0, size, block)):
        data = noise[shift : shift + min(block, size - sent)]
        digest.update(data)
        connection.sendall(data)
    connection.shutdown(socket.SHUT_WR)
    return digest.hexdigest()


def receive_stream(connection: socket.socket) -> str:
    digest = hashlib.sha256()
    buffer = memoryview(bytearray(1 << 20))
    while count := connection.recv_into(buffer):
        digest.update(buffer[:count])
    return digest.hexdigest()


def serve_stream(address: str, size: int) -> list[str]:
    """Receives a stream, sends one back, and returns the two hashes."""
    with socket.create_server((address, PORT), family=family_of(address)) as server:
        server.settimeout(TIMEOUT)
        say_ready()
        with server.accept()[0] as connection:
            connection.settimeout(TIMEOUT)
            return [receive_stream(connection), send_stream(connection, size, seed=2)]


def serve_echo(address: str) -> None:
    with socket.create_server((address, PORT), family=family_of(address)) as server:
        server.settimeout(TIMEOUT)
        server.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, 16384)
        server.setsockopt(socket.SOL_SOCKET, socket.SO_SNDBUF, 16384)
        say_ready()
        with server.accept()[0] as connection:
            connection.settimeout(ECHO_TIMEOUT)
            while data := connection.recv(65536):
                connection.sendall(data)


def serve_datagrams(address: str, count: int) -> None:
    """Answers each with its bytes reversed."""
    with socket.socket(family_of(address), socket.SOCK_DGRAM) as server:
        server.settimeout(TIMEOUT)
        server.bind((address, PORT))
        say_ready()
        for _ in range(count):
            data, sender = server.recvfrom(65536)
            server.sendto(data[::-1], sender)


def send_datagrams(address: str, count: int) -> None:
    """Of one length, and then one to the next port, to mark the end."""
    with socket.socket(family_of(address), socket.SOCK_DGRAM) as sender:
        sender.connect((address, PORT))  # so that their IDs count up
        for number in range(count):
            sender.send(b"AB"[number % 2 :][:1] * 100)
        sender.sendto(b".", (address, PORT + 1))


def send_to_group(group: str, text: str) -> None:
    index = socket.if_nametoindex("wire")
    with socket.socket(family_of(group), socket.SOCK_DGRAM) as sender:
        sender.setsockopt(socket.SOL_SOCKET, socket.SO_BINDTODEVICE, b"wire")
        scope = (0, index) if ":" in group else ()
        sender.sendto(text.encode(), (group, PORT, *scope))


class RawPort(contextlib.AbstractContextManager["RawPort"]):
    """Sends and receives whole frames on an interface."""

    def __init__(self, interface: str, only_type: bytes = b"") -> None:
        self.socket = socket.socket(socket.AF_PACKET, socket.SOCK_RAW)
        self.socket.setsockopt(SOL_PACKET, PACKET_AUXDATA, 1)
        self.socket.setsockopt(SOL_PACKET, PACKET_IGNORE_OUTGOING, 1)
        # ax88179_178a charges a socket the whole URB for each frame.
        with contextlib.suppress(PermissionError):
            self.socket.setsockopt(socket.SOL_SOCKET, SO_RCVBUFFORCE, 1 << 22)
        self.socket.settimeout(TIMEOUT)
        self.socket.bind((interface, int.from_bytes(only_type) or ETH_P_ALL))
        self.mac: bytes = self.socket.getsockname()[4]

    def __exit__(self, *_: object) -> None:
        self.socket.close()

    def send(self, frames: list[bytes]) -> None:
        for frame in frames:
            self.socket.send(frame)

    def receive_any(self) -> bytes:
        """The next frame, with any VLAN tag that the kernel took off."""
        frame, notes, _, _ = self.socket.recvmsg(16384, 64)
        status, tag, kind = struct.unpack("I12xHH", notes[0][2])
        if status & TP_STATUS_VLAN_VALID:
            return frame[:12] + struct.pack("!HH", kind, tag) + frame[12:]
        return frame

    def receive(self) -> bytes:
        """The next frame of the experimental type."""
        while True:
            frame = self.receive_any()
            if frame.startswith(EXPERIMENTAL_TYPE, 16 if frame[12:14] == VLAN_TYPE else 12):
                return frame

    def expect(self, frames: list[bytes]) -> None:
        for expected in frames:
            try:
                frame = self.receive()
            except TimeoutError:
                raise AssertionError(f"the frame of {len(expected)} bytes never came") from None
            if frame != expected:
                raise AssertionError(
                    f"expected {len(expected)} bytes and got {len(frame)}:\n"
                    f"{expected.hex()}\n{frame.hex()}"
                )


def make_frames(to: bytes, source: bytes, lengths: list[int]) -> list[bytes]:
    """Each is unlike any other. Linux sends one past the MTU only if it has a VLAN tag."""
    frames = []
    for length in lengths:
        tag = VLAN_TYPE + b"\x20\x2a" if length > LONGEST_UNTAGGED else b""
        header = to + source + tag + EXPERIMENTAL_TYPE
        frames.append(
            header + hashlib.shake_128(b"%b%d" % (to, length)).digest(length - len(header))
        )
    return frames


def serve_frames(near_mac: str, bursts: list[list[int]]) -> None:
    """Checks each burst, and answers it with other frames of the same lengths."""
    with RawPort("wire") as port:
        say_ready()
        for lengths in bursts:
            port.expect(make_frames(port.mac, mac_bytes(near_mac), lengths))
            port.send(make_frames(mac_bytes(near_mac), port.mac, lengths))


def exchange_numbered(interface: str, to: str, seconds: float, announce: bool = True) -> int:
    """Sends frames whose bytes follow from their number, and counts and checks those that come.

    A full queue may drop some, but none may change or overtake another.
    """
    noise = random.Random(3).randbytes(4096)

    def body(number: int) -> bytes:
        start = number % 2039
        return struct.pack("!Q", number) + noise[start : start + 38 + number * 7 % 1455]

    with RawPort(interface, EXPERIMENTAL_TYPE) as port:
        if announce:
            say_ready()
        header = mac_bytes(to) + port.mac + EXPERIMENTAL_TYPE
        sent, received, last = 0, 0, -1
        end = time.monotonic() + seconds
        while time.monotonic() < end:
            with contextlib.suppress(OSError):  # the queue is full
                port.send([header + body(sent + i) for i in range(20)])
            sent += 20
            time.sleep(0.005)
            while select.select([port.socket], [], [], 0)[0]:
                payload = port.receive_any()[14:]
                number = struct.unpack_from("!Q", payload)[0]
                assert payload == body(number), f"frame {number} changed"
                assert number > last, f"frame {number} came after {last}"
                received, last = received + 1, number
    return received


def serve_vlan(name: str, vlan: int) -> None:
    """A VLAN interface on the wire, for ever. The host's own kernel may have none."""
    tag = VLAN_TYPE + struct.pack("!H", vlan)
    with RawPort("wire") as wire, open("/dev/net/tun", "r+b", buffering=0) as inner:
        fcntl.ioctl(inner, TUNSETIFF, struct.pack("16sH22x", name.encode(), IFF_TAP_NO_PI))
        say_ready()
        while True:
            if inner in select.select([inner, wire.socket], [], [])[0]:
                frame = inner.read(16384)
                wire.send([frame[:12] + tag + frame[12:]])
            elif (frame := wire.receive_any())[12:16] == tag:
                with contextlib.suppress(OSError):  # it is not up yet
                    inner.write(frame[:12] + frame[16:])


def send_frames(frames: list[str]) -> None:
    with RawPort("wire") as port:
        port.send([bytes.fromhex(frame) for frame in frames])


def serve_bursts() -> None:
    """60-byte frames for somebody else, in bursts that tcpdump can keep up with."""
    frames = make_frames(mac_bytes("02:00:00:00:00:77"), mac_bytes("02:00:00:00:00:99"), [60] * 64)
    with RawPort("wire") as port:
        say_ready()
        deadline = time.monotonic() + 300
        while time.monotonic() < deadline:
            port.send(frames)
            time.sleep(0.004)


if __name__ == "__main__":
    function: Callable[..., Any] = globals()[sys.argv[1]]
    print(json.dumps(function(*json.loads(sys.argv[2]))))
