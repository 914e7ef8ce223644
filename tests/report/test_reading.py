"""The files that a report reads, and those that it refuses."""

import csv
import gzip
import json
import os
import socket
import subprocess
import unittest
from typing import Any

from bed import BUILD
from reporting import FORMATS, Input, Json, ReportTest, result, runs
from samples import SAMPLES, TOP, require_samples


def iperf3(end: Json, **asked: object) -> Json:
    test = {"protocol": "TCP", "num_streams": 1, "duration": 8, "reverse": 0} | asked
    return {"start": {"version": "iperf 3.1.3", "test_start": test}, "intervals": [], "end": end}


def totals(sent_mbit: int, received_mbit: int) -> Json:
    return {
        "sum_sent": {"seconds": 8, "bytes": sent_mbit * 10**6},
        "sum_received": {"seconds": 8, "bytes": received_mbit * 10**6},
    }


class Iperf3Test(ReportTest):
    def assert_failed(self, given: Input, reason: str) -> None:
        (cell,) = self.report(given)["cells"]
        self.assertEqual((cell["status"], cell["metrics"]), ("failed", {}))
        self.assertIn(reason, cell["failures"][0]["reason"])
        self.assertIn(reason, " ".join(self.printed(given).split()))


class RealFiles(Iperf3Test):
    def setUp(self) -> None:
        super().setUp()
        require_samples("iperf3")

    def test_each_gives_its_known_answer(self) -> None:
        for name, mbit in ("3.0.11-tcp.json", 934.3), ("3.6-tcp-P4.json", 17535.7):
            self.assertEqual(round(self.medians(SAMPLES / "iperf3" / name)["tx_mbit"], 1), mbit)
        for name, reason in [
            ("3.0.11-error-no-route.json", "No route to host"),
            ("json-stream-error-busy.jsonl", "the server is busy"),
            ("3.9-junk-prefix-zero-received.txt", "nothing was received"),
        ]:
            self.assert_failed(SAMPLES / "iperf3" / name, reason)


class Iperf3(Iperf3Test):
    def measured(self, *options: str) -> Any:
        with socket.create_server(("127.0.0.1", 0)) as free:
            port = f"--port={free.getsockname()[1]}"
        serve = ["iperf3", "--server", "--one-off", "--bind=127.0.0.1", "--forceflush", port]
        with subprocess.Popen(serve, stdout=subprocess.PIPE, text=True) as server:
            try:
                assert server.stdout
                self.assertTrue(any("listening" in line for line in server.stdout))
                client = ["iperf3", "--client=127.0.0.1", port, "-J", "-t1", "-b20M", *options]
                return json.loads(subprocess.check_output(client, timeout=30))
            finally:
                server.kill()

    def test_the_installed_iperf3(self) -> None:
        for option, workload, sums in [
            ("--reverse", "tcp-rx", {"rx_mbit": ""}),
            ("--bidir", "tcp-duplex", {"tx_mbit": "", "rx_mbit": "_bidir_reverse"}),
            ("--udp", "udp-tx", {"tx_mbit": ""}),
        ]:
            output = self.measured(option)
            (cell,) = self.report(output)["cells"]
            self.assertEqual(cell["workload"], workload)
            for metric, suffix in sums.items():
                mbit = output["end"]["sum_received" + suffix]["bits_per_second"] / 1e6
                self.assertAlmostEqual(cell["metrics"][metric]["median"], mbit, places=3)

    def test_old_udp_gives_what_arrived_and_not_what_was_sent(self) -> None:
        only = {"seconds": 8, "bytes": 10**8, "packets": 10**5, "lost_packets": 25000}
        medians = self.medians(iperf3({"sum": only}, protocol="UDP", blksize=1000))
        figures = [round(medians[name]) for name in ("tx_offered_mbit", "tx_mbit", "loss_pct")]
        self.assertEqual(figures, [100, 75, 25])

    def test_old_bidir_repeats_its_keys_and_may_write_nan(self) -> None:
        end = (
            f'{json.dumps(totals(110, 100))[:-1]}, "cpu": -nan, {json.dumps(totals(910, 900))[1:]}'
        )
        medians = self.medians(json.dumps(iperf3({})).replace("{}", end).encode())
        self.assertEqual((medians["tx_mbit"], medians["rx_mbit"]), (100, 900))

    def test_a_stream_of_events(self) -> None:
        test = iperf3(totals(510, 500))
        lines = [json.dumps({"event": event, "data": test[event]}) for event in ("start", "end")]
        self.assertEqual(self.medians("\n".join(lines).encode())["tx_mbit"], 500)
        self.assert_failed(lines[0].encode(), "did not finish")

    def test_a_log_of_many_tests_is_repeats_and_keeps_those_before_a_cut(self) -> None:
        log = "\n".join(json.dumps(iperf3(totals(999, mbit))) for mbit in (100, 200, 300))
        whole, cut = self.report(log[:-9].encode())["cells"]
        self.assertEqual(whole["metrics"]["tx_mbit"]["values"], [100, 200])
        self.assertIn("cut short", cut["failures"][0]["reason"])

    def test_a_test_that_is_printed_twice_is_one_run(self) -> None:
        def test(cookie: str) -> bytes:
            made = iperf3(totals(510, 500)) | {"title": "pi"}
            made["start"]["cookie"] = cookie
            return json.dumps(made).encode()

        for files, count in [
            ([test("a") + test("a")], 1),
            ([test("a"), test("a")], 1),
            ([test("a") + test("b")], 2),
        ]:
            self.assertEqual(self.report(*files)["cells"][0]["runs"], count)

    def test_a_test_that_ended_early_is_a_failure(self) -> None:
        self.assert_failed(iperf3(totals(500, 500), duration=60), "ended after 8.0 s of 60")


def udp(sent: int, arrived: int, lost: int, seconds: int = 8, **asked: object) -> Json:
    """The receiver saw the last of the datagrams, unless it says that none was lost."""
    end = {
        "sum_sent": {"seconds": seconds, "bytes": 1000 * sent, "packets": sent},
        "sum_received": {
            "seconds": seconds,
            "bytes": 1000 * arrived,
            "packets": sent if lost else arrived,
            "lost_packets": lost,
        },
    }
    return iperf3(end, protocol="UDP", blksize=1000, duration=seconds, **asked)


def with_intervals(test: Json, sizes: list[int]) -> Json:
    return test | {"intervals": [{"sum": {"seconds": 1, "bytes": size}} for size in sizes]}


def log_of(*tests: Json) -> bytes:
    return "\n".join(map(json.dumps, tests)).encode()


class Repeats(Iperf3Test):
    def tcp(self, server: str = "192.0.2.1", client: str = "192.0.2.9", **changes: Json) -> Json:
        test = iperf3(totals(510, 500) | changes.get("end", {}), **changes.get("asked", {}))
        test["start"] |= changes.get("start", {})
        test["start"]["connected"] = [{"local_host": client, "remote_host": server}]
        return test

    def cells(self, *files: Input) -> list[tuple[str, int]]:
        return sorted((cell["workload"], cell["runs"]) for cell in self.report(*files)["cells"])

    def test_only_equal_tests_are_pooled_and_the_difference_is_named(self) -> None:
        for other, name in [
            (self.tcp(client="192.0.2.8"), "client=192.0.2.8"),
            (self.tcp(asked={"target_bitrate": 5e8}), "rate=500M"),
            (self.tcp(start={"target_bitrate": 5e8}), "rate=500M"),
            (self.tcp(asked={"fqrate": 5e8}), "fq-rate=500M"),
            (self.tcp(asked={"blksize": 1024}), "block=1024"),
            (self.tcp(asked={"tos": 184}), "tos=184"),
            (self.tcp(asked={"duration": 7}), "seconds=7"),
            (self.tcp(start={"sock_bufsize": 65536}), "window=65536"),
            (self.tcp(start={"tcp_mss": 536}), "mss=536"),
            (self.tcp(end={"sender_tcp_congestion": "bbr"}), "congestion=bbr"),
        ]:
            with self.subTest(name):
                cells = self.cells(log_of(self.tcp(), other, self.tcp()))
                self.assertIn((f"tcp-tx {name}", 1), cells)
                self.assertEqual(sorted(runs for _, runs in cells), [1, 2])

    def test_a_title_pools_files_unless_the_tests_differ(self) -> None:
        defaults = self.tcp(
            client="192.0.2.8",
            asked={"blksize": 131072, "tos": 0, "target_bitrate": 0},
            end={"sender_tcp_congestion": "cubic"},
        )
        files = [test | {"title": "pi"} for test in (self.tcp(), defaults, self.tcp("192.0.2.2"))]
        cells = [(cell["source"], cell["runs"]) for cell in self.report(*files)["cells"]]
        self.assertEqual(cells, [("pi to 192.0.2.1", 2), ("pi to 192.0.2.2", 1)])

    def test_tests_to_different_servers_are_compared_with_a_warning(self) -> None:
        tests = self.tcp(), self.tcp("192.0.2.2")
        for report in self.report(log_of(*tests)), self.report(*tests):
            self.assertEqual([cell["runs"] for cell in report["cells"]], [1, 1])
            self.assertEqual(len(report["comparisons"]), 1)
            self.assertIn("differ in server: 192.0.2.2 against", report["warnings"][0])

    def test_adapters_with_addresses_of_their_own_run_one_workload(self) -> None:
        log = log_of(*(self.tcp(client=f"192.0.2.{n}") | {"title": f"usb{n}"} for n in (8, 9)))
        self.assertEqual(self.cells(log), [("tcp-tx", 1), ("tcp-tx", 1)])

    def test_a_failure_stays_with_its_repeats(self) -> None:
        good = self.tcp(end={"sender_tcp_congestion": "bbr"})
        (cell,) = self.report(log_of(good, self.tcp() | {"error": "broken pipe"}))["cells"]
        self.assertEqual(len(cell["failures"]), 1)

    def test_an_unrecorded_udp_rate_is_told_from_what_was_sent(self) -> None:
        sent = 10_200, 9_900, 50_060, 954_000, 956_000, 1_040, 1_060
        expected = [("1.04858M", 2), ("10M", 2), ("50M", 1), ("950M", 2)]
        self.assertEqual(
            self.cells(log_of(*(udp(n, 1000, n - 1000) for n in sent))),
            [(f"udp-tx rate={rate}", count) for rate, count in expected],
        )

    def test_unpaced_udp_is_pooled_whatever_it_sent(self) -> None:
        tests = [with_intervals(udp(n, n, 0), [100 * n, 150 * n] * 4) for n in (500_000, 600_000)]
        self.assertEqual(self.cells(log_of(*tests)), [("udp-tx", 2)])

    def test_an_unrecorded_tcp_rate_counts_only_if_it_is_exact(self) -> None:
        tests = [
            with_intervals(iperf3(totals(mbit, mbit)), [mbit * 125_000] * 8)
            for mbit in (50, 200, 903, 941)
        ]
        expected = [("tcp-tx", 2), ("tcp-tx rate=200M", 1), ("tcp-tx rate=50M", 1)]
        self.assertEqual(self.cells(log_of(*tests)), expected)


class UdpLoss(Iperf3Test):
    def test_the_bytes_overrule_what_iperf3_claims(self) -> None:
        unreported = udp(10_000, 9_900, 0)
        unreported["end"]["sum_received"]["packets"] = 10_000
        for case, test, percent in [
            ("they agree", udp(10_000, 9_000, 1_000), 10),
            ("all arrived, but late", udp(10_000, 10_000, 2_500), 0),
            ("it counts the warm-up too", udp(10_000, 6_000, 12_000, omit=5), 40),
            ("it missed the gaps", unreported, 1),
            ("the loss lasts to the end", udp(10_000, 5_000, 0), 50),
            ("the last second of 100 is lost", udp(10_000, 9_900, 0, seconds=100), 1),
            ("the last few are on their way", udp(10_000, 9_990, 0), 0),
        ]:
            with self.subTest(case):
                self.assertAlmostEqual(self.medians(test)["loss_pct"], percent)

    def test_an_old_receivers_intervals_overrule_it_too(self) -> None:
        for lost, each_second, figures in (0, 5 * 10**6, [40, 60]), (9000, 12_500_000, [100, 0]):
            only = {"seconds": 8, "bytes": 10**8, "packets": 10**5, "lost_packets": lost}
            test = iperf3({"sum": only}, protocol="UDP", blksize=1000, reverse=1)
            medians = self.medians(with_intervals(test, [each_second] * 8))
            self.assertEqual([round(medians["rx_mbit"]), round(medians["loss_pct"])], figures)


class Files(ReportTest):
    def test_saved_on_windows_reads_the_same(self) -> None:
        for made in result(runs("kernel", [500]), label="Küche"), iperf3(totals(510, 500)):
            text = json.dumps(made, indent=1, ensure_ascii=False)
            for encoding in "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "cp1252":
                saved = text.replace("\n", "\r\n").encode(encoding)
                self.assertEqual(self.report(saved), self.report(text.encode()), encoding)

    def test_standard_input(self) -> None:
        given = json.dumps(result(runs("kernel", [567])))
        table = subprocess.check_output([BUILD / "usbeth", "report", "-"], input=given, text=True)
        self.assertIn("567", table)

    def test_a_bad_file_is_refused_with_its_name_and_the_cause(self) -> None:
        good = result(runs("kernel", [500]))
        text = json.dumps(good, indent=1).encode()
        huge = self.saved(text, "huge.json")
        os.truncate(huge, (256 << 20) + 1)
        cases: list[tuple[Input, str]] = [
            (self.folder / "missing.json", "No such file"),
            (self.folder, "Is a directory"),
            (b"", "empty"),
            (text[:-20], "cut short"),
            (text.replace(b"true", b"yes"), "damaged at line 4"),
            (text + text, "more than one result"),
            (gzip.compress(text), "compressed"),
            (b"\xd4\xc3\xb2\xa1\x02\x00", "usbeth trace --read"),
            (bytes(range(256)), "neither a result"),
            ({"name": "something else"}, "neither a result"),
            (b"[  5] 0.00-1.00 sec 112 MBytes 941 Mbits/sec", "run iperf3 with -J"),
            (self.report(good), "this is a report"),
            (good | {"format_version": 2}, "use a newer usbeth"),
            (good | {"runs": 5}, "runs should be a list"),
            (result(runs("kernel", [-1])), "runs[0].tx.bytes should be a count"),
            (result(runs("kernel", [1], tx={"seconds": 1})), "runs[0].tx.bytes should be present"),
            (result(runs("kernel", [1], status="fine")), "status should be ok, failed"),
            (b'{"a":' + b"[" * 100_000, "nested more than 32 deep"),
            (b'{"a":[' + b"0," * 10_000_000, "more than 10 million values"),
            (huge, "larger than 256 MiB"),
        ]
        for given, cause in cases:
            with self.subTest(cause):
                path = self.saved(given, "bad.json")
                done = self.attempt(good, path)
                self.assertEqual((done.returncode, done.stdout), (1, ""))
                self.assertIn(f"{path}: ", done.stderr)
                self.assertIn(cause, done.stderr)

    def test_absurd_figures_print_as_no_nan_or_infinity(self) -> None:
        cpus = [{"cpu": 0, "busy_seconds": 1e308, "total_seconds": 0}]
        odd = [
            runs(driver, [1, 1], tx={"bytes": 2**64 - 1, "seconds": seconds}, window=window)
            for driver, seconds in (("kernel", 1e300), ("a", 0), ("b", -1), ("c", 1e-290))
            for window in [{"seconds": seconds, "cpus": cpus}]
        ]
        for made in result([run for each in odd for run in each]), result([]):
            for form in FORMATS:
                text = self.printed(made, "--format", form).partition("<script>")[0]
                self.assertNotRegex(text, r"\b(nan|inf)\b")

    def test_a_result_of_the_first_release_gives_the_figures_that_it_gave_then(self) -> None:
        def figures(text: str) -> list[list[str]]:
            # Chips have had their revision since, and some differences are called inconclusive.
            text = text.replace("RTL8153A", "RTL8153").replace(
                "inconclusive", "no clear difference"
            )
            return [row[:19] for row in csv.reader(text.splitlines())]

        then = figures((TOP / "tests/result/version1-lab.csv").read_text())
        now = figures(self.printed(TOP / "tests/result/version1-lab.json", "--format=csv"))
        self.assertGreater(len(then), 100)
        self.assertEqual([row for row in then if row not in now], [])

    def test_results_of_every_release_open_in_every_format(self) -> None:
        kept = list((TOP / "tests/result").glob("*.json"))
        self.assertTrue(kept)
        for path in kept:
            for form in FORMATS:
                self.assertIn("RTL8153", self.printed(path, "--format", form))


if __name__ == "__main__":
    unittest.main()
