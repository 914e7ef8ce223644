"""Runs `usbeth report` on results that a test makes up."""

import json
import subprocess
import tempfile
import unittest
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from bed import BUILD

Json = dict[str, Any]
Input = Json | bytes | Path

FORMATS = "table", "markdown", "csv", "json", "html"


def flow(mbit: float, **more: object) -> Json:
    return {"bytes": round(mbit * 1e6), "seconds": 8} | more


def runs(driver: str, rates: Iterable[float], **more: object) -> list[Json]:
    """One run of tcp-tx on eth1 for each rate, in Mbit/s."""
    same = {"adapter": "eth1", "driver": driver, "status": "ok"}
    workload = {"name": "tcp-tx", "protocol": "tcp", "seconds": 8}
    return [
        same | {"workload": workload, "repeat": repeat, "tx": flow(mbit)} | more
        for repeat, mbit in enumerate(rates)
    ]


def steady(driver: str, mbit: float, **more: object) -> list[Json]:
    return runs(driver, [mbit * 0.999, mbit, mbit * 1.001], **more)


def adapter(**more: object) -> Json:
    return {"name": "eth1", "chip": "AX88179", "usb_mbit": 5000, "link_mbit": 1000} | more


def result(all_runs: list[Json], **more: object) -> Json:
    head = {"format": "usbeth-result", "format_version": 1, "complete": True}
    return head | {"adapters": [adapter()], "runs": all_runs} | more


class ReportTest(unittest.TestCase):
    maxDiff = None

    def setUp(self) -> None:
        self.folder = Path(self.enterContext(tempfile.TemporaryDirectory()))

    def saved(self, content: Input, name: str) -> Path:
        if isinstance(content, Path):
            return content
        path = self.folder / name
        path.write_bytes(content if isinstance(content, bytes) else json.dumps(content).encode())
        return path

    def attempt(self, *arguments: Input | str) -> subprocess.CompletedProcess[str]:
        """Text is passed as it is. Anything else becomes a.json, b.json and so on."""
        names = (f"{letter}.json" for letter in "abcdefgh")
        words = [a if isinstance(a, str) else self.saved(a, next(names)) for a in arguments]
        return subprocess.run(
            [BUILD / "usbeth", "report", *words], capture_output=True, encoding="utf-8", timeout=60
        )

    def printed(self, *arguments: Input | str) -> str:
        done = self.attempt(*arguments)
        self.assertEqual((done.returncode, done.stderr), (0, ""))
        return done.stdout

    def report(self, *arguments: Input | str) -> Any:
        return json.loads(self.printed(*arguments, "--format=json"))

    def medians(self, given: Input) -> dict[str, float]:
        (cell,) = self.report(given)["cells"]
        return {name: figure["median"] for name, figure in cell["metrics"].items()}


class AnswerTest(ReportTest):
    def answer(self, *given: Input | str) -> list[str]:
        sentences = self.report(*given)["answer"]
        self.assertLessEqual(len(sentences), 3)
        return [sentence.replace("\u00d7", "x") for sentence in sentences]
