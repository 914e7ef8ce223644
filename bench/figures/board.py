"""The board's tables. `usbeth-lab bench` measures and `usbeth report` computes; this only lays
their medians out, and fails if the model misses a finding that it must show."""

import contextlib
import json
import subprocess
import sys

from bed import BUILD, Machine
from tables import CHIPS, heading, row

RESULTS = BUILD / "figures"
BOTH_CHIPS = "--board pi4 --chip ax88179 --chip r8153"
RTL8153B = "--board pi4 --chip r8153 --variant rtl8153b"
WORKLOADS = {"tcp-tx": "TX", "tcp-rx": "RX", "tcp-duplex": "duplex"}
BULK = f"--workload {','.join(WORKLOADS)}"
DRIVERS = {"kernel": "Kernel", "kernel-tuned": "Kernel, tuned", "usbeth": "usbeth"}
ALL_DRIVERS = f"{BOTH_CHIPS} --driver {','.join(DRIVERS)}"
# TX and RX on a real Pi 4, from "Raspberry PI 4B USB Network Performance" on tomcore.io.
PUBLISHED = {
    ("ax88179", 1500): [[736], [949], [163, 902], [412, 496]],
    ("ax88179", 2000): [[834], [949], [269, 880], [552, 408]],
    ("r8153", 1500): [[949], [933], [538, 847], [774, 403]],
    ("r8153", 2000): [[949], [949], [743, 908], [819, 404]],
}
# Its Linux 5.15 sent the AX88179 one frame per URB.
ARTICLES_DRIVER = {"ax88179": "kernel-no-tso", "r8153": "kernel"}

Figures = dict[str, float]


def bench(name: str, options: str) -> dict[tuple[str, ...], Figures]:
    """By chip, driver and workload, and then the sweep's value if there is one."""
    RESULTS.mkdir(exist_ok=True)
    result = RESULTS / f"{name}.json"
    command = [str(BUILD / "usbeth-lab"), "bench", *options.split(), "--no-trace"]
    subprocess.run(
        [*command, "--output", result], stdin=subprocess.DEVNULL, stdout=sys.stderr, check=True
    )
    report = Machine().run(str(BUILD / "usbeth"), "report", str(result), "--format=json")
    cells = {}
    for cell in json.loads(report)["cells"]:
        point = [cell["sweep"]["value"]] if cell["sweep"] else []
        key = (cell["adapter"], cell["driver"], cell["workload"], *point)
        cells[key] = {metric: figure["median"] for metric, figure in cell["metrics"].items()}
    return cells


def rates(figures: Figures) -> list[float]:
    return [figures[way] for way in ("tx_mbit", "rx_mbit") if way in figures]


def slashed(values: list[float], form: str = ".0f") -> str:
    return " / ".join(format(value, form) for value in values)


def require(findings: dict[str, bool]) -> None:
    for finding, holds in findings.items():
        print(f"{'holds' if holds else 'FAILS'}: {finding}", file=sys.stderr)
    if not all(findings.values()):
        sys.exit(1)


def side_by_side(cells: dict[tuple[str, ...], Figures], chips: list[str]) -> None:
    heading("Mbit/s", *DRIVERS.values(), "Instructions per byte", "Ratio", "CPU0 busy, %")
    for chip in chips:
        for workload, title in WORKLOADS.items():
            each = [cells[chip, driver, workload] for driver in DRIVERS]
            costs = [figures["instructions_per_byte"] for figures in each]
            row(
                f"{chip} {title}",
                *(slashed(rates(figures)) for figures in each),
                ", ".join(f"{cost:.2f}" for cost in costs),
                f"{costs[-1] / costs[0]:.2f}",
                ", ".join(f"{figures['cpu0_busy_pct']:.0f}" for figures in each),
            )


def headline() -> None:
    side_by_side(bench("headline", f"{ALL_DRIVERS} {BULK}"), list(CHIPS.values()))


def heap() -> None:
    cells = bench("heap", f"{BOTH_CHIPS} {BULK} --driver usbeth --set buffers=heap --repeats 1")
    heading("`--buffers heap`", "Mbit/s", "Instructions per byte", "CPU0 busy, %")
    for chip in CHIPS.values():
        for workload, title in WORKLOADS.items():
            figures = cells[chip, "usbeth", workload]
            costs = f"{figures['instructions_per_byte']:.2f}", f"{figures['cpu0_busy_pct']:.0f}"
            row(f"{chip} {title}", slashed(rates(figures)), *costs)


def rtl8153b() -> None:
    cells = bench("rtl8153b", f"{RTL8153B} {BULK}")
    side_by_side(cells, ["RTL8153B"])


def rtl8156() -> None:
    cells = bench("rtl8156", f"--board pi4 --chip r8156 {BULK}")
    side_by_side(cells, ["RTL8156B"])
    for workload, title in WORKLOADS.items():
        ours, kernel = (cells["RTL8156B", driver, workload] for driver in ("usbeth", "kernel"))
        keeps_up = all(a >= b for a, b in zip(rates(ours), rates(kernel), strict=True))
        require(
            {
                f"{title} is at least as fast as the kernel's": keeps_up,
                f"{title} leaves CPU0 under 25%": ours["cpu0_busy_pct"] < 25,
            }
        )


def receive_timer() -> None:
    timers, workloads = ["15", "40", "125"], ["tcp-rx", "tcp-duplex", "request"]
    sweep = f"--workload {','.join(workloads)} --sweep rx-timer={','.join(timers)} --repeats 1"
    cells = bench("receive-timer", f"{RTL8153B} --driver usbeth {sweep}")
    heading("Timer, µs", "RX, Mbit/s", "Duplex", "Instructions per byte, RX", "`request`")
    for timer in timers:
        rx, duplex, asks = (cells["RTL8153B", "usbeth", each, timer] for each in workloads)
        costs = f"{rx['instructions_per_byte']:.2f}", f"{asks['requests_per_s']:,.0f}"
        row(timer, slashed(rates(rx)), slashed(rates(duplex)), *costs)


def other_traffic() -> None:
    cells = bench("pings", f"{ALL_DRIVERS} --workload rtt-idle,rtt-load")
    once = f"{ALL_DRIVERS} --repeats 1"
    cells |= bench("one-stream", f"{once} --workload tcp-tx,tcp-rx --set streams=1")
    cells |= bench("other-traffic", f"{once} --workload tcp6-tx,tcp6-rx,storm-tx,storm-rx")
    rows = {
        "one stream, TX / RX, Mbit/s": (["tcp-tx", "tcp-rx"], "total_mbit", ".0f"),
        "IPv6, TX / RX, Mbit/s": (["tcp6-tx", "tcp6-rx"], "total_mbit", ".0f"),
        "64-byte UDP, TX / RX, packets a second": (
            ["storm-tx", "storm-rx"],
            "packets_per_s",
            ",.0f",
        ),
        "idle ping, median, ms": (["rtt-idle"], "rtt_p50_ms", ".2f"),
        "ping under duplex load, p99, ms": (["rtt-load"], "rtt_p99_ms", ".1f"),
    }
    heading("", *DRIVERS.values())
    for chip in CHIPS.values():
        for title, (workloads, metric, form) in rows.items():
            figures = [[cells[chip, driver, w][metric] for w in workloads] for driver in DRIVERS]
            row(f"{chip}, {title}", *(slashed(each, form) for each in figures))


def smaller_boards() -> None:
    boards = {"750 MHz": "--board-mhz=750", "two cores": "--cpus=2", "one core": "--cpus=1"}
    heading("Duplex, Mbit/s", *DRIVERS.values())
    for title, option in boards.items():
        options = f"{ALL_DRIVERS} {option} --workload tcp-duplex"
        cells = bench(title.replace(" ", "-"), options)
        for chip in CHIPS.values():
            each = [cells[chip, driver, "tcp-duplex"] for driver in DRIVERS]
            row(f"{chip}, {title}", *(slashed(rates(x)) or "Nothing to tune" for x in each))


def neighbour() -> None:
    options = f"--board pi4 --chip ax88179 --driver {','.join(DRIVERS)} --workload neighbour-rx"
    cells = bench("neighbour", options)
    heading("Alone, and together", *DRIVERS.values())
    each = [cells["AX88179", driver, "neighbour-rx"] for driver in DRIVERS]
    for title, alone, together in [
        ("AX88179 RX, Mbit/s", "alone_mbit", "rx_mbit"),
        ("The disk, MB/s", "neighbour_alone_mb_per_s", "neighbour_mb_per_s"),
    ]:
        row(title, *(f"{figures[alone]:.0f}, {figures[together]:.0f}" for figures in each))


def published() -> None:
    """With the article's own set-up, which has RPS on all cores."""
    workloads = [*WORKLOADS, "tcp-throttled"]
    heading("Mbit/s", "", "TX", "RX", "Duplex", "Duplex, RX held to 400")
    for (chip, mhz), theirs in PUBLISHED.items():
        driver = ARTICLES_DRIVER[chip]
        cells = bench(
            f"published-{chip}-{mhz}",
            f"--board pi4 --board-mhz {mhz} --chip {chip} --driver {driver} --set rps-cpus=0-3 "
            f"--workload {','.join(workloads)}",
        )
        ours = [rates(cells[CHIPS[chip], driver, workload]) for workload in workloads]
        errors = [
            [a / b - 1 for a, b in zip(*pair, strict=True)]
            for pair in zip(ours, theirs, strict=True)
        ]
        row(f"{CHIPS[chip]}, {mhz} MHz", "Published", *(slashed([*each]) for each in theirs))
        row("", "Model", *map(slashed, ours))
        row("", "Error", *(slashed(each, "+.0%") for each in errors))


def findings() -> None:
    """The article's conclusions. RPS is on every core but the interrupt's."""
    heading("", "TX", "RX", "Duplex", "CPU0 busy, %")

    def measure(chip: str, mhz: int, rps: str) -> list[Figures]:
        driver = ARTICLES_DRIVER[chip]
        cells = bench(
            f"findings-{chip}-{mhz}-{rps}",
            f"--board pi4 --board-mhz {mhz} --chip {chip} --driver {driver} --set rps-cpus={rps} "
            + BULK,
        )
        each = [cells[CHIPS[chip], driver, workload] for workload in WORKLOADS]
        row(
            f"{CHIPS[chip]}, {driver}, {mhz} MHz, RPS {rps}",
            *(slashed(rates(figures)) for figures in each),
            ", ".join(f"{figures['cpu0_busy_pct']:.0f}" for figures in each),
        )
        return each

    def beats(one: list[Figures], other: list[Figures]) -> bool:
        return all(a["total_mbit"] > 1.1 * b["total_mbit"] for a, b in zip(one, other, strict=True))

    plain = measure("ax88179", 1500, "none")
    tx, rx, duplex = measure("ax88179", 1500, "1-3")
    require(
        {
            "the AX88179 sends well under line rate": max(plain[0]["tx_mbit"], tx["tx_mbit"]) < 800,
            "its sending fills CPU0": plain[0]["cpu0_busy_pct"] > 95,
            "with RPS it receives at line rate": rx["rx_mbit"] > 930,
            "in duplex its TX is under 70% of its RX": duplex["tx_mbit"] < 0.7 * duplex["rx_mbit"],
            "the RTL8153 beats it": beats(measure("r8153", 1500, "none"), plain),
            "2000 MHz beats 1500": beats(measure("ax88179", 2000, "none"), plain),
        }
    )


def small_frames() -> None:
    cells = bench(
        "small-frames",
        "--board rockpro64 --chip r8153 --driver kernel --workload mirror --set pps=1000000 "
        "--sweep irq-cpu=0,4",
    )
    little, big = (cells["RTL8153A", "kernel", "mirror", cpu]["packets_per_s"] for cpu in "04")
    heading("60-byte frames a second", "Interrupt on a little core", "On a big core")
    row("Published", "310,000 to 340,000", "650,000")
    row("Model", f"{round(little, -3):,.0f}", f"{round(big, -3):,.0f}")
    require({"small frames arrive faster with the interrupt on a big core": big > 1.2 * little})


def repeatability() -> None:
    boots = []
    for boot in range(1, 6):
        with contextlib.ExitStack() as stack:
            if boot in (2, 4):
                stack.enter_context(Machine().background("sh", "-c", "while :; do :; done"))
            boots.append(bench(f"boot-{boot}", f"{BOTH_CHIPS} {BULK} --driver kernel,usbeth"))
    heading("Highest of five boots over the lowest", "Rate", "Instructions per byte")
    worst = 0.0
    for key in boots[0]:
        values = [
            [boot[key][name] for boot in boots] for name in ("total_mbit", "instructions_per_byte")
        ]
        spreads = [max(each) / min(each) - 1 for each in values]
        row(" ".join(key), *(f"{spread:.1%}" for spread in spreads))
        worst = max(worst, *spreads)
    require({"five boots agree within 5%": worst <= 0.05})
