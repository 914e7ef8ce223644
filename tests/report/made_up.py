"""A made-up result with something for every table and chart. Nothing in it was measured."""

import random
from typing import Any

Json = dict[str, Any]

# TX and RX in Mbit/s, and the load of the interrupt's core.
RATES = {
    ("eth1", "kernel"): {"tcp-tx": (736, 0, 0.99), "tcp-duplex": (163, 902, 0.99)},
    ("eth1", "usbeth"): {"tcp-tx": (935, 0, 0.2), "tcp-duplex": (915, 925, 0.3)},
    ("eth2", "kernel"): {"tcp-tx": (935, 0, 0.6), "tcp-duplex": (538, 847, 0.98)},
    ("eth2", "usbeth"): {"tcp-tx": (935, 0, 0.2), "tcp-duplex": (920, 930, 0.3)},
}


def flow(mbit: float, noise: random.Random) -> Json:
    each = [int(mbit * noise.uniform(0.97, 1.01) * 125_000) for _ in range(5)]
    return {
        "bytes": sum(each),
        "seconds": 5,
        "stream_bits_per_second": [mbit * noise.uniform(2e5, 3e5) for _ in range(4)],
        "intervals": [{"start": i, "seconds": 1, "bytes": n} for i, n in enumerate(each)],
        "retransmits": noise.randrange(9),
    }


def run(who: tuple[str, str], name: str, rates: tuple[int, int, float], seed: int) -> Json:
    noise = random.Random(f"{who}{name}{seed}")
    tx, rx, load = rates
    batch = 20 if who[1] == "usbeth" else 2
    cpus: list[Json] = [
        {"cpu": cpu, "busy_seconds": 5 * share * noise.uniform(0.97, 1), "total_seconds": 5}
        for cpu, share in enumerate([load, 0.3, 0.5 if batch == 20 else 0.3, 0.05])
    ]
    for cpu, process in zip(cpus, ["ksoftirqd/0", "iperf3", who[1], "sshd"], strict=True):
        kinds = {"softirq": 0.8, "system": 0.1} if cpu["cpu"] == 0 else {"system": 0.6, "user": 0.3}
        for kind in "softirq", "system", "user":
            cpu[f"{kind}_seconds"] = cpu["busy_seconds"] * kinds.get(kind, 0)
        cpu["processes"] = {process: cpu["busy_seconds"] * 0.9}
    cpus[0]["controller_interrupts"] = int(noise.uniform(2.4e5, 2.5e5) / batch)
    made: Json = {"adapter": who[0], "driver": who[1], "repeat": seed, "status": "ok"}
    made["workload"] = {"name": name, "protocol": "tcp", "streams": 4, "seconds": 5}
    made["window"] = {"seconds": 5, "cpus": cpus}
    made["health"] = [{"at": 1, "cpu_mhz": [1500] * 4, "celsius": 61, "throttled": False}]
    for way, mbit in (("tx", tx), ("rx", rx)):
        if mbit:
            made[way] = flow(mbit, noise)
            frames = made[way]["bytes"] // 1448
            counters = {"packets": frames, "bytes": frames * 1514, "urbs": frames // batch}
            made["window"][way] = counters
    return made


def traced(who: tuple[str, str], name: str = "tcp-tx", task: str = "usbeth") -> Json:
    batch, cpu = (16, 2) if who[1].endswith("usbeth") else (2, 0)

    def buckets(first: int) -> list[Json]:
        return [{"low": first << i, "high": first << i + 1, "count": 50 - 20 * i} for i in range(3)]

    def track(cpu: int, kind: str, name: str = "", duration: int = 0) -> Json:
        starts = list(range(0, 3_900_000, 30_000 * batch))
        durations = [duration] * len(starts) if duration else []
        return {
            "cpu": cpu,
            "kind": kind,
            "name": name,
            "starts_ns": starts,
            "durations_ns": durations,
        }

    tracks = [track(0, "interrupt", "", 8000), track(0, "completion"), track(cpu, "packet")]
    tracks.append(
        track(cpu, "task", task, 200_000) if cpu else track(0, "softirq", "NET_RX", 50_000)
    )
    steps = dict.fromkeys(["interrupts", "completions", "packets", "processed"], 0)
    interrupts = {
        "count": 90,
        "lost_events": 0,
        "interrupts_without_urb": 3,
        "completions_without_interrupt": 0,
        "urbs_without_packet": 1,
        "cpus": [steps | {"cpu": 0, "interrupts": 90}, steps | {"cpu": cpu, "packets": 500}],
        "duration_ns": buckets(4096),
        "urbs_per_interrupt": buckets(1),
        "to_completion_ns": buckets(2048),
        "completion_to_stack_ns": buckets(8192 * batch),
        "to_stack_ns": buckets(8192 * batch),
        "timeline": {"length_ns": 4_000_000, "cpus": [0, 1, 2, 3], "tracks": tracks},
    }
    tx: Json = {"urbs": 90, "bytes": 90 * 1514 * batch, "frames": 90 * batch}
    tx |= {"size_bytes": buckets(512 * batch), "completion_us": buckets(32 * batch)}
    return run(who, name, (1, 0, 1), 0) | {
        "trace": {"seconds": 2, "tx": tx, "interrupts": interrupts}
    }


def result() -> Json:
    runs = []
    noise = random.Random(1)
    for repeat in range(3):
        for who, workloads in RATES.items():
            runs += [run(who, name, rates, repeat) for name, rates in workloads.items()]
            pings = [noise.lognormvariate(0 if who[1] == "usbeth" else 1, 0.5) for _ in range(50)]
            loaded = run(who, "rtt-load", workloads["tcp-duplex"], repeat)
            runs.append(loaded | {"round_trips": {"samples_ms": pings, "sent": 50}})
            for mhz in (600, 1000, 1500):
                mbit = min(mhz * (9 if who[1] == "usbeth" else 6) // 10, 935)
                point = {"parameter": "cpu-mhz", "value": str(mhz)}
                runs.append(run(who, "tcp-rx", (0, mbit, 0.95), repeat) | {"sweep": point})
    runs += [traced(who, name) for who, workloads in RATES.items() for name in workloads]
    runs[0] = runs[0] | {"status": "failed", "reason": "the server is busy"}
    link = {"usb_mbit": 5000, "link_mbit": 1000, "mtu": 1500}
    return {
        "format": "usbeth-result",
        "format_version": 1,
        "label": "made up",
        "complete": True,
        "emulated": True,
        "machine": {"kernel": "6.12", "cores": [{"cpu": n, "max_mhz": 1500} for n in range(4)]},
        "adapters": [
            {"name": "eth1", "chip": "AX88179"} | link,
            {"name": "eth2", "chip": "RTL8153"} | link,
        ],
        "runs": runs,
    }


def labelled(text: str) -> Json:
    """A small result with `text` wherever a user or a device chooses the words."""
    runs = []
    for driver in "kernel", "usbeth":
        plain = run(("eth1", driver), "tcp-tx", (500, 0, 0.5), 0)
        plain["workload"]["name"] = text
        plain["window"]["drops"] = {text: 1}
        plain["window"]["cpus"][1]["processes"] = {text: 1}
        moved = {"bytes": 1000, "seconds": 1}
        neighbour = {"command": text} | dict.fromkeys(["traffic_alone", "alone", "beside"], moved)
        plain |= {"driver": text + driver, "placement": {text: text}, "neighbour": neighbour}
        runs.append(traced(("eth1", text + driver), text, text))
        runs += [plain, plain | {"sweep": {"parameter": text, "value": text}}]
    runs.append(runs[0] | {"status": "failed", "reason": text})
    facts = {"chip": text, "product": text, "firmware": text, "other_devices": [text]}
    return result() | {
        "label": text,
        "machine": {"model": text, "details": {text: text}},
        "adapters": [{"name": "eth1"} | facts],
        "runs": runs,
    }
