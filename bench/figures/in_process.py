"""Figures of `usbeth --emulate`: no USB stack and no virtual machine, at the host's own speed."""

import json
import os
import re
import socket
import statistics
import struct
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import traffic
from bed import BUILD, FAR_IPV4, EmulatedBed, Machine, Usbeth
from tables import CHIPS, heading, row


def proc_of(usbeth: Usbeth) -> Path:
    """/proc counts in the outer PID namespace."""
    children = Path("/proc/thread-self/children").read_text().split()
    for child in map(Path("/proc").joinpath, children):
        if f"\t{usbeth.process.pid}\n" in (child / "status").read_text().split("NSpid:")[1][:40]:
            return child
    raise AssertionError("usbeth is not in /proc")


def drivers_cpu_time(process: Path) -> int:
    """In ns, without the emulator's thread."""
    threads = [
        thread
        for thread in (process / "task").iterdir()
        if (thread / "comm").read_text() != "usbeth-emulator\n"
    ]
    return sum(int((thread / "schedstat").read_text().split()[0]) for thread in threads)


def footprint() -> None:
    heading("", "Idle: share of a core", "Most memory resident")
    for chip, name in CHIPS.items():
        bed = EmulatedBed(chip)
        with bed.driven_by_usbeth("--wire-rate", "100") as usbeth:
            folder = proc_of(usbeth)
            time.sleep(3)
            before = drivers_cpu_time(folder)
            time.sleep(10)
            idle = (drivers_cpu_time(folder) - before) / 10e9
            traffic.iperf3(bed, "--bidir", "--parallel=64", "--time=2")
            overfill_every_queue()
            peak = int((folder / "status").read_text().split("VmHWM:")[1].split()[0])
        row(name, f"{idle:.3%}", f"{peak / 1024:.1f} MiB")


def overfill_every_queue() -> None:
    """Packets of several sizes, from 10,000 flows."""
    udp_segment = 103
    for size in 1400, 16000, 64000:
        with socket.socket(socket.AF_INET, socket.SOCK_DGRAM) as sender:
            sender.setsockopt(socket.IPPROTO_UDP, udp_segment, 1400)
            for port in range(10_000):
                sender.sendto(bytes(size), (FAR_IPV4, 20_000 + port))


def queue_delay() -> None:
    heading("Ping, ms: median, p99", "Idle", "Ten streams each way", "Mbit/s", "Dropped by usbeth")
    for chip, name in CHIPS.items():
        bed = EmulatedBed(chip)
        with bed.driven_by_usbeth() as usbeth, ThreadPoolExecutor() as pool:
            idle = ping_times(bed)
            load = pool.submit(traffic.iperf3, bed, "--bidir", "--parallel=10", "--time=9")
            time.sleep(2)
            loaded = ping_times(bed)
            sums = [load.result()[f"sum_received{way}"] for way in ("", "_bidir_reverse")]
            rates = " / ".join(f"{each['bits_per_second'] / 1e6:.0f}" for each in sums)
            row(name, idle, loaded, rates, str(sum(usbeth.stats()["tx"]["drops"].values())))


def ping_times(bed: EmulatedBed) -> str:
    output = bed.near.run("ping", "-n", "-c300", "-i0.02", FAR_IPV4)
    percentiles = statistics.quantiles(map(float, re.findall(r"time=([\d.]+)", output)), n=100)
    return f"{percentiles[49]:.1f}, {percentiles[98]:.1f}"


def line_rate() -> None:
    frames = 14_880_000
    heading("Ten seconds of 60-byte frames", "Sent", "Written", "Million a second")
    for chip, name in CHIPS.items():
        with tempfile.TemporaryDirectory() as folder:
            options = f"--chip {chip} --emulate wire --generate {frames} --no-flow-control"
            command = f"capture {options} --seconds 11 --quiet --json -w {folder}/all.pcap"
            totals = json.loads(Machine().run(str(BUILD / "usbeth"), *command.split()))
            seconds = time_spanned(Path(folder) / "all.pcap")
        written = totals["written"]
        row(name, f"{frames:,}", f"{written:,}", f"{written / seconds / 1e6:.3f}")


def time_spanned(capture: Path) -> float:
    """From the first of its 60-byte frames to the last."""
    stamps = []
    with capture.open("rb") as file:
        for offset, whence in (24, os.SEEK_SET), (-76, os.SEEK_END):
            file.seek(offset, whence)
            seconds, micros = struct.unpack("<II", file.read(8))
            stamps.append(seconds + micros / 1e6)
    return float(stamps[1] - stamps[0])
