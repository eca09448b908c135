// The Model panel: its facts, its transition matrix over t, and its schedule.

import { showCode } from "./code.js";
import { make, shape } from "./dom.js";
import { paint } from "./pixels.js";

const panel = document.querySelector("#about");
const [slider, clock] = panel.querySelector(".scrubber").children;
let model;

function facts() {
  const held = model.held_out, count = (number) => number.toLocaleString("en");
  const error = held?.stderr == null ? "" : ` ± ${held.stderr.toFixed(2)}`;
  return {
    "Held-out score": held && `${held.nll.toFixed(2)}${error} nats an item, or ${held.bits_per_token.toFixed(3)} bits a token, on ${count(held.items)} ${held.split} items`,
    "Independent symbols would score": held?.baseline_nll && `${held.baseline_nll.toFixed(2)} nats an item`,
    Data: `${model.kind}: ${count(model.length)} positions, ${count(model.symbols)} symbols`,
    Columns: model.codec.columns?.map(({ name }) => name).join(", "),
    Labels: model.labels.join(", "),
    Process: `${model.process}, ${count(model.timesteps)} steps, ${model.schedule.name} schedule`,
    Denoiser: `${count(model.parameters)} parameters, on ${model.device}`,
    Revision: model.revision,
    Credit: model.credit,
  };
}

function schedule(t) {
  const { betas } = model.schedule, logs = betas.map((beta) => Math.log10(Math.max(beta, 1e-9)));
  const low = Math.floor(logs.reduce((a, b) => Math.min(a, b))), high = Math.max(low + 1, Math.ceil(logs.reduce((a, b) => Math.max(a, b))));
  const x = (step) => 50 + (235 * step) / betas.length, y = (log) => 270 - (260 * (log - low)) / (high - low);
  const decades = Array.from({ length: high - low + 1 }, (_, index) => low + index);
  return shape("svg", { viewBox: "0 0 300 300", role: "img", "aria-label": `The ${model.schedule.name} schedule` },
    decades.flatMap((log) => [
      shape("line", { x1: 50, x2: 285, y1: y(log), y2: y(log) }),
      shape("text", { x: 44, y: y(log) + 4, "text-anchor": "end" }, log < -4 ? `1e${log}` : (10 ** log).toFixed(Math.max(0, -log))),
    ]),
    [0, betas.length].map((step) => shape("text", { x: x(step), y: 288, "text-anchor": step ? "end" : "start" }, `t = ${step}`)),
    shape("polyline", { points: logs.map((log, index) => `${x(index + 1)},${y(log)}`).join(" ") }),
    t > 0 && shape("circle", { cx: x(t), cy: y(logs[t - 1]), r: 4 }));
}

slider.oninput = () => {
  const { t, matrix } = model.transitions[slider.value], size = matrix.length, cells = matrix.flat();
  slider.ariaValueText = clock.textContent = `t = ${t}`;
  // By the square root of its share of the largest, so that a chance spread thinly over many symbols still shows.
  const largest = Math.max(...cells), isMasked = model.process === "absorbing";
  const note = size < model.symbols + isMasked ? " Neighbouring symbols are pooled." : isMasked ? " The last is the mask." : "";
  paint(panel.querySelector("canvas"), size, size, (cell) => [70, 125, 220, 255 * Math.sqrt(cells[cell] / largest)]);
  panel.querySelector("#axes").textContent =
    `A row is the symbol at the start, and a column the symbol at t.${note} The strongest blue is a chance of ${+largest.toPrecision(2)}.`;
  panel.querySelector(".schedule").replaceChildren(schedule(t));
};

export function show(chosen) {
  model = chosen;
  const known = Object.entries(facts()).filter(([, value]) => value);
  panel.querySelector("dl").replaceChildren(...known.flatMap(([name, value]) => [make("dt", {}, name), make("dd", {}, value)]));
  slider.max = model.transitions.length - 1;
  slider.value = Math.round(slider.max / 3);
  slider.oninput();
  showCode(panel.querySelector(".code"), `models/${encodeURIComponent(model.name)}`, "info", model.name);
}
