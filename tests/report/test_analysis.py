"""What a report concludes: figures, statistics, bottlenecks, warnings and regressions."""

import json
import unittest

import made_up
from reporting import FORMATS, Json, ReportTest, adapter, flow, result, runs


def window(*loads: float, **more: object) -> Json:
    """Eight seconds, in which CPU1 takes the interrupts."""
    cpus = [
        {"cpu": n, "busy_seconds": 8 * load, "total_seconds": 8, "controller_interrupts": n * 8000}
        for n, load in enumerate(loads)
    ]
    return {"seconds": 8, "cpus": cpus} | more


class Figures(ReportTest):
    def assert_figures(self, given: Json, expected: dict[str, float]) -> None:
        medians = self.medians(given)
        for name, value in expected.items():
            self.assertAlmostEqual(medians[name], value, delta=value / 1e4, msg=name)

    def test_a_tcp_run(self) -> None:
        counters = {"packets": 9, "frames": 64000, "bytes": 96_000_000, "urbs": 4000}
        run = runs(
            "usbeth",
            [0],
            tx=flow(500, stream_bits_per_second=[1e8, 4e8], retransmits=32),
            window=window(0.25, 0.5, tx=counters, drops={"tx_qdisc": 3, "rx_backlog": 4}),
            health=[
                {"at": 1, "cpu_mhz": [600, 1500], "celsius": 50},
                {"at": 2, "cpu_mhz": [600, 1000], "celsius": 70},
            ],
        )
        expected = {
            "tx_mbit": 500,
            "tx_ceiling_pct": 100 * 500 / (1000 * 1460 / 1538),
            "jain": 25 / 34,
            "retransmits_pct": 0.05,
            "drops": 7,
            "drops_tx_qdisc": 3,
            "cpu0_busy_pct": 25,
            "busiest_core_pct": 50,
            "interrupt_core_pct": 50,
            "cores_per_gbit": 1.5,
            "cpu1_interrupts_per_s": 1000,
            "interrupts_per_packet": 0.125,
            "interrupts_per_mib": 16.777,
            "urbs_per_s": 500,
            "tx_frames_per_urb": 16,
            "tx_bytes_per_urb": 24000,
            "lowest_mhz": 1000,
            "highest_celsius": 70,
        }
        self.assert_figures(result(run), expected)

    def test_small_datagrams_and_round_trips(self) -> None:
        run = runs(
            "kernel",
            [0],
            workload={"name": "storm", "protocol": "udp", "payload_bytes": 18},
            tx=flow(18, packets=1_000_000, offered_packets=4_000_000, offered_bytes=72_000_000),
            round_trips={"samples_ms": list(range(200, 0, -1)), "sent": 250},
        )
        expected = {
            "packets_per_s": 125_000,
            "tx_ceiling_pct": 100 * 125_000 / 1_488_095,
            "tx_offered_mbit": 72,
            "loss_pct": 75,
            "rtt_p50_ms": 100,
            "rtt_p99_ms": 198,
            "rtt_loss_pct": 20,
        }
        self.assert_figures(result(run), expected)

    def test_a_traced_run_gives_urb_figures_and_leaves_the_rate_alone(self) -> None:
        times = [{"low": 10, "high": 10, "count": 90}, {"low": 700, "high": 700, "count": 10}]
        endpoint = {"urbs": 100, "bytes": 300_000, "frames": 200, "completion_us": times}
        traced = runs("kernel", [1], trace={"seconds": 2, "tx": endpoint})
        expected = {
            "tx_mbit": 500.0,
            "traced_urbs_per_s": 50,
            "traced_tx_frames_per_urb": 2,
            "traced_tx_completion_p50_us": 10,
            "traced_tx_completion_p99_us": 700,
        }
        self.assert_figures(result(runs("kernel", [500]) + traced), expected)

    def test_a_cores_sampled_time_is_scaled_to_fit_its_exact_busy_time(self) -> None:
        made = window(0.5)
        made["cpus"][0] |= {"softirq_seconds": 6, "system_seconds": 2, "user_seconds": 0}
        given = result(runs("kernel", [500], window=made))
        self.assert_figures(given, {"cpu0_softirq_pct": 37.5, "cpu0_system_pct": 12.5})
        self.assertNotIn("cpu0_irq_pct", self.medians(given))
        self.assertIn("Sampled at the kernel's tick", " ".join(self.printed(given).split()))

    def test_the_steps_from_interrupt_to_packet(self) -> None:
        given = result([made_up.traced(("eth1", "usbeth"))])
        expected = {"traced_interrupts_per_s": 45, "traced_completion_to_stack_p50_us": 249.037}
        self.assert_figures(given, expected)
        self.assertRegex(self.printed(given), r"usbeth +0 +2 +90 +3 +0 +1 +0\n")

    def test_the_ceiling_follows_a_swept_mtu(self) -> None:
        given = result(runs("kernel", [990], placement={"mtu": "9000"}))
        self.assert_figures(given, {"tx_ceiling_pct": 100 * 990 / (1000 * 8960 / 9038)})

    def test_counted_instructions_leave_out_rates(self) -> None:
        made = result(runs("kernel", [500], window=window(0, 0.5)), instructions_counted=True)
        self.assert_figures(made, {"instructions_per_byte": 8})
        self.assertEqual([name for name in self.medians(made) if "mbit" in name], [])

    def test_a_failed_run_is_never_a_zero(self) -> None:
        failed = {"status": "failed", "reason": "the server is busy"}
        made = result(runs("kernel", [500, 600]) + runs("kernel", [0], **failed))
        self.assertEqual(self.medians(made)["tx_mbit"], 550)
        self.assertRegex(self.printed(made), r"(?s)failed: the server is busy.*2/3 +550 ")


class Statistics(ReportTest):
    def compared(self, ours: list[float], theirs: list[float]) -> Json:
        return result(runs("usbeth", ours) + runs("kernel", theirs))

    def ratio(self, ours: list[float], theirs: list[float]) -> Json:
        (comparison,) = self.report(self.compared(ours, theirs))["comparisons"]
        self.assertEqual(comparison["against"]["driver"], "kernel")
        return dict(comparison["metrics"]["tx_mbit"])

    def test_intervals_are_those_of_scipy(self) -> None:
        # exp(ttest_ind(log(ours), log(theirs), equal_var=False).confidence_interval())
        cases: list[tuple[list[float], list[float], list[float]]] = [
            ([900, 930, 880, 915, 905], [700, 760, 640], [1.297254, 1.057543, 1.591300]),
            ([900, 920], [700, 720], [1.281740, 1.181546, 1.390430]),
            ([800, 900, 700], [780, 850, 690], [1.032815, 0.791759, 1.347262]),
        ]
        for ours, theirs, expected in cases:
            ratio = self.ratio(ours, theirs)
            self.assertEqual([round(ratio[key], 6) for key in ("ratio", "low", "high")], expected)

    def test_runs_that_could_hide_a_large_difference_are_called_inconclusive(self) -> None:
        wide = self.printed(self.compared([800, 900], [100, 500]), "--format=markdown")
        self.assertRegex(wide, r"inconclusive \\?\([\d.e-]+\u00d7 to [\d.]+\u00d7")
        self.assertNotIn("inconclusive", self.printed(self.compared([800, 810], [800, 805])))

    def test_no_format_retells_that_as_no_clear_difference(self) -> None:
        for form in FORMATS:
            text = self.printed(self.compared([800, 900], [100, 500]), "--format", form)
            words = " ".join(text.split())
            self.assertIn("inconclusive", words, form)
            self.assertNotIn("no clear difference", words.lower(), form)
            self.assertNotIn("ties with", words, form)

    def test_a_difference_is_claimed_only_where_there_is_one(self) -> None:
        cases: list[tuple[list[float], list[float], str, str]] = [
            ([900, 920], [700, 720], "higher", "usbeth is faster than kernel in tcp-tx (1.28"),
            ([700, 720], [900, 920], "lower", "usbeth is slower than kernel in tcp-tx (0.78"),
            ([800, 900, 700], [780, 850, 690], "no clear difference", "no clear difference"),
            ([941, 941, 941], [940, 940, 940], "no clear difference", "no clear difference"),
            ([900], [300, 301], "too few runs", "too few to tell"),
            ([0, 0, 0], [900, 901, 902], "lower", "is slower"),
            ([900, 901, 902], [0, 0, 0], "higher", "is faster"),
        ]
        for ours, theirs, difference, words in cases:
            with self.subTest(ours=ours, theirs=theirs):
                self.assertEqual(self.ratio(ours, theirs)["difference"], difference)
                self.assertIn(words, self.report(self.compared(ours, theirs))["verdict"][0])

    def test_the_table_has_the_median_the_spread_and_the_interval(self) -> None:
        table = self.printed(self.compared([900, 930, 880, 915, 905], [700, 760, 640]))
        self.assertRegex(table, r"usbeth +5 +905 ±3% +95 +1\.29\u00d7 \(1\.06\u20131\.59\)")
        self.assertRegex(table, r"kernel +3 +700 ±9% +74\n")

    def test_a_printed_ratio_follows_from_the_medians_beside_it(self) -> None:
        given = self.compared([177, 170, 400], [215, 210, 220])
        self.assertIn("177 for usbeth (1.21\u00d7)", self.report(given)["answer"][0])
        ratio = self.ratio([177, 170, 400], [215, 210, 220])
        self.assertEqual(
            [round(ratio[key], 2) for key in ("ratio", "ratio_of_medians")], [1.07, 0.82]
        )
        duplex = [runs("usbeth", [tx], rx=flow(rx))[0] for tx, rx in [(90, 99), (95, 90), (99, 91)]]
        table = self.printed(result(duplex + runs("kernel", [10] * 3, rx=flow(10))))
        self.assertRegex(table, r"usbeth +3 +95 ±5% +91 ±5% +\S+ +9\.30\u00d7")

    def test_chips_are_compared_within_a_result_and_across_results(self) -> None:
        slow, fast = runs("kernel", [450, 451, 449]), runs("kernel", [900, 902, 898], adapter="b")
        realtek = adapter(name="b", chip="RTL8153")
        for given in (
            [result(slow + fast, adapters=[adapter(), realtek])],
            [result(slow), result(fast, adapters=[realtek])],
        ):
            self.assertEqual(
                self.report(*given)["verdict"][-1],
                "Under kernel, RTL8153 is faster than AX88179 in tcp-tx (2.00\u00d7).",
            )

    def test_one_label_pools_results_but_never_a_result_with_itself(self) -> None:
        first = self.saved(result(runs("kernel", [500]), label="pi"), "first.json")
        second = result(runs("kernel", [600]), label="pi")
        (cell,) = self.report(first, first, first.read_bytes(), second)["cells"]
        self.assertEqual(cell["metrics"]["tx_mbit"]["values"], [500, 600])


class Bottlenecks(ReportTest):
    def test_each_is_named_from_the_data(self) -> None:
        full, idle = {"window": window(0.2, 0.97)}, {"window": window(0.2, 0.3)}

        def used(**split: object) -> Json:
            made = window(0.95, 0.3)
            made["cpus"][0] |= split
            return {"window": made}

        slowed = {"at": 0, "celsius": 84, "cpu_mhz": [1000]}
        starved = {"at": 0, "celsius": 50, "throttled": True, "under_voltage": True}
        cases: list[tuple[str | None, str, float, Json, Json]] = [
            ("wire", "the wire is full", 941, full, {}),
            ("wire", "a link of only 100 Mbit/s", 94, idle, {"link_mbit": 100}),
            (
                "offered",
                "all that was offered",
                0,
                {"tx": flow(99, target_bits_per_second=1e8)},
                {},
            ),
            ("usb2", "USB 2 is full", 310, idle, {"usb_mbit": 480}),
            ("interrupt-core", "the interrupt's core (CPU1) is full", 700, full, {}),
            ("interrupt-core", "(CPU1) is full", 100, full, {"usb_mbit": 480}),
            ("interrupt-core", "(CPU1)", 700, full | {"health": [slowed | {"celsius": 60}]}, {}),
            ("core", "CPU0 is full", 700, {"window": window(0.95, 0.3)}, {}),
            ("interrupt-core", "(CPU1) is nearly full (89%)", 700, {"window": window(0, 0.89)}, {}),
            ("core", "CPU0 is full, mostly with iperf3", 700, used(processes={"iperf3": 7}), {}),
            ("core", "CPU0 is full, mostly with softirq", 700, used(softirq_seconds=5), {}),
            ("heat", "heat slows", 700, full | {"health": [{"at": 0, "throttled": True}]}, {}),
            ("heat", "heat slows", 700, full | {"health": [slowed]}, {}),
            ("power", "under-voltage slows", 700, full | {"health": [starved]}, {}),
            ("pause", "PAUSE frames", 700, {"window": window(0, 0, rx={"pause_frames": 9})}, {}),
            ("elsewhere", "neither a core nor the wire", 700, idle, {}),
            (None, "", 700, {}, {}),
        ]
        machine = {"cores": [{"cpu": 0, "max_mhz": 1500}]}
        for kind, words, mbit, run, link in cases:
            with self.subTest(kind=kind, words=words):
                report = self.report(
                    result(
                        runs("kernel", [mbit], **run), adapters=[adapter(**link)], machine=machine
                    )
                )
                self.assertEqual(report["cells"][0]["bottleneck"], kind)
                self.assertIn(words, "".join(report["verdict"]))

    def test_a_starved_direction_is_named(self) -> None:
        verdict = self.report(result(runs("kernel", [163], rx=flow(902))))["verdict"]
        self.assertIn("TX starves in tcp-tx (163 against 902 Mbit/s)", verdict[0])


class Warnings(ReportTest):
    def test_compared_results_that_differ_in_set_up(self) -> None:
        def made(
            kernel: str = "6.1", governor: str = "ondemand", tso: bool = True, **link: object
        ) -> Json:
            return result(
                runs("kernel", [500]),
                machine={"kernel": kernel, "cores": [{"cpu": 0, "governor": governor}]},
                adapters=[adapter(**{"mtu": 1500, "firmware": "v1"} | link)],
                drivers=[{"adapter": "eth1", "driver": "kernel", "offloads": {"tso": tso}}],
            )

        for other, words in [
            (made(kernel="6.12"), "differ in kernel: 6.12 against 6.1."),
            (made(governor="performance"), "differ in governor: performance against ondemand."),
            (made(tso=False), "differ in offload tso: off against on."),
            (made(mtu=9000), "differ in MTU: 9000 against 1500."),
            (made(firmware="v2"), "differ in firmware: v2 against v1."),
            (made(usb_mbit=10000), "differ in USB speed"),
            (made() | {"emulated": True}, "only one is emulated"),
        ]:
            pooled = made() | {"label": "x"}, other | {"label": "x"}
            for given in (made(), other), (other, "--baseline", made()), pooled:
                with self.subTest(words):
                    (warning,) = self.report(*given)["warnings"]
                    self.assertIn(words, warning)
        self.assertEqual(self.report(made(), made(chip="RTL8153", firmware="v9"))["warnings"], [])

    def test_conditions_that_spoil_a_figure(self) -> None:
        def once(**run: object) -> Json:
            return result(runs("kernel", [500, 500]) + runs("kernel", [500], **run))

        for made, words in [
            (once() | {"complete": False}, "incomplete"),
            (result(runs("kernel", [100, 500]) + runs("usbeth", [800, 900])), "scatter"),
            (once(adapter="eth9"), "does not describe eth9"),
            (once() | {"adapters": [adapter(usb_mbit=480)]}, "USB speed of 480"),
            (once(health=[{"at": 0, "under_voltage": True}]), "under-voltage"),
            (once(health=[{"at": 0, "throttled": True}]), "throttled"),
            (once(window=window(recoveries=1)), "had to recover"),
            (once(trace={"seconds": 1, "lost_events": 1, "tx": {"urbs": 1, "bytes": 1}}), "lost"),
        ]:
            (warning,) = self.report(made)["warnings"]
            self.assertIn(words, warning)


class Baseline(ReportTest):
    def test_the_exit_status(self) -> None:
        def pings(ms: float) -> list[Json]:
            return [
                runs("usbeth", [900], round_trips={"samples_ms": [ms + n]})[0] for n in range(3)
            ]

        steady = runs("usbeth", [900, 905, 895])
        busy = [runs("usbeth", [900] * 3, window=window(load)) for load in (0.6, 0.3)]
        cases: list[tuple[list[Json], list[Json], str, str]] = [
            (steady, steady, "5", ""),
            (runs("usbeth", [940, 941, 942]), steady, "0", ""),
            (runs("usbeth", [700, 705, 695]), steady, "5", "TX rate went from 900 to 700"),
            (runs("usbeth", [700, 705, 695]), steady, "25", ""),
            (runs("usbeth", [870, 872, 871]), steady, "5", ""),
            (runs("usbeth", [870, 872, 871]), steady, "2", "from 900 to 871"),
            (runs("usbeth", [600, 950, 800]), steady, "5", ""),
            (runs("usbeth", [450]), runs("usbeth", [900]), "5", "worse in every run"),
            (runs("usbeth", [300, 450, 600]), steady, "5", "from 900 to 450"),
            (runs("usbeth", [0], status="failed"), steady, "5", "now fails"),
            (pings(50), pings(10), "5", "p99 round trip went from 11 to 51"),
            (pings(10), pings(50), "5", ""),
            (busy[0], busy[1], "5", "CPU time"),
        ]
        for now, before, tolerance, words in cases:
            with self.subTest(now=now, tolerance=tolerance):
                baseline = "--baseline", result(before), "--tolerance", tolerance
                done = self.attempt(result(now), *baseline, "--format=json")
                self.assertEqual(done.returncode, 1 if words else 0)
                self.assertIn(words, done.stderr)
                self.assertEqual(len(json.loads(done.stdout)["regressions"]), 1 if words else 0)

    def test_nothing_in_common_is_no_pass(self) -> None:
        done = self.attempt(result(runs("usbeth", [1])), "--baseline", result(runs("kernel", [1])))
        self.assertEqual(done.returncode, 3)
        self.assertIn("the baseline has no good run with the same", done.stderr)

    def test_a_driver_that_never_ran_is_no_pass(self) -> None:
        kernel = runs("kernel", [700, 701])
        before = result(kernel + runs("usbeth", [900, 901]))
        for now, words in [
            (result(kernel + runs("usbeth", [0], status="skipped", reason="no TAP")), "no TAP"),
            (result(kernel + runs("usbeth", [0], status="interrupted")), "interrupted"),
            (result(kernel, complete=False), "stopped early"),
            (result(kernel), "not among the drivers"),
        ]:
            done = self.attempt(now, "--baseline", before)
            self.assertEqual(done.returncode, 3, words)
            self.assertRegex(done.stderr, f"not checked: AX88179, usbeth: tcp-tx .*{words}")
            self.assertNotIn("No regression", done.stdout)

    def test_a_file_that_cannot_be_read_is_no_regression(self) -> None:
        good = result(runs("usbeth", [900]))
        self.assertEqual(self.attempt(b"{", "--baseline", good).returncode, 3)
        self.assertEqual(self.attempt(good, "--baseline", "/no/such/file").returncode, 3)
        self.assertEqual(self.attempt(b"{").returncode, 1)

    def test_what_was_not_repeated_is_warned_of(self) -> None:
        both = result(runs("usbeth", [900]) + runs("kernel", [700]))
        report = self.report(result(runs("usbeth", [900])), "--baseline", both)
        self.assertEqual(
            report["warnings"], ["1 of the baseline's measurements were not repeated."]
        )


if __name__ == "__main__":
    unittest.main()
