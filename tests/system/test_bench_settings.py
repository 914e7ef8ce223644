"""What the rig sets up for a run is in force during it, and gone after it.

In the lab there is an RTL8153 as eth0 and an AX88179 as eth1, on a wire of 20 Mbit/s.
"""

import json
import shutil
import tempfile
from pathlib import Path

from bed import BUILD, FAR_IPV4, BedTest, Machine, wait_until
from benching import bench, running_bench

ON_KERNEL = "--adapter eth0 --driver kernel --no-trace"


class Settings(BedTest):
    def state(self) -> str:
        return self.bed.near.shell("tc qdisc; nft list ruleset; cat /sys/class/net/eth?/mtu")

    def test_a_router_masquerades_and_shapes(self) -> None:
        before = self.state()
        options = f"{ON_KERNEL} --workload route-cake --far far --route-to 198.19.0.2"
        # The far end's iperf3 runs on while the rig is stopped, and must outlast the look at it.
        with running_bench(options, seconds=5) as rig:
            with rig.stopped_in_window():
                peers = Machine("far1").run("ss", "-Htn", "state", "established")
                shapers = self.bed.near.run("tc", "qdisc")
            rig.finish()
        self.assertEqual(shapers.count("bandwidth 900Mbit"), 2, shapers)
        self.assertIn("198.19.0.1", peers)
        self.assertNotIn(FAR_IPV4, peers)
        self.assertEqual(self.state(), before)

    def test_an_mtu_and_a_qdisc_are_swept_and_an_mtu_that_the_path_lacks_is_skipped(self) -> None:
        before, seen = self.state(), []
        options = f"{ON_KERNEL} --workload tcp-tx --sweep qdisc=sfq --sweep mtu=1400,9000"
        with running_bench(options, seconds=0.3) as rig:
            for _ in range(3):
                with rig.stopped_in_window():
                    link = self.bed.link()
                    seen.append((link["qdisc"] == "sfq", link["mtu"]))
            jumbo = rig.finish()["runs"][2]
        self.assertEqual(seen, [(True, 1500), (False, 1400), (False, 1500)])
        self.assertIn("raise the far end's MTU", jumbo["reason"])
        self.assertEqual(self.state(), before)

    def test_tcpdump_counts_the_frames_that_it_wrote(self) -> None:
        (run,) = bench(f"{ON_KERNEL} --workload capture --set pps=60 --far far")["runs"]
        self.assertAlmostEqual(run["rx"]["packets"], run["rx"]["offered_packets"], delta=3)
        self.assertGreater(run["rx"]["packets"], 0)

    def test_a_result_names_neither_the_far_prefix_nor_other_programs(self) -> None:
        folder = Path(self.enterContext(tempfile.TemporaryDirectory()))
        shutil.copy("/bin/dash", folder / "secret-app")
        prefix = folder / "secret-login"
        prefix.write_text('#!/bin/sh\necho "secret@pc: Permission denied" >&2; exit 255\n')
        prefix.chmod(0o755)
        options = f"--adapter eth0 --driver kernel --workload tcp-rx,mirror --far {prefix}"
        with (
            self.bed.near.background(str(folder / "secret-app"), "-c", "while :; do :; done"),
            running_bench(options) as rig,
        ):
            saved = json.dumps(rig.finish())
        self.assertIn("secret@pc: Permission denied", rig.log)
        self.assertIn("other programs", saved)
        self.assertNotIn("secret", saved)

    def test_a_neighbour_that_fails_is_named_and_none_outlives_a_killed_bench(self) -> None:
        options = f"{ON_KERNEL} --workload neighbour-tx --neighbour"
        with running_bench(f"{options} /missing", seconds=0.2) as rig:
            self.assertNotIn("/missing", json.dumps(rig.finish(1)))
        self.assertRegex(rig.log, "the neighbour failed: .*/missing")
        script = Path(self.enterContext(tempfile.TemporaryDirectory()), "long")
        script.write_text("#!/bin/sh\nexec sleep 987\n")
        script.chmod(0o755)

        def sleeping() -> bool:
            return self.bed.near.attempt("pgrep", "-xf", "sleep 987").returncode == 0

        with running_bench(f"{options} {script}") as rig:
            wait_until("the neighbour", sleeping)
            rig.process.kill()
        self.addCleanup(self.bed.near.run, str(BUILD / "usbeth"), "restore")
        wait_until("the neighbour's end", lambda: not sleeping())
