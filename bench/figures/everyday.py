"""`--preset everyday` on the board, with two boots side by side."""

import statistics
from concurrent.futures import ThreadPoolExecutor

from board import DRIVERS, Figures, bench, require
from tables import heading, row

Cells = dict[tuple[str, ...], Figures]
ONE_AT_A_TIME = {"request", "fetch", "store", "request-load"}
ADAPTERS = {
    "RTL8153A": "--chip r8153",
    "AX88179": "--chip ax88179",
    "RTL8153B": "--chip r8153 --variant rtl8153b",
    "RTL8156B": "--chip r8156",
}


def merit(figures: Figures) -> float:
    """Higher is better."""
    if "requests_per_s" in figures:
        return figures["requests_per_s"]
    return 1 / figures["rtt_p99_ms"] if "rtt_p99_ms" in figures else figures["total_mbit"]


def shown(figures: Figures) -> str:
    if "requests_per_s" in figures:
        return f"{figures['requests_per_s']:,.0f} a second"
    if "rtt_p99_ms" in figures:
        return f"p99 {figures['rtt_p99_ms']:.1f} ms"
    return f"{figures['total_mbit']:.0f} Mbit/s"


def measure(boots: dict[str, str]) -> list[Cells]:
    """By the result's name, each boot's options."""

    def boot(name: str) -> Cells:
        return bench(f"everyday-{name}", f"--board pi4 --preset everyday {boots[name]}")

    with ThreadPoolExecutor() as pool:
        return list(pool.map(boot, boots))


def compare(cells: Cells) -> None:
    adapter = next(iter(cells))[0]
    heading(adapter, *DRIVERS.values(), "Ratio")
    ratios = []
    for workload in dict.fromkeys(key[2] for key in cells):
        each = [cells[adapter, driver, workload] for driver in DRIVERS]
        *kernels, usbeth = map(merit, each)
        ratios.append(usbeth / max(kernels))
        row(f"`{workload}`", *map(shown, each), f"{ratios[-1]:.2f}")
    row("Geometric mean", "", "", "", f"{statistics.geometric_mean(ratios):.2f}")
    print()


def of_adapters(names: list[str], suffix: str = "", options: str = "") -> None:
    for cells in measure({name + suffix: f"{ADAPTERS[name]} {options}" for name in names}):
        compare(cells)


def table() -> None:
    of_adapters(["RTL8153A", "AX88179"])


def fixed_timer() -> None:
    of_adapters(["RTL8153B", "RTL8156B"], options="--repeats 1")


def slow_clock() -> None:
    of_adapters(["RTL8153A", "AX88179"], "-750", "--board-mhz 750 --repeats 1")


def repeatability() -> None:
    first, second = measure(dict.fromkeys("12", ADAPTERS["RTL8153A"]))
    heading("Workload", "The most that a driver differs between two boots")
    findings = {}
    for workload in dict.fromkeys(key[2] for key in first):
        keys = [("RTL8153A", driver, workload) for driver in DRIVERS]
        boots = [(merit(first[key]), merit(second[key])) for key in keys]
        spread = max(max(each) / min(each) - 1 for each in boots)
        row(f"`{workload}`", f"{spread:.1%}")
        limit = 0.1 if workload in ONE_AT_A_TIME else 0.05
        findings[f"{workload} repeats within {limit:.0%}"] = spread <= limit
    require(findings)
