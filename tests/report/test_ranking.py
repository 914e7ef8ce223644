"""Which adapter to buy and which driver to use, from results that were measured one by one."""

import csv
import html
import itertools
import json
import re
import unittest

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

    def test_results_with_no_test_in_common_are_not_ranked(self) -> None:
        other = result(steady("kernel", 900, workload={"name": "tcp6-tx"}))
        self.assertEqual(self.report(REALTEK, other)["ranking"], [])
        self.assertIn("no test in common", self.answer(REALTEK, other)[0])

    def test_one_table_and_one_chart_follow_the_answer(self) -> None:
        page = self.printed(ASIX, REALTEK, FAST, "--format=html").partition("<body>")[2]
        self.assertEqual(re.findall("<h2>(.*?)<", page)[0], "Ranking")
        _, ranking, rest = page.split("<h2>", 2)
        self.assertIn("sudo usbeth tune --interface eth1 --persist", ranking)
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
        self.assertEqual(
            answer[-1], "Run: echo 1 | sudo tee /sys/bus/usb/devices/2-1/bConfigurationValue"
        )


if __name__ == "__main__":
    unittest.main()
