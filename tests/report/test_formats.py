"""The five formats: that they agree, and that a result's text stays text in each."""

import csv
import fcntl
import io
import os
import re
import struct
import subprocess
import termios
import unicodedata
import unittest
from html.parser import HTMLParser

import made_up
from bed import BUILD
from reporting import FORMATS, Json, ReportTest

MARKUP = [
    "</script><script>alert(1)</script><img src=x onerror=alert(1)>",
    "' onfocus='alert(1)\" &amp; <!--",
    "a|b **c** _d_ `e` [f](g) ![h](i) ~~j~~ \\| {title}",
    "# http://example.com www.example.com",
    "1. one",
    '- a,b;"c"',
]
FORMULAS = ["=1+1", "+1+1", "-1+1", "@SUM(1)", " =1+1", "\t=1+1", "a;=1+1", "a\n=1+1"]
CONTROLS = "a\x1b[2J\x1b]0;b\x07\r\n\x08\x00\x7f\x9b\u202e\u2066\u2028z"


class Page(HTMLParser):
    """The elements of a page without their text, and its text."""

    def __init__(self, html: str) -> None:
        super().__init__()
        self.shape: list[tuple[str, list[str]]] = []
        self.texts: list[str] = []
        self.feed(html)

    def handle_starttag(self, tag: str, attrs: list[tuple[str, str | None]]) -> None:
        self.shape.append((tag, [name for name, _ in attrs]))

    def handle_data(self, data: str) -> None:
        self.texts.append(data)


class Formats(ReportTest):
    def page(self, made: Json, form: str) -> Page:
        text = self.printed(made, "--format", form)
        if form == "markdown":
            github = [
                "cmark-gfm",
                "--unsafe",
                "-e",
                "table",
                "-e",
                "autolink",
                "-e",
                "strikethrough",
            ]
            text = subprocess.check_output(github, input=text, encoding="utf-8")
        return Page(text)

    def rows(self, made: Json) -> list[dict[str, str]]:
        return list(csv.DictReader(io.StringIO(self.printed(made, "--format=csv")), strict=True))

    def on_terminal(self, made: Json, columns: int, **environment: str) -> str:
        ours, theirs = os.openpty()
        fcntl.ioctl(theirs, termios.TIOCSWINSZ, struct.pack("4H", 24, columns, 0, 0))
        command = [str(BUILD / "usbeth"), "report", str(self.saved(made, "a.json"))]
        shown = b""
        with subprocess.Popen(command, stdout=theirs, env=environment), open(ours, "rb", 0) as pty:
            os.close(theirs)
            try:
                while piece := pty.read(65536):
                    shown += piece
            except OSError:  # a terminal's end of file
                pass
        return shown.decode().replace("\r\n", "\n")

    def test_all_give_the_same_figure_and_say_that_it_is_emulated(self) -> None:
        made = made_up.result()
        wanted = {"adapter": "RTL8153", "driver": "kernel", "workload": "tcp-duplex"}
        report = self.report(made)
        (cell,) = (cell for cell in report["cells"] if wanted.items() <= cell.items())
        median = cell["metrics"]["tx_mbit"]["median"]
        self.assertAlmostEqual(median, 538, delta=15)
        self.assertTrue(report["emulated"])
        wanted |= {"metric": "tx_mbit", "emulated": "true"}
        (row,) = (row for row in self.rows(made) if wanted.items() <= row.items())
        self.assertAlmostEqual(float(row["median"]), median, places=5)
        texts = ["\n".join(self.page(made, form).texts) for form in ("markdown", "html")]
        for text in [self.printed(made), *texts]:
            self.assertRegex(text, rf"RTL8153\s+kernel\s+3\s+{median:.0f} ±")
            self.assertIn("Emulated: these figures", text)
            for sentence in [*report["verdict"], "the server is busy"]:
                self.assertIn(sentence, " ".join(text.split()))

    def test_all_say_which_board_was_modelled(self) -> None:
        made = made_up.result() | {"board": "pi4"}
        name = "pi4 at 1500 MHz"
        self.assertEqual({cell["board_model"] for cell in self.report(made)["cells"]}, {name})
        self.assertEqual({row["board_model"] for row in self.rows(made)}, {name})
        texts = ["\n".join(self.page(made, form).texts) for form in ("markdown", "html")]
        for text in [self.printed(made), *texts]:
            self.assertIn(f"The board is a model: {name}.", " ".join(text.split()))
        self.assertEqual(list(self.rows(made_up.result())[0])[-2:], ["reason", "driver_name"])

    def test_csv_has_a_failed_run_without_a_number(self) -> None:
        (row,) = (row for row in self.rows(made_up.result()) if row["status"] != "ok")
        self.assertEqual((row["median"], row["reason"]), ("", "the server is busy"))

    def test_a_terminal_gets_colour_and_lines_that_fit(self) -> None:
        made = made_up.result() | {"label": "試験" * 40}
        for columns in 60, 80, 132:
            shown = self.on_terminal(made, columns, NO_COLOR="1")
            self.assertNotIn("\x1b", shown)
            for line in shown.splitlines():
                wide = sum(unicodedata.east_asian_width(c) == "W" for c in line)
                self.assertLessEqual(len(line) + wide, columns, line)
            coloured = self.on_terminal(made, columns)
            self.assertIn("\x1b[32m", coloured)
            self.assertEqual(re.sub("\x1b\\[[0-9]+m", "", coloured), shown)

    def test_markup_stays_text(self) -> None:
        for form in "markdown", "html":
            harmless = self.page(made_up.labelled("harmless"), form)
            for label in MARKUP:
                with self.subTest(form=form, label=label):
                    page = self.page(made_up.labelled(label), form)
                    self.assertEqual(page.shape, harmless.shape)
                    expected = [text.replace("harmless", label) for text in harmless.texts]
                    for text, wanted in zip(page.texts, expected, strict=True):
                        self.assertEqual(text, wanted)

    def test_no_field_of_the_csv_is_a_formula(self) -> None:
        for label in FORMULAS + MARKUP:
            with self.subTest(label):
                rows = self.rows(made_up.labelled(label))
                self.assertEqual(
                    rows[0]["source"].replace("'", ""),
                    re.sub("[\t\n]", "?", label).replace("'", ""),
                )
                for row in rows:
                    for field in row.values():
                        self.assertNotRegex(field, r"(^|;)\s*[-=+@]")

    def test_no_control_character_gets_through(self) -> None:
        made = made_up.labelled(CONTROLS)
        for form in FORMATS:
            text = self.printed(made, "--format", form).partition("<script>")[0]
            kinds = {unicodedata.category(c) for c in text.replace("\n", "")}
            self.assertEqual(kinds & {"Cc", "Cf", "Zl"}, set(), form)
        self.assertEqual(self.report(made)["cells"][0]["source"], CONTROLS)
        failing = made | {"runs": [run | {"status": "failed"} for run in made["runs"]]}
        complaint = self.attempt(failing, "--baseline", made).stderr
        self.assertIn("regression", complaint)
        self.assertTrue(complaint.replace("\n", "").isprintable(), ascii(complaint))

    def test_wrong_usage(self) -> None:
        for words in [], ["a", "--format=pdf"], ["a", "--tolerance=5"]:
            self.assertEqual(self.attempt(*words).returncode, 2, words)


if __name__ == "__main__":
    unittest.main()
