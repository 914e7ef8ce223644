"""The figures of usbeth-micro."""

import json

from bed import BUILD, Machine
from tables import heading, row

ROWS = {
    "A plain write loop to the TAP": "plain_write_loop",
    "Receiving, 10,000 flows": "receive_to_tap/10000/1",
    "The same without io_uring": "receive_to_tap/10000/0",
    "The send queue, 10 flows": "fair_queue/10",
    "The send queue, 10,000 flows": "fair_queue/10000",
    "All probes once, switched off": "probes_off",
    "Checksum of 1500 bytes": "checksum",
}


def table() -> None:
    options = ["format=json", "repetitions=7", "min_time=0.2", "enable_random_interleaving=true"]
    output = Machine().run(str(BUILD / "usbeth-micro"), *(f"--benchmark_{x}" for x in options))
    times = {run["name"]: run["real_time"] for run in json.loads(output)["benchmarks"]}
    heading("", "ns per frame")
    for title, name in ROWS.items():
        row(title, f"{times[name + '_median']:.0f}")
