"""A short form of every workload, through `usbeth-lab bench`. It runs on the host, in one boot."""

import json
import subprocess
import tempfile
import unittest
from pathlib import Path

from bed import BUILD
from namespaces import require_namespaces

LAB = "--chip r8153 --chip ax88179 --wire-rate 10 --timeout 600"
SHORT = "--repeats 1 --seconds 0.5 --warm-up 0 --no-trace --set streams=2 --set mbit=1 --set pps=60"
SHORT += " --set connections=2 --set payload=200"

# What each workload must have measured.
TX, RX, BOTH = {"tx"}, {"rx"}, {"tx", "rx"}
MEASURES = {
    "tcp-tx": TX,
    "tcp-rx": RX,
    "tcp-duplex": BOTH,
    "tcp-throttled": BOTH,
    "tcp-streams-tx": TX,
    "tcp-streams-rx": RX,
    "tcp6-tx": TX,
    "tcp6-rx": RX,
    "udp-tx": TX,
    "udp-rx": RX,
    "storm-tx": TX,
    "storm-rx": RX,
    "lossless-tx": TX,
    "lossless-rx": RX,
    "rtt-idle": {"round_trips"},
    "rtt-load": BOTH | {"round_trips"},
    "echo": RX | {"round_trips", "requests"},
    "request": RX | {"round_trips", "requests"},
    "request-parallel": RX | {"round_trips", "requests"},
    "fetch": RX | {"round_trips", "requests"},
    "fetch-parallel": RX | {"round_trips", "requests"},
    "store": TX | {"round_trips", "requests"},
    "connect": RX | {"round_trips", "requests"},
    "request-load": BOTH | {"round_trips"},
    "quic-rx": RX,
    "quic-rx-gro": RX,
    "quic-tx": TX,
    "quic-tx-gso": TX,
    "quic-tx-gso-paced": TX,
    "tunnel-tx": TX,
    "tunnel-rx": RX,
    "container-tx": TX,
    "many-streams-tx": TX,
    "neighbour-tx": TX | {"neighbour"},
    "neighbour-rx": RX | {"neighbour"},
    "mirror": RX,
    "capture": RX,
    "route-down": TX,
    "route-down-sfq": TX,
    "route": BOTH,
    "route-sfq": BOTH,
    "route-nat": BOTH,
    "route-cake": BOTH,
    "route-rtt": BOTH | {"round_trips"},
    "route-cake-rtt": BOTH | {"round_trips"},
    "soak": TX,
}


class Workloads(unittest.TestCase):
    def test_every_workload_runs_and_the_result_comes_out(self) -> None:
        with tempfile.TemporaryDirectory() as folder:
            output = Path(folder, "a result.json")
            options = f"{LAB} {SHORT} --adapter eth0 --driver usbeth --workload all --json".split()
            command = [str(BUILD / "usbeth-lab"), "bench", *options, "--output", str(output)]
            done = subprocess.run(command, stdout=subprocess.PIPE, text=True, check=True)
            result = json.loads(output.read_text())
        self.assertEqual(json.loads(done.stdout)["format"], "usbeth-report")
        self.assertEqual((result["emulated"], result["complete"]), (True, True))
        self.assertCountEqual([run["workload"]["name"] for run in result["runs"]], MEASURES)

        for run in result["runs"]:
            workload = run["workload"]
            with self.subTest(workload["name"]):
                self.assertEqual(run["status"], "ok", run.get("reason"))
                measured = {"tx", "rx", "round_trips", "requests", "neighbour"} & run.keys()
                self.assertEqual(measured, MEASURES[workload["name"]])
                self.assertGreaterEqual(run["window"]["seconds"], workload["seconds"])
                self.assertGreater(run["window"]["cpus"][0]["total_seconds"], 0)
                for flow in (run[way] for way in measured & BOTH):
                    if "requests" in run:
                        self.assertEqual(flow["bytes"], run["requests"]["answered"] * 200)
                    elif workload["protocol"] == "tcp":
                        self.assertEqual(len(flow["stream_bits_per_second"]), 2)
                    else:
                        self.assertEqual(flow["bytes"], flow["packets"] * workload["payload_bytes"])
                        self.assertLessEqual(flow["packets"], flow["offered_packets"])
                if trips := run.get("round_trips"):
                    self.assertTrue(trips.get("samples_ms") or trips["times_ns"])
                else:
                    self.assertGreater(sum(run[way]["bytes"] for way in measured & BOTH), 0)
                if neighbour := run.get("neighbour"):
                    for part in "traffic_alone", "alone", "beside":
                        self.assertGreater(neighbour[part]["bytes"], 0)
                    self.assertGreater(neighbour["interrupts_alone"], 0)


if __name__ == "__main__":
    require_namespaces()
    unittest.main()
