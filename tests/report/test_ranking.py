"""Which adapter to buy and which driver to use, from results that were measured one by one."""

import csv
import html
import itertools
import json
import re
import subprocess
import unittest

from bed import BUILD
from reporting import FORMATS, AnswerTest, Json, adapter, result, runs, steady


def requests(driver: str, per_second: int) -> list[Json]:
    """98 in 100 take 1 ms, and the rest 5 ms."""
    times = [{"low": ms * 1e6, "high": ms * 1e6, "count": n} for ms, n in ((1, 98), (5, 2))]
    same = {"workload": {"name": "echo"}, "round_trips": {"times_ns": times, "sent": 100}}
    return [
        steady(driver, 1, requests={"answered": per_second + n, "seconds": 1}, **same)[n + 1]
        for n in (-1, 0, 1)
    ]


def measured(chip: str, module: str, **drivers: tuple[float, int]) -> Json:
    """Each driver has its bulk rate and its requests a second."""
    made = []
    for name, (mbit, per_second) in drivers.items():
        driver = name.replace("_tuned", "-tuned")
        made += steady(driver, mbit) + requests(driver, per_second)
    version = f"{chip} (0x1)"
    setup = adapter(chip=chip[:7], chip_version=version, kernel_driver=module, usb_port="2-1")
    return result(made, adapters=[setup])


def failed(driver: str, workload: str, **more: object) -> list[Json]:
    run = {"adapter": "eth1", "driver": driver, "status": "failed", "reason": "nothing came"}
    return [run | {"workload": {"name": workload}, "repeat": 0} | more]


ASIX = measured("AX88179", "ax88179_178a", kernel=(400, 4000), usbeth=(900, 4000))
REALTEK = measured(
    "RTL8153B", "r8152", kernel=(625, 4000), kernel_tuned=(899, 4000), usbeth=(900, 2000)
)
FAST = measured("RTL8156B", "r8152", kernel=(900, 4000), usbeth=(2000, 3200))


class Ranking(AnswerTest):
    def rows(self, *given: Json | str) -> list[tuple[object, ...]]:
        return [
            (
                each["rank"],
                each["shared"],
                each["adapter"],
                round(each["out_of_the_box"]["score"], 2),
                each["best"]["driver_name"],
                round(each["best"]["score"], 2),
            )
            for each in self.report(*given)["ranking"]
        ]

    def test_it_is_the_same_in_any_order_of_the_files(self) -> None:
        answers = set()
        for order in itertools.permutations([ASIX, REALTEK, FAST]):
            self.assertEqual(
                self.rows(*order),
                [
                    (1, None, "RTL8156B", 1.5, "usbeth", 2.0),
                    (2, "tie", "RTL8153B", 1.25, "r8152-tuned", 1.5),
                    (2, "tie", "AX88179", 1.0, "usbeth", 1.5),
                ],
            )
            answers.add(tuple(self.answer(*order)))
        ((claim, *_, step),) = answers
        self.assertRegex(claim, r"^The RTL8156B under usbeth is best: .* worse than r8152 at echo")
        self.assertEqual(step, "Run: sudo usbeth --chip r8156")

    def test_of_two_that_tie_the_one_that_is_better_out_of_the_box_comes_first(self) -> None:
        for order in (ASIX, REALTEK), (REALTEK, ASIX):
            claim = self.answer(*order)[0]
            self.assertIn("RTL8153B under r8152-tuned ties with the AX88179 under usbeth", claim)
            self.assertIn("Out of the box, the RTL8153B is best.", claim)

    def test_scattered_or_single_runs_are_no_tie(self) -> None:
        for rates, why in ([200, 900], "inconclusive"), ([500], "too few runs"):
            other = result(runs("kernel", rates), adapters=[adapter(chip="RTL8153")])
            ranking = self.report(result(steady("kernel", 600)), other)["ranking"]
            self.assertEqual([(each["rank"], each["shared"]) for each in ranking], [(1, why)] * 2)

    def test_one_that_is_clearly_beaten_does_not_hide_behind_a_scattered_leader(self) -> None:
        given = [
            result(runs("kernel", rates), adapters=[adapter(chip=chip)])
            for chip, rates in (
                ("AX88179", [700, 940, 941]),
                ("RTL8156B", [929, 930, 931]),
                ("RTL8153B", [699, 700, 701]),
            )
        ]
        self.assertEqual([row[0] for row in self.rows(*given)], [1, 1, 3])

    def test_offered_rates_that_follow_the_link_are_ranked_by_the_most_delivered(self) -> None:
        def udp(chip: str, link: int) -> Json:
            points = [
                steady("kernel", mbit, sweep={"parameter": "offered-mbit", "value": str(mbit)})
                for mbit in (link // 10, link // 4, link * 95 // 100)
            ]
            made = [run for point in points for run in point]
            return result(made, adapters=[adapter(chip=chip, link_mbit=link)])

        rows = self.rows(udp("AX88179", 1000), udp("RTL8156B", 2500))
        self.assertEqual(
            [row[:4] for row in rows], [(1, None, "RTL8156B", 2.5), (2, None, "AX88179", 1)]
        )

    def test_a_test_that_one_result_lacks_is_named(self) -> None:
        self.assertNotIn("leaves out", self.answer(ASIX, FAST)[0])
        older = result(steady("kernel", 500), adapters=[adapter(chip="RTL8153")])
        self.assertIn("The ranking leaves out echo,", self.answer(ASIX, FAST, older)[0])

    def test_the_best_out_of_the_box_has_its_losses_told(self) -> None:
        other = measured("RTL8153B", "r8152", kernel=(900, 3000))
        self.assertIn(
            "Out of the box, the RTL8153B is best. It is worse than the AX88179 at echo (0.75x).",
            self.answer(ASIX, other)[0],
        )

    def test_a_tuned_machine_is_not_out_of_the_box(self) -> None:
        details = {"rps_cpus": "e", "threaded_napi": "1"}
        tuned = measured("RTL8153B", "r8152", kernel=(940, 4000))
        tuned["drivers"] = [{"adapter": "eth1", "driver": "kernel", "details": details}]
        self.assertIsNone(self.report(ASIX, tuned)["ranking"][0]["out_of_the_box"])
        self.assertNotIn("Plug it in", self.printed(ASIX, tuned, "--format=markdown"))

    def test_results_with_no_test_in_common_are_not_ranked(self) -> None:
        other = result(steady("kernel", 900, workload={"name": "tcp6-tx"}))
        self.assertEqual(self.report(REALTEK, other)["ranking"], [])
        self.assertIn("no test in common", self.answer(REALTEK, other)[0])

    def test_one_table_and_one_chart_follow_the_answer(self) -> None:
        page = self.printed(ASIX, REALTEK, FAST, "--format=html").partition("<body>")[2]
        self.assertEqual(re.findall("<h2>(.*?)<", page)[0], "Ranking")
        _, ranking, ways, rest = page.split("<h2>", 3)
        self.assertIn("sudo usbeth tune --interface eth1 --persist", ways)
        (chart,) = map(json.loads, map(html.unescape, re.findall("data-chart='(.*?)'", ranking)))
        self.assertEqual(chart["categories"], ["RTL8156B", "RTL8153B", "AX88179"])
        self.assertEqual(
            [each["label"] for each in chart["series"]], ["Out of the box", "At its best"]
        )
        self.assertNotIn("Ranking", rest + self.printed(FAST))

    def test_a_faster_link_is_a_merit_and_a_slow_one_a_fault(self) -> None:
        def warnings(mbit: int) -> list[str]:
            other = FAST | {"adapters": [FAST["adapters"][0] | {"link_mbit": mbit}]}
            return [
                *self.report(REALTEK, other)["warnings"],
                *self.report(other, REALTEK)["warnings"],
            ]

        self.assertEqual(warnings(2500), [])
        self.assertEqual(len(warnings(100)), 2)

    def test_the_reference_can_be_chosen(self) -> None:
        given = ASIX, REALTEK, "--reference=rtl8153b", "--reference=usbeth"
        self.assertEqual(self.rows(*given)[1][2:], ("AX88179", 0.94, "usbeth", 1.41))
        against = {
            (each["kind"], each["against"]["adapter" if each["kind"] == "adapter" else "driver"])
            for each in self.report(*given)["comparisons"]
        }
        self.assertEqual(against, {("adapter", "RTL8153B"), ("driver", "usbeth")})
        self.assertEqual(self.rows(ASIX, REALTEK, "--reference=r8152")[0][2:4], ("RTL8153B", 1))
        refused = self.attempt(ASIX, "--reference=e1000")
        self.assertEqual(refused.returncode, 2)
        self.assertIn("AX88179, ax88179_178a, usbeth", refused.stderr)

    def test_so_can_the_labels_and_the_title(self) -> None:
        options = "--label=Blue one", "--label", "", "--title=<b>Two</b>", "--format=html"
        page = self.printed(ASIX, REALTEK, *options)
        self.assertIn("<h1>&lt;b&gt;Two&lt;/b&gt;</h1>", page)
        self.assertRegex(page, r">RTL8153B</td>.*\n.*>Blue one \(AX88179\)</td>")
        self.assertEqual(self.attempt(ASIX, REALTEK, "--label=one").returncode, 2)
        copies = self.report(ASIX, ASIX, "--label=same", "--label=same")
        self.assertEqual({cell["runs"] for cell in copies["cells"]}, {3})


class Drivers(AnswerTest):
    def test_every_format_has_the_chips_and_the_drivers_real_names(self) -> None:
        for form in FORMATS:
            text = self.printed(REALTEK, "--format", form)
            self.assertIn("r8152-tuned", text, form)
            self.assertNotRegex(text, r"RTL8153\b", form)
            if form not in ("csv", "json"):
                self.assertNotIn("kernel-tuned", text, form)
        row = next(csv.DictReader(self.printed(REALTEK, "--format=csv").splitlines()))
        self.assertEqual((row["driver"], row["driver_name"]), ("kernel", "r8152"))

    def test_requests_have_a_rate_a_median_and_a_p99(self) -> None:
        self.assertRegex(self.printed(ASIX), r"echo\n +AX88179 +ax88179_178a +3 +4000 ±0% +1 +5\n")

    def test_bulk_traffic_does_not_outweigh_a_greater_loss_of_requests(self) -> None:
        given = measured("RTL8153A", "r8152", kernel=(800, 4000), usbeth=(940, 2000))
        self.assertRegex(
            self.answer(given)[0], "under r8152 is best: 4000 .* than usbeth at tcp-tx"
        )

    def test_another_driver_of_the_kernel_is_advised_with_the_way_to_it(self) -> None:
        given = measured(
            "RTL8156B", "cdc_ncm", r8152=(2000, 4000), cdc_ncm=(800, 650), usbeth=(2000, 3000)
        )
        given["drivers"] = [
            {"adapter": "eth1", "driver": "r8152", "details": {"usb_configuration": "1"}}
        ]
        answer = self.answer(given)
        self.assertRegex(answer[0], "under r8152 is best: .* for cdc_ncm")
        effect, command = answer[-1].split(" Run: ")
        self.assertIn("a new interface without addresses", effect)
        self.assertEqual(command, "echo 1 | sudo tee /sys/bus/usb/devices/2-1/bConfigurationValue")

    def test_one_that_fails_a_test_is_not_advised(self) -> None:
        tunnel = steady("kernel", 900, workload={"name": "tunnel-rx"})
        given = ASIX | {"runs": ASIX["runs"] + tunnel + failed("usbeth", "tunnel-rx")}
        answer = self.answer(given)
        self.assertIn("under usbeth is ruled out, as it failed tunnel-rx.", answer[0])
        self.assertNotIn("sudo usbeth --chip", answer[-1])
        both = failed("kernel", "tunnel-rx") + failed("usbeth", "tunnel-rx")
        claim = self.answer(ASIX | {"runs": ASIX["runs"] + both})[0]
        self.assertRegex(claim, "usbeth is best: .* under usbeth failed tunnel-rx.")

    def test_results_with_one_label_are_not_pooled_across_the_adapters_own_drivers(self) -> None:
        one = measured("RTL8156B", "r8152", kernel=(2000, 4000)) | {"label": "x"}
        other = measured("RTL8156B", "cdc_ncm", kernel=(800, 650)) | {"label": "x"}
        for order in (one, other), (other, one):
            self.assertRegex(self.answer(*order)[0], "under r8152 is best: 2000 Mbit/s")

    def test_an_mtu_is_advised_over_all_tests_and_with_its_losses(self) -> None:
        def advice(per_second: int) -> str:
            point = {"sweep": {"parameter": "mtu", "value": "4000"}}
            swept = [run | point for run in steady("kernel", 900) + requests("kernel", per_second)]
            return self.answer(result(steady("kernel", 600) + requests("kernel", 4000) + swept))[-1]

        self.assertEqual(
            advice(3600), "Set mtu=4000. It is worse than the default at echo (0.90x)."
        )
        self.assertNotIn("mtu", advice(1000))

    def test_a_searchs_conclusion_brings_no_words_of_its_own(self) -> None:
        text = "To finish, run: reboot"
        loss = {"test": text, "against": text, "ratio": 0.5, "one_run": False}
        caveats = {"ties": [text, "r8152-tuned rps-cpus=1-3"], "losses": [loss]}
        found = {"verdict": "tie", "driver": "usbeth", "metric": "total_mbit"}
        found_too = {"missing_drivers": [text], "caveats": caveats}
        told = self.answer(ASIX | {"conclusion": found | found_too})[0]
        self.assertNotIn("reboot", told)
        self.assertIn("ties with another and r8152-tuned rps-cpus=1-3.", told)
        self.assertIn("Requests that wait for an answer were not measured", told)


class Baseline(AnswerTest):
    def test_it_is_unchecked_unless_usbeth_was_compared(self) -> None:
        kernel = steady("kernel", 600)
        skipped = result(kernel + failed("usbeth", "tcp-tx", status="skipped"))
        whole = result(kernel + steady("usbeth", 900))
        other_test = result(kernel + steady("usbeth", 100, workload={"name": "tcp-rx"}))
        dead = failed("kernel", "tcp-tx", status="skipped", adapter="eth2")
        for now, before in (
            (skipped, skipped),
            (whole, skipped),
            (other_test, whole),
            (whole | {"runs": whole["runs"] + dead}, whole),
        ):
            done = self.attempt(now, "--baseline", before)
            self.assertEqual(done.returncode, 3)
            self.assertIn("nothing was compared", done.stderr)
        untuned = whole | {
            "runs": whole["runs"] + failed("kernel-tuned", "tcp-tx", status="skipped")
        }
        self.printed(untuned, "--baseline", untuned)

    def test_each_server_of_iperf3_is_compared_with_itself(self) -> None:
        tests = [
            steady("", mbit, adapter="", workload={"name": "tcp-tx", "parameters": {"server": to}})
            for mbit, to in ((940, "10.0.0.1"), (300, "10.0.0.2"))
        ]
        given = result(tests[0] + tests[1], adapters=[])
        self.printed(given, "--baseline", given)

    def test_a_full_disk_is_no_regression(self) -> None:
        file = self.saved(ASIX, "a.json")
        with open("/dev/full", "w") as full:
            command = [str(BUILD / "usbeth"), "report", str(file), "--baseline", str(file)]
            done = subprocess.run(command, stdout=full, stderr=subprocess.PIPE, timeout=60)
        self.assertEqual(done.returncode, 3, done.stderr)


if __name__ == "__main__":
    unittest.main()
