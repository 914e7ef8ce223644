"""`--preset everyday` on the board, in two boots side by side. The table is of the first."""

from concurrent.futures import ThreadPoolExecutor

from board import DRIVERS, Figures, bench, require
from tables import heading, row

OPTIONS = "--board pi4 --chip r8153 --preset everyday"
ONE_AT_A_TIME = {"request", "fetch", "store", "request-load"}
# Those of its losses that usbeth has yet to mend.
LOSSES = [
    "request",
    "request-parallel",
    "fetch",
    "connect",
    "quic-rx",
    "quic-rx-gro",
    "quic-tx-gso",
    "tunnel-rx",
    "tunnel-tx",
]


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


def table() -> None:
    with ThreadPoolExecutor() as pool:
        first, second = pool.map(lambda boot: bench(f"everyday-{boot}", OPTIONS), "12")
    findings = {}
    heading("Workload", *DRIVERS.values(), "usbeth against the better kernel", "Between boots")
    for workload in dict.fromkeys(key[2] for key in first):
        keys = [("RTL8153A", driver, workload) for driver in DRIVERS]
        *kernels, usbeth = (merit(first[key]) for key in keys)
        boots = [(merit(first[key]), merit(second[key])) for key in keys]
        spread = max(max(each) / min(each) - 1 for each in boots)
        ratio = usbeth / max(kernels)
        row(f"`{workload}`", *(shown(first[key]) for key in keys), f"{ratio:.2f}", f"{spread:.1%}")
        limit = 0.1 if workload in ONE_AT_A_TIME else 0.05
        findings[f"{workload} repeats within {limit:.0%}"] = spread <= limit
        if workload in LOSSES:
            findings[f"{workload} shows usbeth's loss"] = ratio < 1
    print()
    heading("Median / p99, ms", *DRIVERS.values())
    for workload in dict.fromkeys(key[2] for key in first if "rtt_p50_ms" in first[key]):
        cells = (first["RTL8153A", driver, workload] for driver in DRIVERS)
        row(f"`{workload}`", *(f"{x['rtt_p50_ms']:.2f} / {x['rtt_p99_ms']:.2f}" for x in cells))
    require(findings)
