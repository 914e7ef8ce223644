#!/usr/bin/python3 -B
"""Runs one plan of system tests on one chip: enters the plan's bed, and runs itself there.

Example: tests/system/run.py linux-6.12 r8153 --driver usbeth -k vlan
"""

import argparse
import contextlib
import os
import sys
import time
import unittest

from bed import BUILD, Bed, BedTest, EmulatedBed, LabBed
from namespaces import require_board, require_namespaces, unshare_command
from plans import BEYOND_THE_KERNELS_DRIVER, PLANS, Plan, Stage


class TimedResult(unittest.TextTestResult):
    """Follows each test's mark with its time and its name."""

    def startTest(self, test: unittest.TestCase) -> None:
        self.started = time.monotonic()
        super().startTest(test)

    def stopTest(self, test: unittest.TestCase) -> None:
        super().stopTest(test)
        print(f" {time.monotonic() - self.started:5.1f} s  {test.id()}", file=sys.stderr)


def chip_options(chip: str) -> list[str]:
    return ["--chip", "r8156", "--variant", "rtl8156a"] if chip == "r8156a" else ["--chip", chip]


def enter_bed(plan: Plan, chip: str) -> None:
    require_namespaces()
    if "--board" in (plan.lab or ()):
        require_board()
    if plan.lab is None:
        prefix = unshare_command()
    else:
        prefix = [str(BUILD / "usbeth-lab"), "run", *chip_options(chip), *plan.lab, "--"]
    os.environ["PATH"] = "/usr/sbin:/usr/bin:/sbin:/bin"
    os.execvp(prefix[0], [*prefix, sys.executable, "-B", *sys.argv, "--inside"])


def run_stage(bed: Bed, stage: Stage, pattern: str, fail_fast: bool) -> unittest.TestResult:
    loader = unittest.TestLoader()
    loader.testNamePatterns = [f"*{pattern}*"]
    tests = loader.loadTestsFromNames(
        [
            name
            for name in stage.tests
            if stage.usbeth is not None or (bed.chip, name) not in BEYOND_THE_KERNELS_DRIVER
        ]
    )
    if tests.countTestCases() == 0:
        return unittest.TestResult()
    driver = "the kernel's driver" if stage.usbeth is None else " ".join(["usbeth", *stage.usbeth])
    print(f"== {bed.chip} on {driver}", file=sys.stderr)
    runner = unittest.TextTestRunner(failfast=fail_fast, resultclass=TimedResult)  # type: ignore[arg-type]
    with contextlib.nullcontext() if stage.usbeth is None else bed.driven_by_usbeth(*stage.usbeth):
        result = runner.run(tests)
    for test, reason in result.skipped:
        print(f"skipped {test.id()}: {reason}", file=sys.stderr)
    return result


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("plan", choices=PLANS)
    parser.add_argument("chip", choices=["ax88179", "r8153", "r8156", "r8156a"])
    parser.add_argument("--driver", choices=["kernel", "usbeth"], help="only this one's stages")
    parser.add_argument("-k", default="", metavar="TEXT", help="only tests whose name has it")
    parser.add_argument("-f", action="store_true", help="end a stage at its first failure")
    parser.add_argument("--inside", action="store_true", help=argparse.SUPPRESS)
    options = parser.parse_args()
    plan = PLANS[options.plan]
    if not options.inside:
        enter_bed(plan, options.chip)

    _, family, *variant = chip_options(options.chip)
    BedTest.bed = EmulatedBed(family, variant) if plan.lab is None else LabBed(family)
    results = [
        run_stage(BedTest.bed, stage, options.k, options.f)
        for stage in plan.stages
        if options.driver in (None, "kernel" if stage.usbeth is None else "usbeth")
    ]
    if not any(result.testsRun for result in results):
        parser.error("no test matches")
    skipped = os.environ.get("CI") == "true" and any(result.skipped for result in results)
    return 0 if all(result.wasSuccessful() for result in results) and not skipped else 1


if __name__ == "__main__":
    sys.exit(main())
