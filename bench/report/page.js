// Draws each canvas from its data-chart attribute, which holds a Chart of charts.hpp.
const pageStyle = getComputedStyle(document.documentElement);
const [paper, ink, faint, rule] =
  ["--paper", "--ink", "--faint", "--rule"].map(name => pageStyle.getPropertyValue(name).trim());

const colourOf = series => series.colour === "ink" ? ink : series.colour;
const inRows = chart => ["bar", "stack", "timeline"].includes(chart.type);
const figureText = value => String(value >= 100 ? Math.round(value) : +value.toPrecision(3));

function dataset(chart, series) {
  const byCategory = new Map(chart.type === "timeline" ? [] : series.points);
  return {
    label: series.label,
    data: chart.categories.length > 0
      ? chart.categories.map((_, index) => byCategory.get(index) ?? null)
      : series.points.map(([x, y]) => ({x, y})),
    backgroundColor: series.dashed ? "transparent" : colourOf(series),
    borderColor: colourOf(series),
    borderDash: series.dashed ? [6, 4] : [],
    borderWidth: inRows(chart) ? 0 : 2,
    pointRadius: series.points.length > (chart.type === "line" ? 20 : 1) ? 0 : 3,
    categoryPercentage: 0.85,
    barPercentage: 0.95,
    segment: {borderColor: () => undefined},  // or lines go through a Path2D, which cannot be saved
  };
}

function scales(chart) {
  const title = text => ({display: text !== "", text});
  const values = {type: "linear", min: 0, suggestedMax: chart.most, title: title(chart.unit)};
  if (inRows(chart)) {
    const stacked = chart.type === "stack";
    const max = chart.type === "bar" ? undefined : chart.most;
    return {
      x: {...values, stacked, max, grid: {display: chart.headings.length === 0}, ticks: {maxRotation: 0}},
      y: {stacked, grid: {display: false}, ticks: {autoSkip: false}},
    };
  }
  if (chart.type === "line") {
    const type = chart.categories.length > 0 ? "category" : "linear";
    return {x: {type, beginAtZero: true, title: title(chart.x)}, y: values};
  }
  const callback = value => /^[125]e/.test(value.toExponential()) ? String(value) : null;
  const range = {suggestedMin: chart.least, suggestedMax: chart.most};
  return {
    x: {type: "logarithmic", ...range, title: title(chart.unit), ticks: {callback, maxRotation: 0}},
    y: {min: 0, max: 100, title: title("% at or below")},
  };
}

// What Chart.js does not draw itself, by the type of chart.
const extras = {
  bar(chart, drawn) {
    const {ctx, scales: {x}} = drawn;
    chart.series.forEach((series, index) => {
      for (const [row, median, least, most] of drawn.isDatasetVisible(index) ? series.points : []) {
        const {y} = drawn.getDatasetMeta(index).data[row];
        const [left, right] = [least, most].map(value => x.getPixelForValue(value));
        if (most > least) {
          ctx.fillRect(left, y - 0.5, right - left, 1);
          for (const end of [left, right]) ctx.fillRect(end - 0.5, y - 3, 1, 6);
        }
        ctx.fillText(figureText(median), right + 5, y);
      }
    });
  },

  stack(chart, {ctx, scales: {x, y}}) {
    const sums = new Map();
    for (const [row, value] of chart.series.flatMap(series => series.points)) {
      sums.set(row, (sums.get(row) ?? 0) + value);
    }
    for (const [row, sum] of sums) {
      ctx.fillText(String(Math.round(sum)), x.getPixelForValue(sum) + 5, y.getPixelForValue(row));
    }
  },

  // Each row is a band for what runs, over a line of completions and a line of packets.
  timeline(chart, drawn) {
    const {ctx, chartArea, scales: {x, y}} = drawn;
    const topOf = row => y.getPixelForValue(row) - 15;
    ctx.fillStyle = rule;
    chart.categories.forEach((name, row) => {
      if (name !== "") ctx.fillRect(chartArea.left, topOf(row) + 7, chartArea.width, 1);
    });
    chart.series.forEach((series, index) => {
      ctx.fillStyle = colourOf(series);
      const markTop = series.colour === "ink" ? 22 : 16;
      for (const [row, start, duration] of drawn.isDatasetVisible(index) ? series.points : []) {
        const left = x.getPixelForValue(start);
        if (duration === undefined) ctx.fillRect(left - 0.6, topOf(row) + markTop, 1.2, 6);
        else ctx.fillRect(left, topOf(row), Math.max(x.getPixelForValue(start + duration) - left, 1), 15);
      }
    });
  },
};

function drawExtras(chart, drawn) {
  const {ctx, chartArea, scales: {y}} = drawn;
  const family = Chart.defaults.font.family;
  ctx.save();
  Object.assign(ctx, {fillStyle: ink, font: `12px ${family}`, textAlign: "left", textBaseline: "middle"});
  extras[chart.type]?.(chart, drawn);
  ctx.font = `bold 13px ${family}`;
  for (const {row, text, colour} of chart.headings) {
    ctx.fillStyle = colour;
    ctx.fillText(text, chartArea.left, y.getPixelForValue(row));
  }
  ctx.restore();
}

function draw(figure) {
  const canvas = figure.querySelector("canvas");
  const chart = JSON.parse(canvas.dataset.chart);
  if (inRows(chart)) {
    const rowHeight = {bar: 8 + 15 * chart.series.length, stack: 20, timeline: 34}[chart.type];
    canvas.parentElement.style.height = `${110 + rowHeight * chart.categories.length}px`;
  }
  const drawn = new Chart(canvas, {
    type: inRows(chart) ? "bar" : "line",
    data: {labels: chart.categories, datasets: chart.series.map(series => dataset(chart, series))},
    plugins: [{id: "extras", afterDatasetsDraw: drawn => drawExtras(chart, drawn)}],
    options: {
      animation: false,
      maintainAspectRatio: false,
      indexAxis: inRows(chart) ? "y" : "x",
      layout: {padding: {right: {bar: 48, stack: 32}[chart.type] ?? 0}},
      interaction: {mode: "nearest", intersect: inRows(chart)},
      plugins: {legend: {labels: {boxWidth: 12}}},
      scales: scales(chart),
    },
  });
  addSaveButtons(figure, drawn, paper, ink);
}

Chart.defaults.color = faint;
Chart.defaults.borderColor = rule;
document.querySelectorAll("figure").forEach(draw);
