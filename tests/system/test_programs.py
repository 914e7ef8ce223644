"""Running programs carry on through whatever usbeth does to their interface."""

import contextlib
import os
import select
import signal
import socket
import struct
import subprocess
import sys
import tempfile
from pathlib import Path

import far_services
from bed import FAR_IPV4, NEAR_IPV4, Usbeth, wait_until
from benching import running_bench
from far_services import GROUP, GROUP_IPV6, LLDP, LLDP_GROUP, SOURCE_GROUP, STREAM_PORT
from routing import ADAPTER, UNPACKED, PortTest, new_host
from test_takeover import USBETH

SERVICE = sys.executable, "-B", far_services.__file__
OFFERED = "198.18.0.100"
SOL_PACKET, PACKET_ADD_MEMBERSHIP, IP_ADD_SOURCE_MEMBERSHIP = 263, 1, 39
NAT = """table ip router {
  chain out { type nat hook postrouting priority 100; ip daddr 198.18.0.0/24 masquerade; }
  chain in { type filter hook input priority 0; ct state established accept; tcp sport 8000 drop; }
}"""


def member(group: str, source: str = "") -> socket.socket:
    index = socket.if_nametoindex("eth0")
    family = socket.AF_INET6 if ":" in group else socket.AF_INET
    made = socket.socket(family, socket.SOCK_DGRAM)
    made.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
    made.bind((group, STREAM_PORT))
    address, own = socket.inet_pton(family, group), socket.inet_aton(NEAR_IPV4)
    if family == socket.AF_INET6:
        request = address + struct.pack("i", index)
        made.setsockopt(socket.IPPROTO_IPV6, socket.IPV6_JOIN_GROUP, request)
    elif source:
        request = address + own + socket.inet_aton(source)
        made.setsockopt(socket.IPPROTO_IP, IP_ADD_SOURCE_MEMBERSHIP, request)
    else:
        made.setsockopt(socket.IPPROTO_IP, socket.IP_ADD_MEMBERSHIP, address + own)
    return made


def lldp_listener(interface: str = "eth0") -> socket.socket:
    made = socket.socket(socket.AF_PACKET, socket.SOCK_RAW)
    made.bind((interface, LLDP))
    request = struct.pack("iHH8s", socket.if_nametoindex(interface), 0, 6, LLDP_GROUP)
    made.setsockopt(SOL_PACKET, PACKET_ADD_MEMBERSHIP, request)
    return made


def drain(listener: socket.socket) -> None:
    while select.select([listener], [], [], 0)[0]:
        with contextlib.suppress(OSError):  # one ENETDOWN, as when a link goes down
            listener.recv(2000)


def helper_of(usbeth: Usbeth) -> int:
    pid = usbeth.process.pid
    return int(Path(f"/proc/{pid}/task/{pid}/children").read_text())


class ProgramTest(PortTest):
    """This process is one of the programs."""

    def setUp(self) -> None:
        super().setUp()
        self.enterContext(self.bed.far.background(*SERVICE, "multicast"))
        self.listeners = {
            "IPv4": member(GROUP),
            "a second member": member(GROUP),
            "IPv6": member(GROUP_IPV6),
            "one source": member(SOURCE_GROUP, FAR_IPV4),
            "LLDP": lldp_listener(),
        }
        self.deaf = self.enterContext(member(SOURCE_GROUP, "198.18.0.9"))
        self.addCleanup(self.close_listeners)

    def close_listeners(self) -> None:
        for each in self.listeners.values():
            each.close()

    def check_listeners(self, moment: str, interface: str = "eth0") -> None:
        print(moment, file=sys.stderr)
        for name, listener in self.listeners.items():
            drain(listener)
            self.assertTrue(select.select([listener], [], [], 30)[0], f"{name} {moment}")
            self.assertTrue(listener.recv(2000))
        self.assertFalse(select.select([self.deaf], [], [], 0)[0], "another source got through")
        groups = self.bed.near.run("ip", "maddress", "show", "dev", interface)
        self.assertIn("01:80:c2:00:00:0e\n", groups)
        self.assertIn(f"{GROUP} users 2\n", groups)


class DaemonTest(ProgramTest):
    def output_of(self, *command: str) -> Path:
        """Runs it until the test ends."""
        output = Path(self.folder, f"{len(os.listdir(self.folder))}.log")
        script = f'exec "$@" >{output} 2>&1'
        output.touch()
        self.daemons.append(
            self.enterContext(self.bed.near.background("sh", "-c", script, "-", *command))
        )
        self.addCleanup(lambda: print(*output.read_text().splitlines()[-2:], file=sys.stderr))
        return output

    def start_daemons(self) -> None:
        self.folder = self.enterContext(tempfile.TemporaryDirectory())
        self.daemons: list[subprocess.Popen[str]] = []
        settings, leases = Path(self.folder, "dhcpd.conf"), Path(self.folder, "leases")
        subnet = f"subnet 198.18.0.0 netmask 255.255.255.0 {{ range {OFFERED}; }}"
        settings.write_text(f"ping-check false; {subnet}")
        leases.touch()
        self.output_of(*UNPACKED, *f"dhcpd -4 -d -cf {settings} -lf {leases} --no-pid eth0".split())
        self.captured = self.output_of("tcpdump", "-Z", "root", "-lni", "eth0", f"host {GROUP}")

        lan = new_host("lan")
        self.set_up(
            """ip link add lan0 up type veth peer name pc netns lan
            ip address add 10.0.0.1/24 dev lan0; sysctl -q net.ipv4.conf.all.forwarding=1""",
            "ip link del lan0; ip netns del lan; sysctl -q net.ipv4.conf.all.forwarding=0",
        )
        lan.ip("link set pc up", "address add 10.0.0.2/24 dev pc", "route add default via 10.0.0.1")
        self.load_rules(NAT)
        server = self.enterContext(self.bed.far.background(*SERVICE, "lines"))
        assert server.stdout and server.stdout.readline()
        client = f"exec cat </dev/tcp/{FAR_IPV4}/{far_services.LINES_PORT}"
        self.lines = self.output_of(*lan.prefix, "bash", "-c", client)

    def check(self, moment: str, interface: str = "eth0") -> None:
        self.check_listeners(moment, interface)
        for name, output in ("tcpdump", self.captured), ("the NAT client", self.lines):
            self.wait_to_grow(output, f"{name} {moment}")
        wait_until(
            f"an offer {moment}",
            lambda: self.bed.far.attempt(*SERVICE, "ask-for-lease").stdout == f"{OFFERED}\n",
        )
        (link,) = self.bed.near.ip_json("-details", "link", "show", interface)
        self.assertEqual(link["promiscuity"], 1, moment)
        self.assertEqual([each.poll() for each in self.daemons], [None] * 3, moment)

    def wait_to_grow(self, output: Path, what: str) -> None:
        size = output.stat().st_size
        wait_until(what, lambda: output.stat().st_size > size, 60)


class Daemons(DaemonTest):
    def test_they_last_through_a_takeover_a_bench_run_and_a_kill(self) -> None:
        self.start_daemons()
        self.check("before")
        with self.standing_in():
            self.check("during a takeover")
            self.listeners["a later one"] = lldp_listener()
            self.listeners.pop("LLDP").close()
        self.check("after the hand-back")

        options = "--adapter eth0 --driver usbeth --workload rtt-idle --no-trace"
        with running_bench(options, seconds=0.5) as rig:
            with rig.stopped_in_window():
                self.check("during a bench run")
            rig.finish()
        self.check("after a bench run")

        with self.taken(*ADAPTER, stop=signal.SIGKILL, status=-signal.SIGKILL) as usbeth:
            self.check("under another name", "tap0")
            self.assertNotIn("warning", usbeth.log())
        self.assertEqual(self.bed.near.attempt(USBETH, "restore").stderr, "")
        self.check("after a kill and a restore")


class Sockets(ProgramTest):
    def test_they_are_mended_after_a_capture_and_a_selftest(self) -> None:
        self.bed.near.run(USBETH, "capture", *ADAPTER, "--count", "1", "-w", "/dev/null")
        self.check_listeners("after a capture")
        with subprocess.Popen(
            [USBETH, "selftest", *ADAPTER], stderr=subprocess.PIPE, text=True
        ) as selftest:
            assert selftest.stderr
            self.assertTrue(any("waiting for" in line for line in selftest.stderr))
            selftest.terminate()
        self.check_listeners("after a selftest")

    def test_they_move_to_a_persistent_tap_which_keeps_its_own(self) -> None:
        self.change("tuntap add tap0 mode tap", "link del tap0")
        own = self.enterContext(lldp_listener("tap0"))
        bound = self.listeners["bound to the interface"] = socket.socket(type=socket.SOCK_DGRAM)
        bound.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
        bound.setsockopt(socket.SOL_SOCKET, socket.SO_BINDTODEVICE, b"eth0")
        bound.bind((GROUP, STREAM_PORT))
        with self.taken(*ADAPTER):
            self.assertEqual(self.listeners["LLDP"].getsockname()[0], "tap0")
            own_group = "01:80:c2:00:00:0e users 2"
            self.assertIn(own_group, self.bed.near.run("ip", "maddress", "show", "dev", "tap0"))
            drain(bound)
            self.assertTrue(select.select([bound], [], [], 30)[0])
        self.check_listeners("after the hand-back")
        self.assertEqual(own.getsockname()[0], "tap0")

    def test_restore_mends_them_when_the_helper_was_killed_too(self) -> None:
        with self.taken(*ADAPTER, tap=None, stop=signal.SIGKILL, status=-signal.SIGKILL) as usbeth:
            later = self.listeners["a later one"] = lldp_listener()
            self.listeners.pop("LLDP").close()
            inode = f'"inode":{os.fstat(later.fileno()).st_ino},'
            (journal,) = Path("/run/usbeth/journal").glob("*-sockets-2-1.undo")
            wait_until("the journal to have it", lambda: inode in journal.read_text())
            os.kill(helper_of(usbeth), signal.SIGKILL)
        self.bed.near.run(USBETH, "restore")
        self.check_listeners("after a restore")

    def test_the_helper_keeps_only_the_rights_that_it_needs(self) -> None:
        dac_read_search, net_admin, net_raw, sys_ptrace = (1 << bit for bit in (2, 12, 13, 19))
        with self.standing_in() as usbeth:
            for process, rights in [
                (usbeth.process.pid, net_admin),
                (helper_of(usbeth), dac_read_search | net_admin | net_raw | sys_ptrace),
            ]:
                status = Path(f"/proc/{process}/status").read_text()
                self.assertIn(f"CapPrm:\t{rights:016x}\n", status)
        self.assertFalse(Path(f"/proc/{process}").exists())
