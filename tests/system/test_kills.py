"""Whichever step a command is killed at, `usbeth restore` puts the machine back as it was.

kill_at_step.cpp numbers the calls that change the machine. Each command runs once to list them,
and then again for each, killed just before it. The lab has three cores, and an RTL8153 or
for BetweenDrivers an RTL8156.
"""

import json
import os
import re
import shutil
import signal
import subprocess
import sys
import tempfile
from collections.abc import Callable
from pathlib import Path
from typing import Any

from bed import BUILD, FAR_IPV4, BedTest, Usbeth
from benching import BRIEF, running_bench

USBETH = str(BUILD / "usbeth")
NET = Path("/sys/class/net/eth0")
RULE, COPY = Path("/etc/udev/rules.d/90-usbeth-tune.rules"), Path("/lib/udev/usbeth-tune")
STATE = """
# An interface that is down shows its default qdisc as noop, until it next comes up.
ip -d -o link | sed -E 's/NO-CARRIER,|,LOWER_UP|,M-DOWN|state [A-Z]+//g
  /: tap0:/s/qdisc noop/qdisc fq_codel/' | sort
ip -o address | sed -E '/ fe80:/d; s/^[0-9]+: //; s/ tentative//' | sort
ip route show table all | sed -E '/fe80:|ff00:/d; s/ linkdown//' | sort
tc qdisc show dev eth0; ethtool -k eth0; ethtool -k tap0 | cut -d' ' -f1,2; ethtool tap0
cd /sys/class/net/eth0 && grep . threaded queues/rx-0/rps_cpus
grep -rs . /proc/sys/net/ipv4/conf/all /proc/sys/net/ipv4/conf/eth0 /proc/irq/*/smp_affinity_list
cat /sys/bus/usb/devices/2-1/bConfigurationValue
cat /sys/bus/usb/devices/usb2/*/usb2-port1/usb3_lpm_permit
find /run/usbeth /etc/udev /lib/udev -type f
"""


def napi_cores() -> set[int]:
    (thread,) = subprocess.check_output(["pgrep", "^napi/eth0-"]).split()
    return os.sched_getaffinity(int(thread))


class KillTest(BedTest):
    def setUp(self) -> None:
        super().setUp()
        self.folder = Path(self.enterContext(tempfile.TemporaryDirectory()))
        for folder in "/etc/udev", "/lib/udev":
            self.change(f"mount -t tmpfs -o mode=755 none {folder}", f"umount {folder}")

    def change(self, do: str, undo: str) -> None:
        self.bed.near.run("sh", "-ec", do)
        self.addCleanup(self.bed.near.run, "sh", "-ec", undo)

    def tune_by_hand(self) -> None:
        """What the kernel's driver forgets when usbeth takes the adapter."""
        self.change(
            f"ethtool -K eth0 gro off; echo 2 >{NET}/queues/rx-0/rps_cpus",
            f"ethtool -K eth0 gro on; echo 0 >{NET}/queues/rx-0/rps_cpus",
        )

    def configure_a_router(self) -> None:
        self.change(
            "ip link set eth0 mtu 1400; ip link add v5 link eth0 up type vlan id 5; "
            "ip address add 10.5.0.1/24 dev v5; ip route add 10.60.0.0/16 via 10.5.0.2; "
            f"ip route add default via {FAR_IPV4}; tc qdisc add dev eth0 root handle 1: sfq",
            "ip link del v5; ip route del default; ip link set eth0 mtu 1500; "
            "tc qdisc del dev eth0 root",
        )

    def state(self) -> list[str]:
        return self.bed.near.attempt("sh", "-c", STATE).stdout.splitlines()

    def restore(self) -> None:
        self.bed.near.run(USBETH, "restore")


class StepTest(KillTest):
    ending: signal.Signals = signal.SIGKILL

    def choose(self, steps: list[str]) -> list[int]:
        return list(range(len(steps)))

    def run_until(self, kill_at: int, command: list[str]) -> tuple[int, list[str]]:
        """Returns the exit status and the steps taken. A driver is stopped once it drives."""
        log = self.folder / "steps"
        log.write_text("")
        preload = BUILD / "tests/system/libkill_at_step.so"
        variables = {"LD_PRELOAD": str(preload), "KILL_AT_STEP": str(kill_at), "STEP_LOG": str(log)}
        variables["STEP_SIGNAL"] = str(self.ending.value)
        with subprocess.Popen(
            command,
            env=os.environ | variables,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
        ) as process:
            assert process.stdout
            for line in process.stdout:
                if "driving the" in line:
                    process.terminate()
        return process.returncode, log.read_text().splitlines()

    def check(self, command: list[str], prepare: Callable[[], object] = lambda: None) -> None:
        before = self.state()
        prepare()
        status, steps = self.run_until(0, command)
        self.assertEqual(status, 0, steps)
        self.restore()
        self.assertEqual(self.state(), before)
        chosen, killed = self.choose(steps), 0
        for index in chosen:
            prepare()
            status, taken = self.run_until(index + 1, command)
            if self.ending == signal.SIGKILL:
                killed += status == -signal.SIGKILL
                self.restore()
            else:
                killed += len(taken) > index
            self.assertCountEqual(self.state(), before, f"killed at {index + 1}: {steps[index]}")
            print(f"step {index + 1} of {len(steps)} is undone", file=sys.stderr)
        print(f"killed at {killed} of {len(steps)} steps", file=sys.stderr)
        # A run can be a step or two shorter than the first, as when a ping needs no second try.
        self.assertGreaterEqual(killed, max(len(chosen) - 2, 1))


class EveryStep(StepTest):
    def test_the_driver_on_a_persistent_tap(self) -> None:
        self.configure_a_router()
        self.change(
            "ip tuntap add tap0 mode tap; ip address add 192.0.2.1/24 dev tap0",
            "ip link del tap0",
        )
        self.check([USBETH, "--tap", "tap0", "--uplink"])

    def test_the_driver_in_the_interfaces_place(self) -> None:
        self.configure_a_router()
        self.check([USBETH, "--uplink"])

    def test_restore_itself(self) -> None:
        def kill_a_driver() -> None:
            with Usbeth("--uplink", tap=None) as usbeth:
                usbeth.wait_for("driving")
                usbeth.stop(signal.SIGKILL)

        self.configure_a_router()
        self.check([USBETH, "restore"], kill_a_driver)

    def test_bench(self) -> None:
        self.tune_by_hand()
        self.change(
            "ip link set eth0 down", "ip link set eth0 up; ip a add 2001:db8::1/64 dev eth0"
        )
        options = f"--server {FAR_IPV4} --address 10.1.2.3/24 --driver kernel-tuned,usbeth"
        options += f" --workload rtt-idle --seconds 0.1 --output {self.folder}/result.json"
        self.check([USBETH, "bench", *BRIEF, *options.split()])

    def test_tune(self) -> None:
        self.tune_by_hand()
        self.check([shutil.copy(USBETH, self.folder), "tune", "--persist", "--qdisc", "sfq"])


class BetweenDrivers(StepTest):
    def choose(self, steps: list[str]) -> list[int]:
        runs = json.loads((self.folder / "result.json").read_text())["runs"]
        self.assertEqual([run["status"] for run in runs], ["ok"] * 3, "a driver was skipped")
        self.assertEqual(steps.count("USBDEVFS_SETCONFIGURATION"), 2)
        return super().choose(steps)

    def test_bench(self) -> None:
        self.tune_by_hand()
        self.configure_a_router()
        options = f"--server {FAR_IPV4} --uplink --driver r8152,cdc_ncm-tuned,usbeth --no-trace"
        options += f" --workload rtt-idle --seconds 0.1 --output {self.folder}/result.json"
        self.check([USBETH, "bench", *BRIEF, *options.split()])


class CtrlCBetweenDrivers(BetweenDrivers):
    """bench itself must put everything back."""

    ending = signal.SIGINT


class Sample(EveryStep):
    def choose(self, steps: list[str]) -> list[int]:
        """Two that are spread out, and the last of each kind that has lost settings before."""
        last = {step: index for index, step in enumerate(steps)}
        known = [last[step] for step in ("RTM_NEWROUTE", "RTM_NEWLINK", "kill") if step in last]
        return sorted({*known, *(len(steps) * third // 3 for third in (1, 2))})


class Cures(KillTest):
    def test_bench_gives_the_adapter_back_after_its_driver_dies(self) -> None:
        self.tune_by_hand()
        before = self.state()
        options = "--driver usbeth,kernel --address 10.1.2.3/24 --workload rtt-idle"
        with running_bench(options, seconds=2) as rig:
            with rig.stopped_in_window():
                self.bed.near.run("pkill", "-KILL", "-P", str(rig.process.pid), "-x", "usbeth")
            runs = rig.finish(1)["runs"]
        self.assertEqual([run["status"] for run in runs], ["failed", "ok"], rig.log)
        self.assertEqual(runs[0]["reason"], "usbeth ended: signal 9 (Killed)")
        self.assertEqual(self.state(), before)

    def test_bench_measures_the_tuning_that_tune_installs_and_keeps_it_through_usbeth(self) -> None:
        def tuning() -> Any:
            return [
                line for line in self.state() if not re.match("/run|.*arp_", line)
            ], napi_cores()

        with running_bench("--driver kernel-tuned --workload rtt-idle") as rig:
            with rig.stopped_in_window():
                measured = tuning()
            rig.finish()
        self.addCleanup(self.restore)
        self.bed.near.run(USBETH, "tune")
        self.assertEqual(tuning(), measured)
        self.assertEqual((napi_cores(), (NET / "queues/rx-0/rps_cpus").read_text()), ({0}, "2\n"))
        with running_bench("--driver usbeth --workload rtt-idle", seconds=0.1) as rig:
            rig.finish()
        self.assertEqual(tuning(), measured)

    def test_the_rule_runs_a_copy_of_a_program_that_others_could_replace(self) -> None:
        self.addCleanup(self.restore)
        home = Path("/lib/udev/bin").resolve()
        home.mkdir(mode=0o755)
        program = shutil.copy(USBETH, home)
        self.bed.near.run(program, "tune", "--persist")
        self.assertIn(f'RUN+="{program} tune', RULE.read_text())
        for owner, mode in (65534, 0o755), (0, 0o775):
            os.chown(home, owner, 0)
            home.chmod(mode)
            self.restore()
            self.bed.near.run(program, "tune", "--persist")
            self.assertIn(f'RUN+="{COPY} tune', RULE.read_text())
            self.assertEqual((COPY.stat().st_uid, COPY.stat().st_mode & 0o777), (0, 0o755))
            self.assertEqual(COPY.read_bytes(), Path(USBETH).read_bytes())
