// Draws series over time.

import { byId, surface } from "./dom.js";

/** @typedef {{colour: string, values: number[]}} Series a value that is NaN leaves a gap */

/** @param {number} value */
function roundUp(value) {
  const unit = 10 ** Math.floor(Math.log10(value));
  return unit * ([1, 1.5, 2, 3, 4, 6, 8].find((step) => step * unit >= value) ?? 10);
}

/**
 * @param {string} id of the canvas
 * @param {number[]} times in milliseconds
 * @param {Series[]} series
 * @param {{format: (value: number) => string, least: number, stacked?: boolean}} options least is the lowest top
 */
export function drawChart(id, times, series, { format, least, stacked }) {
  const { context, width, height } = surface(/** @type {HTMLCanvasElement} */ (byId(id)));
  const sums = times.map(() => 0);
  const lines = series.map(({ values }) => values.map((value, i) => (stacked ? (sums[i] += value) : value)));
  const top = roundUp(lines.flat().reduce((most, value) => (1.1 * value > most ? 1.1 * value : most), least));
  const [ceiling, floor] = [16, height - 16];
  const now = times.at(-1) ?? 0;
  const span = Math.max(5000, now - (times[0] ?? 0));
  /** @param {number} i */
  const x = (i) => width * (1 - (now - times[i]) / span);
  /** @param {number} value */
  const y = (value) => floor - (floor - ceiling) * (value / top);

  context.clearRect(0, 0, width, height);
  context.fillStyle = "#242c3b";
  for (const share of [0, 0.5, 1]) context.fillRect(0, Math.round(y(share * top)), width, 1);
  context.lineWidth = 1.5;
  context.lineJoin = "round";
  // The highest band is filled first, and each lower one over it.
  for (let s = series.length - 1; s >= 0; s--) {
    context.beginPath();
    lines[s].forEach((value, i) => (Number.isNaN(lines[s][i - 1]) ? context.moveTo(x(i), y(value)) : context.lineTo(x(i), y(value))));
    context.fillStyle = context.strokeStyle = series[s].colour;
    if (stacked) {
      context.lineTo(width, floor);
      context.lineTo(x(0), floor);
      context.fill();
    } else {
      context.stroke();
    }
  }
  context.fillStyle = "#93a0b5";
  context.textAlign = "left";
  context.fillText(format(top), 0, ceiling - 5);
  context.fillText(`${Math.round(span / 1000)} s ago`, 0, height - 2);
  context.textAlign = "right";
  context.fillText("now", width, height - 2);
}
