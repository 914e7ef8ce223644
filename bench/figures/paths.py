"""The board's figures that the rig has no workload for: one driver on two adapters, a lossy path.

Usage, in the guest: paths.py FUNCTION CHIP
"""

import contextlib
import json
import statistics
import subprocess
import sys
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

from bed import BUILD, FAR_IPV4, LabBed, Machine, Usbeth, wait_until
from board import DRIVERS, slashed
from tables import CHIPS, heading, row

REPEATS = 3
WAN_HOST = "198.19.0.2"
PATHS = {
    "1% loss": "delay 1ms loss 1%",
    "10% out of order": "delay 1ms reorder 10%",
    "both": "delay 1ms loss 1% reorder 10%",
}


def on_the_board(function: Callable[[str], object], *chips: str) -> Any:
    lab = [str(BUILD / "usbeth-lab"), "run", "--board=pi4", "--timeout=3600"]
    script = [sys.executable, "-B", __file__, function.__name__, chips[0]]
    command = [*lab, *(f"--chip={chip}" for chip in chips), "--", *script]
    return json.loads(subprocess.check_output(command, stdin=subprocess.DEVNULL))


def iperf3(machine: Machine, options: str) -> list[float]:
    """Mbit/s for each direction, without the first 0.3 s."""
    Machine().run("lab-board", "fixed")
    report = json.loads(machine.run("iperf3", "--json", "--interval=0.1", *options.split()))
    Machine().run("lab-board", "full")
    rates = []
    for key in "sum_bidir_reverse", "sum":
        if sums := [each[key] for each in report["intervals"][3:] if key in each]:
            rates.append(8e-6 * sum(s["bytes"] for s in sums) / sum(s["seconds"] for s in sums))
    return rates


def medians(runs: list[list[float]]) -> list[float]:
    return [statistics.median(column) for column in zip(*runs, strict=True)]


@contextlib.contextmanager
def both_adapters_under(driver: str) -> Iterator[None]:
    near = Machine()
    with contextlib.ExitStack() as stack:
        if driver == "kernel-tuned":
            near.run(str(BUILD / "usbeth"), "tune")
            stack.callback(near.run, str(BUILD / "usbeth"), "restore")
        if driver == "usbeth":
            for number in 0, 1:
                port = Path(f"/sys/class/net/eth{number}/device").resolve().parent.name
                stack.enter_context(Usbeth("--port", port, tap=f"tap{number}"))
                wait_until("the TAP", Path(f"/sys/class/net/tap{number}").exists)
        wait_until("a way through", lambda: Machine("far").pings(WAN_HOST))
        yield


def route(_chip: str) -> dict[str, list[float]]:
    """For each driver: the download alone, and then the download and the upload together."""
    Path("/proc/sys/net/ipv4/ip_forward").write_text("1")
    chain = f"type nat hook postrouting priority srcnat; ip daddr {WAN_HOST} masquerade;"
    Machine().run("nft", f"table ip nat {{ chain out {{ {chain} }}; }}")
    client = f"--client {WAN_HOST} --parallel=10 --time=1"
    rates = {}
    for driver in DRIVERS:
        with both_adapters_under(driver):
            alone = iperf3(Machine("far"), f"{client} --reverse")
            rates[driver] = alone + iperf3(Machine("far"), f"{client} --bidir --port=5202")
    return rates


def routing() -> None:
    heading("Mbit/s", *DRIVERS.values())
    for chip, name in CHIPS.items():
        figures = on_the_board(route, chip, chip).values()
        row(f"Two {name}, download", *(slashed(each[:1]) for each in figures))
        row(f"Two {name}, download / upload", *(slashed(each[1:]) for each in figures))


def send_over_bad_paths(chip: str) -> dict[str, list[float]]:
    """For each path, the rate with thinning and without."""
    bed = LabBed(chip)
    runs: dict[str, list[list[float]]] = {path: [[] for _ in range(REPEATS)] for path in PATHS}
    for repeat in range(REPEATS):
        for options in [], ["--no-ack-thinning"]:
            with bed.driven_by_usbeth(*options):
                for path, netem in PATHS.items():
                    bed.near.run(*f"tc qdisc add dev tap0 root netem {netem}".split())
                    runs[path][repeat] += iperf3(bed.near, f"-c {FAR_IPV4} -P 4 -t 2 --zerocopy")
                    bed.near.run("tc", "qdisc", "delete", "dev", "tap0", "root")
    return {path: medians(results) for path, results in runs.items()}


def bad_paths() -> None:
    heading("TX, Mbit/s", "usbeth", "With `--no-ack-thinning`")
    for path, figures in on_the_board(send_over_bad_paths, "r8153").items():
        row(path.capitalize(), *(f"{rate:.0f}" for rate in figures))


if __name__ == "__main__":
    Machine().run("lab-board", "full")
    print(json.dumps(globals()[sys.argv[1]](sys.argv[2])))
