"""What the far end does for the tests of programs. Each service ends by itself.

Usage: far_services.py multicast | lines | ask-for-lease
"""

import contextlib
import socket
import sys
import time

GROUP, SOURCE_GROUP, GROUP_IPV6 = "239.1.2.3", "232.1.2.3", "ff15::123"
STREAM_PORT, LINES_PORT = 5004, 8000
LLDP, LLDP_GROUP = 0x88CC, bytes.fromhex("0180c200000e")
PAUSE, TURNS = 0.2, 3000


def udp_socket(family: int = socket.AF_INET) -> socket.socket:
    made = socket.socket(family, socket.SOCK_DGRAM)
    made.setsockopt(socket.SOL_SOCKET, socket.SO_BINDTODEVICE, b"wire")
    return made


def multicast() -> None:
    ipv4, ipv6 = udp_socket(), udp_socket(socket.AF_INET6)
    raw = socket.socket(socket.AF_PACKET, socket.SOCK_DGRAM)
    for _ in range(TURNS):
        with contextlib.suppress(OSError):  # the link comes and goes
            for sender, group in (ipv4, GROUP), (ipv4, SOURCE_GROUP), (ipv6, GROUP_IPV6):
                sender.sendto(b"stream", (group, STREAM_PORT))
            raw.sendto(bytes(46), ("wire", LLDP, 0, 0, LLDP_GROUP))
        time.sleep(PAUSE)


def lines() -> None:
    """Its client only listens, so nothing from there could set NAT up again."""
    with socket.create_server(("", LINES_PORT)) as server:
        print(flush=True)
        client = server.accept()[0]
        for _ in range(TURNS):
            client.send(b"line\n")
            time.sleep(PAUSE)


def ask_for_lease() -> None:
    client = udp_socket()
    client.setsockopt(socket.SOL_SOCKET, socket.SO_BROADCAST, 1)
    client.settimeout(1)
    client.bind(("", 68))
    head = b"\1\1\6\0test\0\0\x80\0" + bytes(16) + b"\2\0\0\0\0\7"
    discover = head.ljust(236, b"\0") + b"c\x82Sc\x35\1\1\xff"
    client.sendto(discover.ljust(300, b"\0"), ("255.255.255.255", 67))
    print(socket.inet_ntoa(client.recv(999)[16:20]))


if __name__ == "__main__":
    {"multicast": multicast, "lines": lines, "ask-for-lease": ask_for_lease}[sys.argv[1]]()
