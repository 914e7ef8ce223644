"""Frames move, whatever the rest of usbeth has to wait for."""

import contextlib
import os
import socket
import subprocess

from bed import BUILD, FAR_IPV4, PATIENCE, TAP, BedTest, wait_until


class Control(BedTest):
    """Needs a second adapter."""

    def test_frames_move_while_another_process_holds_rtnl(self) -> None:
        near = self.bed.near
        near.run("lab-fault", "eth1", "control-slow")
        with near.background("ethtool", "eth1") as holder:
            # The driver asks the kernel about its TAP once a second, and so comes to wait too.
            assert self.bed.usbeth
            threads = f"/proc/{self.bed.usbeth.process.pid}/task"
            waiting = f"grep -l '(usbeth-control) D' {threads}/*/stat"
            wait_until("the wait for RTNL", lambda: near.attempt("sh", "-c", waiting).stdout)
            with socket.socket(type=socket.SOCK_RAW, proto=socket.IPPROTO_ICMP) as ping:
                ping.settimeout(PATIENCE)
                for _ in range(20):
                    ping.sendto(b"\x08\x00\xf7\xff\x00\x00\x00\x00", (FAR_IPV4, 0))
                    ping.recv(100)
            self.assertIsNone(holder.poll(), "the answers came only once RTNL was free")
            holder.wait(120)

    def test_frames_move_while_clients_of_the_control_socket_hang(self) -> None:
        with contextlib.ExitStack() as stack:
            for number in range(12):
                client = stack.enter_context(socket.socket(socket.AF_UNIX, socket.SOCK_SEQPACKET))
                client.connect(f"\0usbeth/{TAP}")
                if number % 2:
                    client.send(b"stats")
            self.bed.wait_for_ping(FAR_IPV4)


class Log(BedTest):
    def test_the_link_comes_and_goes_and_the_adapter_is_given_back(self) -> None:
        reader, writer = os.pipe2(os.O_NONBLOCK)
        with contextlib.suppress(BlockingIOError):
            while True:
                os.write(writer, b"\n" * 4096)
        os.set_blocking(writer, True)
        command = [str(BUILD / "usbeth"), "--chip", self.bed.chip, "--tap", TAP]
        with subprocess.Popen(command, stderr=writer) as usbeth:
            try:
                for _ in range(2):
                    wait_until("carrier", lambda: self.bed.has_carrier(TAP))
                    self.bed.wait_for_ping(FAR_IPV4, "-I", TAP)
                    self.bed.near.run("lab-cable", "down")
                    wait_until("the loss of carrier", lambda: not self.bed.has_carrier(TAP))
                    self.bed.near.run("lab-cable", "up", "1000")
                usbeth.terminate()
                self.bed.wait_online()
            finally:
                usbeth.terminate()
                os.close(reader)
                os.close(writer)
        self.assertEqual(usbeth.returncode, 0)
