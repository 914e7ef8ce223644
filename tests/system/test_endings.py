"""usbeth gives back a working adapter, under its own name, whatever state it is stopped in."""

import json
import signal

from bed import FAR_IPV4, NEAR_IPV4, Usbeth, wait_until
from benching import running_bench
from routing import ADAPTER, PortTest
from test_takeover import USBETH


class Endings(PortTest):
    def test_stopped_or_killed_while_the_chip_does_not_answer(self) -> None:
        for stop, status in (signal.SIGTERM, 0), (signal.SIGKILL, -signal.SIGKILL):
            with self.taken(*ADAPTER, tap=None, stop=stop, status=status) as usbeth:
                usbeth.wait_for("link up")
                self.lab.inject("control-timeout")
            self.bed.near.run(USBETH, "restore")
            self.bed.wait_for_ping(FAR_IPV4)

    def test_two_that_are_stopped_together_keep_their_names_and_indexes(self) -> None:
        script = "grep . /sys/bus/usb/devices/2-?:1.0/net/*/ifindex"
        before = self.look(script)
        with self.taken(*ADAPTER) as first, self.taken("--port", "2-2", tap="tap1") as second:
            for usbeth in second, first:
                usbeth.process.terminate()
        self.assertEqual(self.look(script), before)


class Killed(PortTest):
    def kill_a_driver(self) -> None:
        with self.taken(*ADAPTER, tap=None, stop=signal.SIGKILL, status=-signal.SIGKILL):
            pass
        wait_until("the TAP to go", lambda: not self.bed.link("eth0"))

    def test_the_interface_stays_down_while_another_has_the_name_in_the_firewall(self) -> None:
        self.load_rules('table inet t { chain c { iifname "eth0" drop; }; }')
        self.kill_a_driver()
        self.bed.near.ip("tuntap add eth0 mode tap")
        done = self.bed.near.attempt(USBETH, "restore")
        self.assertEqual(done.returncode, 1)
        self.assertIn("so it is left down", done.stderr)
        self.assertEqual(self.look("cat /sys/bus/usb/devices/2-1:1.0/net/*/operstate"), "down\n")
        self.bed.near.ip("link del eth0")
        self.bed.near.run(USBETH, "restore")

    def test_an_early_start_carries_on(self) -> None:
        index = self.bed.link("eth0")["ifindex"]
        self.kill_a_driver()
        with self.taken(*ADAPTER, "--early", tap="eth0"):
            self.bed.wait_for_ping(FAR_IPV4)
            self.assertEqual((self.kind(), self.bed.link("eth0")["ifindex"]), ("tun", index))

    def test_restore_tells_of_rules_that_miss_an_interface_set_up_after_a_replug(self) -> None:
        self.load_rules("table inet t { chain c { iif eth0 drop; }; }")
        self.kill_a_driver()
        self.lab.inject("unplug")
        wait_until("the new interface", lambda: self.bed.link("eth0"))
        self.bed.near.ip("link set eth0 up", f"address add {NEAR_IPV4}/24 dev eth0")
        done = self.bed.near.attempt(USBETH, "restore")
        self.assertEqual(done.returncode, 1)
        self.assertIn("some firewall rules for eth0 do not apply", done.stderr)


class Watching(PortTest):
    def tool(self, *words: str) -> dict[str, object]:
        return dict(json.loads(self.bed.near.run(USBETH, *words, "--json")))

    def test_list_top_and_stats_see_a_driver_and_a_capture(self) -> None:
        capture = USBETH, "capture", "--port", "2-2", "-qw", "/dev/null"
        with self.standing_in(), self.bed.near.background(*capture) as capturing:
            wait_until("the capture", lambda: "capture" in self.bed.near.run(USBETH, "list"))
            table = self.bed.near.run(USBETH, "list")
            self.assertRegex(table, r"2-1 .* usbeth +eth0\n2-2 .* usbeth capture +-\n")
            running = [
                {"name": "capture:2-2", "capture": True, "port": "2-2"},
                {"name": "eth0", "capture": False, "port": "2-1"},
            ]
            self.assertEqual(self.tool("list")["running"], running)
            self.assertEqual(self.tool("stats", "--tap", "capture:2-2")["pid"], capturing.pid)
            for name in "eth0", "capture:2-2":
                reading = self.tool("top", name, "--count", "1", "--interval", "0.1")
                self.assertEqual(reading["driver"], "usbeth")
                self.assertIn(name, self.bed.near.attempt(USBETH, "top").stderr)
            capturing.terminate()
            self.assertIn("frames written", capturing.communicate()[0])

    def test_top_follows_an_interface_that_keeps_its_name_and_index(self) -> None:
        top = USBETH, "top", "eth0", "--json", "--interval", "0.3", "--count", "300"
        with self.bed.near.background(*top) as watching:
            assert watching.stdout
            drivers = (json.loads(line)["driver"] for line in watching.stdout)
            kernels = next(drivers)
            with self.standing_in():
                self.assertIn("usbeth", drivers)
            self.assertIn(kernels, drivers)


class Waiting(PortTest):
    def test_it_waits_for_a_modem_that_is_off(self) -> None:
        self.change(f"route add default via {FAR_IPV4}", "route del default")
        self.bed.far.ip("link set wire arp off")
        self.bed.near.ip("neighbour flush dev eth0")
        with Usbeth(*ADAPTER, "--uplink", "--wait", tap=None) as usbeth:
            usbeth.wait_for(f"waiting for an answer from {FAR_IPV4}")
            self.assertEqual(self.kind(), "")
            self.bed.far.ip("link set wire arp on")
            usbeth.wait_for("the uplink works both ways")
            self.assertEqual(usbeth.stop(), 0)

    def test_an_early_tap_outlasts_a_failed_start_and_keeps_the_speed_set_on_it(self) -> None:
        node = "/dev/bus/usb/002/$(printf %03d $(cat /sys/bus/usb/devices/2-2/devnum))"
        self.set_up(f"mount --bind /dev/null {node}", f"umount {node} 2>/dev/null")
        self.addCleanup(
            self.bed.near.ip,
            "link set wan7 down name eth1 up",
            "address add 198.19.0.1/24 dev eth1",
        )
        self.bed.near.ip("address flush dev eth1")
        with Usbeth("--port", "2-2", "--early", tap="wan7") as usbeth:
            usbeth.wait_for("trying again")
            index = self.bed.link("wan7")["ifindex"]
            self.bed.near.shell(f"ethtool -s wan7 advertise 0x008; umount {node}")
            usbeth.wait_for("link up: 100 Mbit/s")
            self.assertEqual(usbeth.stop(), 0)
        self.assertEqual((self.kind("wan7"), self.bed.link("wan7")["ifindex"]), ("", index))

    def test_a_signal_ends_the_wait_for_an_adapter(self) -> None:
        with Usbeth("--port", "9-9", "--early", tap="wan7") as usbeth:
            usbeth.wait_for("waiting for the adapter")
            self.assertEqual(self.kind("wan7"), "tun")
            self.assertRegex(self.bed.near.run(USBETH, "list"), "waiting .* wan7")
            self.assertEqual(usbeth.stop(), 0)
        self.assertEqual(self.bed.link("wan7"), {})


class Bench(PortTest):
    def test_it_compares_drivers_on_a_bridges_port_and_sets_a_changed_run_apart(self) -> None:
        self.set_up(
            """ip link add br0 up type bridge; ip link set eth0 master br0; ip -4 address flush eth0
            ip address add 198.18.0.1/24 dev br0""",
            "ip link del br0; ip address add 198.18.0.1/24 dev eth0; tc qdisc del dev eth0 root",
        )
        options = "--adapter eth0 --driver usbeth,kernel --workload tcp-rx,rtt-idle --no-trace"
        with running_bench(options, seconds=0.5) as rig:
            rig.read_until("[eth0 2/4")
            with rig.stopped_in_window():
                self.bed.near.run(
                    "tc", "qdisc", "add", "dev", "eth0", "root", "handle", "1:", "sfq"
                )
            runs = rig.finish()["runs"]
        self.assertEqual([run["status"] for run in runs], ["ok"] * 4, rig.log)
        set_ups = [run["workload"].get("parameters", {}).get("set-up") for run in runs]
        self.assertEqual(set_ups[:3], [None] * 3)
        self.assertRegex(set_ups[3], "sfq.* of eth0 is new")
        self.assertIn("these runs are reported apart", rig.log)
