// Saves a chart as SVG or PNG. Chart.js draws only on a canvas, so the chart is drawn once more, and
// each stroke of that is written down as SVG.
"use strict";

function svgElement(parent, name, attributes, text = "") {
  const element = document.createElementNS("http://www.w3.org/2000/svg", name);
  for (const [key, value] of Object.entries(attributes)) element.setAttribute(key, value);
  element.textContent = text;
  parent?.append(element);
  return element;
}

// The methods of a canvas that Chart.js and page.js draw with.
function svgRecorder(context, group) {
  let path = "";
  const add = (name, attributes, text) => {
    const {a, b, c, d, e, f} = context.getTransform();
    svgElement(group, name, {transform: `matrix(${[a, b, c, d, e, f]})`, ...attributes}, text);
  };
  const at = (...numbers) => numbers.map(number => +number.toFixed(2)).join(" ");
  const box = (x, y, width, height) => `M${at(x, y)}h${at(width)}v${at(height)}h${at(-width)}z`;
  const anchors = {center: "middle", right: "end", end: "end"};
  const baselines = {middle: "central", top: "text-before-edge", bottom: "text-after-edge"};
  return {
    beginPath: () => path = "",
    closePath: () => path += "z",
    moveTo: (x, y) => path += `M${at(x, y)}`,
    lineTo: (x, y) => path += `${path ? "L" : "M"}${at(x, y)}`,
    rect: (...place) => path += box(...place),
    // Only whole circles occur.
    arc: (x, y, r) => path += `M${at(x - r, y)}a${at(r, r)} 0 1 0 ${at(2 * r)} 0a${at(r, r)} 0 1 0 ${at(-2 * r)} 0`,
    fill: () => add("path", {d: path, fill: context.fillStyle}),
    fillRect: (...place) => add("path", {d: box(...place), fill: context.fillStyle}),
    stroke: () => add("path", {
      d: path,
      fill: "none",
      stroke: context.strokeStyle,
      "stroke-width": context.lineWidth,
      "stroke-dasharray": context.getLineDash().join(" ") || "none",
    }),
    fillText: (text, x, y) => add("text", {
      x,
      y,
      fill: context.fillStyle,
      style: `font: ${context.font}`,
      "text-anchor": anchors[context.textAlign] ?? "start",
      "dominant-baseline": baselines[context.textBaseline] ?? "auto",
    }, text),
  };
}

// With its title, which says whether it is emulated.
function toSvg(chart, title, paper, ink) {
  const margin = 12, titleHeight = 28;
  const width = chart.width + 2 * margin, height = chart.height + titleHeight + 2 * margin;
  const svg = svgElement(null, "svg", {width, height, viewBox: `0 0 ${width} ${height}`});
  svgElement(svg, "rect", {width, height, fill: paper});
  const style = `font: bold 14px ${Chart.defaults.font.family}`;
  svgElement(svg, "text", {x: margin, y: margin + 14, fill: ink, style}, title);
  const transform = `translate(${margin} ${margin + titleHeight}) scale(${1 / chart.currentDevicePixelRatio})`;
  const recorder = svgRecorder(chart.ctx, svgElement(svg, "g", {transform}));
  Object.assign(chart.ctx, recorder);
  chart.draw();
  for (const method of Object.keys(recorder)) delete chart.ctx[method];
  chart.draw();
  return `data:image/svg+xml,${encodeURIComponent(new XMLSerializer().serializeToString(svg))}`;
}

async function toPng(svgAddress) {
  const image = new Image();
  await new Promise(resolve => Object.assign(image, {onload: resolve, src: svgAddress}));
  const size = {width: 2 * image.width, height: 2 * image.height};
  const canvas = Object.assign(document.createElement("canvas"), size);
  canvas.getContext("2d").drawImage(image, 0, 0, size.width, size.height);
  return canvas.toDataURL();
}

function addSaveButtons(figure, chart, paper, ink) {
  const title = figure.querySelector("figcaption").textContent;
  for (const [kind, convert] of [["PNG", toPng], ["SVG", address => address]]) {
    const onclick = async () => {
      const href = await convert(toSvg(chart, title, paper, ink));
      const download = `${title.replace(/\W+/g, "-").replace(/-$/, "")}.${kind.toLowerCase()}`;
      Object.assign(document.createElement("a"), {href, download}).click();
    };
    const button = {textContent: kind, title: `Save as ${kind}`, onclick};
    figure.prepend(Object.assign(document.createElement("button"), button));
  }
}
