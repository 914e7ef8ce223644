"""`usbeth stats --prometheus`."""

import re
from typing import Any

from bed import BUILD, FAR_IPV4, TAP, BedTest, Usbeth, wait_until

STATS = str(BUILD / "usbeth"), "stats", "--prometheus"
SAMPLE = r'(usbeth_\w+)\{(\w+="(?:[^"\\]|\\.)*",?)+\} [0-9.]+'


def count_leaves(tree: Any) -> int:
    return sum(map(count_leaves, tree.values())) if isinstance(tree, dict) else 1


class Prometheus(BedTest):
    def scrape(self, *options: str) -> dict[str, float]:
        """Checks that each metric comes in one piece, after its help and its type."""
        samples, names = {}, []
        for block in self.bed.near.run(*STATS, *options).split("# HELP ")[1:]:
            help_text, kind, *lines = block.splitlines()
            name = help_text.split()[0]
            names.append(name)
            self.assertEqual(kind, f"# TYPE {name} {'counter' if '_total' in name else 'gauge'}")
            for line in lines:
                match = re.fullmatch(SAMPLE, line)
                self.assertEqual(match and match[1], name, line)
                series, _, value = line.rpartition(" ")
                samples[series.removeprefix("usbeth_")] = float(value)
        self.assertEqual(len(names), len(set(names)))
        return samples

    def test_it_has_every_counter_and_they_count(self) -> None:
        assert self.bed.usbeth
        device = f'device="{TAP}"'
        before = self.scrape("--tap", TAP)
        self.bed.inject("stall")
        self.bed.wait_for_ping(FAR_IPV4)
        self.bed.near.run("ping", "-nqf", "-c50", "-s1000", FAR_IPV4)
        after = self.scrape("--tap", TAP)
        for series, least in [
            (f"receive_frames_total{{{device}}}", 50),
            (f"transmit_bytes_total{{{device}}}", 50_000),
            (f'usb_errors_total{{{device},kind="stall"}}', 1),
            (f"recoveries_total{{{device}}}", 1),
        ]:
            self.assertGreaterEqual(after[series] - before[series], least, series)
        speed = after[f"link_speed_bytes_per_second{{{device}}}"]
        self.assertEqual(speed * 8, self.bed.link_speed * 1e6)

        status = self.bed.usbeth.stats()
        counters = {key: status.get(key, {}) for key in ("link", "rx", "tx", "usb_errors", "chip")}
        besides = "adapter", "uptime_s", "recoveries"
        self.assertEqual(len(after), count_leaves(counters) + len(besides))

    def test_without_tap_it_covers_every_driver_whatever_its_name(self) -> None:
        with Usbeth("--chip", "r8153", "--emulate", "wire2", tap='a"b\\c') as other:
            other.wait_for("link up")
            wait_until("its answer", lambda: 'link_up{device="a\\"b\\\\c"}' in self.scrape())
            self.assertEqual(self.scrape()[f'link_up{{device="{TAP}"}}'], 1)

    def test_it_excludes_json(self) -> None:
        self.assertEqual(self.bed.near.attempt(*STATS, "--json").returncode, 2)
