"""The HTML report in Chromium, in a namespace without a network."""

import json
import subprocess
import unittest
from typing import Any

import made_up
from namespaces import require_namespaces, unshare_command
from reporting import ReportTest

# Runs after the page's own scripts. Axes and legends are grey or above the plot, so only data
# leaves colour inside it.
INSPECTION = """<script>
const colouredIn = (canvas, {left, top, width, height}) => {
  const pixels = canvas.getContext("2d").getImageData(left, top, width, height).data;
  let coloured = 0;
  for (let i = 0; i < pixels.length; i += 4) {
    const rgb = pixels.slice(i, i + 3);
    coloured += pixels[i + 3] > 127 && Math.max(...rgb) - Math.min(...rgb) > 60;
  }
  return coloured;
};
const saved = [];
HTMLAnchorElement.prototype.click = function() { saved.push(this); };

async function inspect(canvas) {
  const chart = Chart.getChart(canvas), {left, top, width, height} = chart.chartArea;
  const heading = canvas.closest("section, details").querySelector("h2, summary");
  for (const button of canvas.closest("figure").querySelectorAll("button")) await button.onclick();
  const [svg, png] = saved.splice(0);
  const image = new Image();
  await new Promise(resolve => Object.assign(image, {onload: resolve, src: png.href}));
  const copy = Object.assign(document.createElement("canvas"), {width, height});
  copy.getContext("2d").drawImage(image, 2 * (left + 12), 2 * (top + 40), 2 * width, 2 * height,
                                  0, 0, width, height);
  return {
    gallery: heading.textContent,
    folded: heading.tagName === "SUMMARY",
    title: canvas.getAttribute("aria-label"),
    coloured: colouredIn(canvas, chart.chartArea),
    coloured_when_saved: colouredIn(copy, {left: 0, top: 0, width, height}),
    files: [svg.download, png.download],
    saved_title: new DOMParser()
      .parseFromString(decodeURIComponent(svg.href.replace(/.*?,/, "")), "image/svg+xml")
      .querySelector("text").textContent,
  };
}

(async () => {
  const charts = [];
  document.querySelectorAll("details").forEach(details => details.open = true);
  for (const canvas of document.querySelectorAll("canvas")) Chart.getChart(canvas).resize();
  for (const canvas of document.querySelectorAll("canvas")) charts.push(await inspect(canvas));
  const overflow = document.documentElement.scrollWidth - innerWidth;
  console.log("FOUND" + JSON.stringify({charts, overflow}) + "FOUND");
})();
</script>"""


class Browser(ReportTest):
    def inspected(self, html: str) -> Any:
        page = self.saved((html + INSPECTION).encode(), "report.html")
        chromium = ["chromium", "--headless", "--no-sandbox", "--disable-gpu", "--dump-dom"]
        options = [f"--user-data-dir={self.folder}", "--enable-logging=stderr", "--no-first-run"]
        options += ["--disable-background-networking", "--disable-component-update"]
        options += ["--window-size=500,800", "--virtual-time-budget=60000"]
        done = subprocess.run(
            [*unshare_command(), "--mount-proc", *chromium, *options, page.as_uri()],
            capture_output=True,
            text=True,
            timeout=120,
        )
        # Chromium's own pages write to the same log.
        console = [
            line
            for line in done.stderr.splitlines()
            if ":CONSOLE" in line and "source: chrome" not in line
        ]
        self.assertEqual(["FOUND" in line for line in console], [True], done.stderr)
        return json.loads(console[0].split("FOUND")[1])

    def test_every_chart_draws_and_saves_offline_and_the_console_stays_quiet(self) -> None:
        label = "</script>'\"><img src=x onerror=console.log(1)>"
        found = self.inspected(
            self.printed(made_up.result(), made_up.labelled(label), "--format=html")
        )
        self.assertEqual(
            {chart["gallery"]: chart["folded"] for chart in found["charts"]},
            {
                "Chip by driver": False,
                "What each core does, moment by moment": False,
                "Where each core's time goes": False,
                "Sweep curves": False,
                "More timelines": True,
                "More of each core's time": True,
                "Throughput over time": True,
                "Delay from interrupt to packet": True,
                "Frames per URB": True,
                "Round-trip times": True,
            },
        )
        for chart in found["charts"]:
            with self.subTest(gallery=chart["gallery"], title=chart["title"]):
                self.assertGreater(chart["coloured"], 10)
                self.assertAlmostEqual(
                    chart["coloured_when_saved"] / chart["coloured"], 1, delta=0.4
                )
                self.assertEqual(chart["saved_title"], chart["title"] + " (emulated)")
                self.assertRegex(" ".join(chart["files"]), r"^[\w-]+\.svg [\w-]+\.png$")
        self.assertTrue(any(label in chart["title"] for chart in found["charts"]))
        self.assertLessEqual(found["overflow"], 0)


if __name__ == "__main__":
    require_namespaces()
    unittest.main()
