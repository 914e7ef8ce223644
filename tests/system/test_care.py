"""`usbeth doctor`, `tune` and `top` on a running kernel.

The lab has two cores, threaded interrupts, and the adapter on USB 2.
"""

import json
import tempfile
from pathlib import Path
from typing import Any

from bed import BUILD, FAR_IPV4, NEAR_IPV4, BedTest, Machine, wait_until
from benching import running_bench

USBETH = str(BUILD / "usbeth")
NOBODY = "setpriv", "--reuid=65534", "--regid=65534", "--clear-groups"


def ask(*words: str, machine: Machine | None = None) -> Any:
    return json.loads((machine or Machine()).run(USBETH, *words, "--json"))


def interrupt() -> Path:
    rows = [row.split() for row in Path("/proc/interrupts").read_text().splitlines()]
    busiest = max((r for r in rows if "xhci_hcd" in r), key=lambda r: int(r[1]) + int(r[2]))
    return Path("/proc/irq", busiest[0].rstrip(":"))


def cores_of_its_thread() -> str:
    name = f"irq/{interrupt().name}-"
    (thread,) = Machine().run("pgrep", f"^{name}").split()
    return Path(f"/proc/{thread}/status").read_text().split("Cpus_allowed_list:")[1].split()[0]


def settings(interface: str = "eth0") -> dict[str, str]:
    net = Path("/sys/class/net", interface)
    files = [net / "threaded", *net.glob("queues/*/rps_cpus"), interrupt() / "smp_affinity_list"]
    found = {path.name: path.read_text().strip() for path in files}
    return found | {"qdisc": Machine().run("tc", "qdisc", "show", "dev", interface)}


class Doctor(BedTest):
    def test_without_root_it_finds_the_usb_2_link_and_its_snapshot_says_the_same(self) -> None:
        folder = Path(self.enterContext(tempfile.TemporaryDirectory()))
        folder.chmod(0o777)
        # A copy, as the checkout may lie in a folder that only its owner can enter.
        program = str(folder / "usbeth")
        self.bed.near.run("cp", USBETH, program)
        output = Machine(*NOBODY).run(program, "doctor", "--json", "--save", f"{folder}/copy")
        findings = json.loads(output)["findings"]
        by_topic = {each["topic"]: each for each in findings}
        self.assertEqual(by_topic["usb-speed"]["level"], "problem")
        self.assertRegex(by_topic["usb-speed"]["fact"], r"480 Mbit/s.*can do 5000")
        self.assertEqual(by_topic["sharing"]["subject"], f"interrupt {interrupt().name}")
        self.assertEqual(by_topic["permissions"]["level"], "note")
        again = ask("doctor", "--root", f"{folder}/copy")["findings"]
        for each in *findings, *again:
            if each["topic"] in ("interrupt", "carrier", "errors"):  # these go on counting
                del each["fact"]
        self.assertEqual(again, findings)


class Tune(BedTest):
    def tune(self, *options: str) -> list[tuple[str, str]]:
        self.addCleanup(ask, "restore")
        return [(step["step"], step["status"]) for step in ask("tune", *options)["steps"]]

    def test_restore_leaves_every_setting_as_it_was(self) -> None:
        self.bed.near.run("tc", "qdisc", "add", "dev", "eth0", "root", "pfifo", "limit", "77")
        self.addCleanup(self.bed.near.run, "tc", "qdisc", "del", "dev", "eth0", "root")
        before = settings()
        self.assertIn(("rps", "planned"), self.tune("--dry-run"))
        self.assertEqual(settings(), before)

        self.assertIn(("cpu", "refused"), self.tune())
        tuned = settings()
        self.assertEqual(
            [tuned[name] for name in ("smp_affinity_list", "rps_cpus", "threaded")], ["1", "1", "1"]
        )
        self.assertIn("fq_codel", tuned["qdisc"])
        self.assertNotIn("changed", [status for _, status in self.tune()])
        self.tune("--qdisc", "sfq", "--irq-cpu", "0", "--rps-cpus", "0-1")
        self.assertEqual(settings()["rps_cpus"], "3")
        self.assertIn("sfq", settings()["qdisc"])
        self.bed.wait_online()

        self.assertEqual(ask("restore")["failed"], [])
        self.assertEqual(settings(), before)

    def test_where_the_interrupt_will_not_move_its_thread_does(self) -> None:
        affinity = interrupt() / "smp_affinity_list"
        self.addCleanup(affinity.write_text, affinity.read_text())
        affinity.write_text("0")
        self.bed.wait_online()  # the thread follows at the next interrupt
        self.bed.near.run("mount", "--bind", "-o", "ro", str(affinity), str(affinity))
        self.addCleanup(self.bed.near.run, "umount", str(affinity))

        self.assertEqual(self.tune()[:2], [("irq", "refused"), ("irq", "changed")])
        self.bed.wait_online()
        self.assertEqual(cores_of_its_thread(), "1")
        ask("restore")
        self.assertEqual(cores_of_its_thread(), "0")

        with running_bench("--driver kernel-tuned --workload tcp-rx --no-trace") as rig:
            with rig.stopped_in_window():
                during = cores_of_its_thread()
            rig.finish()
        self.assertEqual(during, "1")
        self.assertEqual(cores_of_its_thread(), "0")


class Top(BedTest):
    def test_it_agrees_with_the_rig_on_both_drivers(self) -> None:
        """Both watch the same pings, while the rig is held inside its window."""
        watched = []
        options = "--driver kernel,usbeth --workload mirror --set pps=10 --no-trace"
        with running_bench(options, FAR_IPV4, 2) as rig:
            for _ in "kernel", "usbeth":
                rig.read_until("Type this at the far end")
                self.bed.far.run("ping", "-nq", "-c25", "-l25", NEAR_IPV4)
                with rig.stopped_in_window():
                    watched.append(self.watch_pings())
            runs = rig.finish()["runs"]

        def totals(windows: list[Any]) -> list[int]:
            return [
                sum(w["rx"]["packets"] for w in windows),
                sum(w["tx"]["bytes"] for w in windows),
                sum(
                    w.get("urbs") or (w["rx"]["urbs"] or 0) + (w["tx"]["urbs"] or 0)
                    for w in windows
                ),
                sum(cpu["controller_interrupts"] for w in windows for cpu in w["cpus"]),
            ]

        self.assertEqual([lines[0]["driver"] for lines in watched], ["r8152", "usbeth"])
        for run, lines in zip(runs, watched, strict=True):
            print(run["driver"], "rig", totals([run["window"]]), "top", totals(lines))
            for rigs, tops in zip(totals([run["window"]]), totals(lines), strict=True):
                self.assertGreater(rigs, 1000)
                self.assertAlmostEqual(tops, rigs, delta=rigs / 100)

    def watch_pings(self) -> list[Any]:
        with self.bed.near.background(USBETH, "top", "--json", "--interval", "0.2") as top:
            assert top.stdout
            lines = [json.loads(top.stdout.readline())]
            self.bed.far.run("ping", "-nqf", "-c2000", NEAR_IPV4)
            while sum(line["tx"]["packets"] for line in lines[:-1]) < 2000:
                lines.append(json.loads(top.stdout.readline()))
            return lines


class TopOnATerminal(BedTest):
    def test_it_fits_80_by_24_and_q_quits(self) -> None:
        folder = self.enterContext(tempfile.TemporaryDirectory())
        tmux = Machine("env", "LC_ALL=C.UTF-8", "tmux", "-f", "/dev/null", "-S", f"{folder}/socket")
        command = USBETH, "top", self.bed.interface, "--interval", "0.2"
        tmux.run("new-session", "-d", "-x80", "-y24", *command)
        self.addCleanup(tmux.attempt, "kill-server")
        with self.bed.near.background("ping", "-nq", "-i0.01", "-s1400", "-w30", FAR_IPV4):
            wait_until("a bar", lambda: "█" in tmux.run("capture-pane", "-p"))
            screen = tmux.run("capture-pane", "-p")
        self.assertRegex(screen, r"\Ausbeth top: tap0 on usbeth")
        self.assertRegex(
            screen, rf"\nlink {self.bed.link_speed} Mbit/s, USB 5000 Mbit/s\nlimit: \w"
        )
        self.assertRegex(screen, r"\nreceived .* max +\d+\n")
        self.assertRegex(screen, r"busy +irq +softirq +system +user +processes\nCPU\d")
        self.assertRegex(screen, "(?i)sample")
        tmux.run("send-keys", "q")
        wait_until("its end", lambda: tmux.attempt("has-session").returncode != 0)

    def test_piped_it_prints_plain_lines(self) -> None:
        output = self.bed.near.run(USBETH, "top", self.bed.interface, "--count=2", "--interval=.1")
        heading, *lines = (line.split() for line in output.splitlines())
        self.assertEqual([line[:2] for line in lines], [["tap0", "usbeth"]] * 2)
        row = dict(zip(heading, lines[0], strict=True))
        self.assertEqual((row["link_Mbit"], row["USB_Mbit"]), (str(self.bed.link_speed), "5000"))
