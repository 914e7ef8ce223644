"""Checks `usbeth search` on the board: against a sweep of all that it can set, and among equals.

Usage, in the guest: searching.py FUNCTION
"""

import json
import statistics
import subprocess
import sys
from collections import defaultdict
from typing import Any

from bed import BUILD, FAR_IPV4, Machine
from board import require
from tables import heading, row

USBETH = str(BUILD / "usbeth")
RUNS = ["--server", FAR_IPV4, "--seconds", "0.4", "--output", "/run/result.json", "--json"]
BAD_SET_UP = "--cpu 0 --rx-urbs 2 --tx-frames 1 --no-gro"
BOARDS = {
    "AX88179, 750 MHz": "--chip ax88179 --board-mhz 750",
    "RTL8153, two cores": "--chip r8153 --cpus 2",
}

SetUp = tuple[str, ...]  # a driver, and its settings


def usbeth(*words: str) -> Any:
    return json.loads(subprocess.run([USBETH, *words], stdout=subprocess.PIPE).stdout)


def rates(set_up: SetUp, *sweeps: str) -> dict[SetUp, float]:
    """One run of it, and one at each point of the sweeps."""
    driver, *settings = set_up
    options = [f"--set={each}" for each in settings] + [f"--sweep={each}" for each in sweeps]
    once = "--workload=tcp-duplex", "--repeats=1", "--no-trace"
    found = {}
    for cell in usbeth("bench", *RUNS, *once, f"--driver={driver}", *options)["cells"]:
        point = ["{parameter}={value}".format(**cell["sweep"])] if cell["sweep"] else []
        if cell["status"] == "ok":
            found[(*set_up, *point)] = cell["metrics"]["total_mbit"]["median"]
    return found


def against_a_sweep() -> Any:
    found = usbeth("search", *RUNS, f"--current={BAD_SET_UP}")
    advice = found["recommended"]
    chosen = advice["driver"], *(f"{name}={value}" for name, value in advice["settings"].items())
    sweeps = defaultdict(list)
    for line in Machine().run(USBETH, "search", *RUNS, "--dry-run").splitlines():
        driver, setting, *values = line.split()
        sweeps[driver].append(f"{setting}={','.join(values)}")
    swept: dict[SetUp, float] = {}
    for driver, each in sweeps.items():
        swept |= rates((driver,), *each)
    # Every combination would take a day, so the other settings are swept again from the best.
    driver, *kept = max(swept, key=lambda set_up: swept[set_up])
    names = [setting.split("=")[0] for setting in kept]
    others = [each for each in sweeps[driver] if each.split("=")[0] not in names]
    swept |= rates((driver, *kept), *others)
    # Single runs flatter the best, so the first two meet the search's choice in fresh ones.
    rivals = sorted(swept, key=lambda set_up: -swept[set_up])[:2]
    fresh: dict[SetUp, list[float]] = {set_up: [] for set_up in [chosen, *rivals]}
    for _ in range(3):
        for set_up, runs in fresh.items():
            runs.append(rates(set_up)[set_up])
    best = max(rivals, key=lambda set_up: statistics.median(fresh[set_up]))
    return {
        "start": statistics.median(found["finalists"][0]["values"]),
        "chosen": [" ".join(chosen), statistics.median(fresh[chosen])],
        "best": [" ".join(best), statistics.median(fresh[best])],
        "swept": len(swept),
    }


def among_equals() -> Any:
    # One way only: in duplex, a set-up that sends fewer acknowledgements really is faster.
    return usbeth("search", *RUNS, "--time=3m", "--workload=tcp-rx")


def start(function: str, options: str) -> subprocess.Popen[bytes]:
    lab = [str(BUILD / "usbeth-lab"), "run", "--board=pi4", "--timeout=3600", *options.split()]
    command = [*lab, "--", sys.executable, "-B", __file__, function]
    return subprocess.Popen(command, stdin=subprocess.DEVNULL, stdout=subprocess.PIPE)


def table() -> None:
    boards = {title: start("against_a_sweep", options) for title, options in BOARDS.items()}
    results = {title: json.loads(board.communicate()[0]) for title, board in boards.items()}
    heading("Duplex, Mbit/s", "Bad set-up", "The search's choice", "The sweep's best", "Ratio")
    findings = {}
    for title, found in results.items():
        ratio = found["chosen"][1] / found["best"][1]
        both = (f"{mbit:.0f}, `{name}`" for name, mbit in (found["chosen"], found["best"]))
        row(title, f"{found['start']:.0f}", *both, f"{ratio:.2f}")
        findings[f"{title}: within 5% of the best of {found['swept']}"] = ratio >= 0.95
    # A slow path holds every set-up to the same rate, and does not look like a full wire.
    equals = json.loads(start("among_equals", "--chip r8153 --wire-rate 100").communicate()[0])
    findings[f"among {len(equals['explored'])} equals it names no winner"] = (
        equals["verdict"] == "keep"
    )
    require(findings)


if __name__ == "__main__":
    Machine().run("lab-board", "full")
    print(json.dumps(globals()[sys.argv[1]]()))
