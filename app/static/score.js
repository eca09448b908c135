// The Score panel: each input's likelihood, with its error bar and its surprises.

import { button, fieldsOf, make, offer, shape, showField } from "./dom.js";
import { list } from "./lists.js";
import { paint } from "./pixels.js";
import { Runner } from "./runner.js";
import { latest } from "./sample.js";

const MOST_SHOWN = 200;

const panel = document.querySelector("#score"), form = panel.querySelector("form"), runner = new Runner(panel);
const field = (name) => form.elements.namedItem(name), place = panel.querySelector(".scores");
let model, inputs, scored = [];

const figure = (value, error, sign = "") =>
  Number.isFinite(+value) ? `${value >= 0 ? sign : ""}${value.toFixed(2)}${error ? ` ± ${error.toFixed(2)}` : ""}` : "∞";

function warm(content, nats, hottest) {
  const mark = make("span", { class: "warm", title: `${figure(nats)} nats` }, content);
  mark.style.setProperty("--share", Math.min(1, Math.max(0, nats / hottest)));
  return mark;
}

function coloured({ value, per_token: shares, pieces }, hottest) {
  const { kind, codec } = model;
  if (kind === "image") {
    const heat = paint(make("canvas", { role: "img", "aria-label": "The surprise at each pixel" }), codec.width, codec.height, (pixel) => {
      const nats = Math.max(0, ...shares.slice(pixel * codec.channels, (pixel + 1) * codec.channels)), share = nats / hottest;
      return [20 + 400 * share, 20 + 200 * share ** 2, 28 + 40 * share, 255];
    });
    const shown = make("canvas", { width: codec.width, height: codec.height, role: "img", "aria-label": "The input" });
    const image = make("img", { src: value, onload: () => shown.getContext("2d").drawImage(image, 0, 0) });
    return make("div", { class: "pictures" }, shown, heat);
  }
  if (kind === "table") {
    return make("div", { class: "cells" },
      codec.columns.map(({ name }, at) => warm([make("small", {}, name), value[name] || "–"], shares[at], hottest)));
  }
  // Where the pieces do not carry their own spaces, those keep them apart.
  const parts = pieces ?? [...value], gap = kind === "tokens" || (pieces && !pieces.some((piece) => piece[0] === " ")) ? " " : "";
  return make("span", { class: model.length <= 32 ? "string short" : "string" },
    parts.flatMap((part, at) => [warm(String(part), shares[at], hottest), gap]));
}

function bar({ nll, stderr }, longest) {
  const [low, high] = [-1, 1].map((side) => (100 * (nll + side * (stderr ?? 0))) / longest);
  return Number.isFinite(+nll) && shape("svg", { class: "bar", viewBox: "0 0 100 10", preserveAspectRatio: "none", "aria-hidden": "true" },
    shape("rect", { width: Math.max(0, (100 * nll) / longest), height: 10 }),
    shape("path", { d: `M${low} 1V9M${low} 5H${high}M${high} 1V9` }));
}

function draw() {
  if (!scored.length) return place.replaceChildren();
  const shown = (field("oddest").checked ? scored.toSorted((a, b) => b.bits_per_token - a.bits_per_token) : scored).slice(0, MOST_SHOWN);
  const shares = Float64Array.from(shown.flatMap((each) => each.per_token)).filter(Number.isFinite).sort();
  const hottest = Math.max(shares[Math.floor(0.995 * shares.length)] ?? 0, 0.1);
  const longest = 1.02 * Math.max(0.1, ...shown.map(({ nll, stderr }) => +nll + (stderr ?? 0)).filter(Number.isFinite));
  const items = shown.map((each) => make("li", {}, coloured(each, hottest),
    make("div", {},
      make("strong", {}, `${figure(each.nll, each.stderr)} nats`), bar(each, longest),
      make("p", { class: "hint" }, `Input ${each.index + 1}: ${figure(each.bits_per_token)} bits a token`),
      each.delta && make("div", {}, each.index ? `${figure(each.delta.nll, each.delta.stderr, "+")} against the reference` : "The reference")),
    each.warnings.map((warning) => make("p", { class: "hint" }, `Note: ${warning}.`))));
  const legend = [
    `Lower is likelier. ${scored[0].bound ? "Each is an upper bound on the negative log-likelihood, ± one standard error" : "Each is an exact negative log-likelihood"}.`,
    `Colour is the surprise at a position, strongest at ${hottest.toFixed(1)} nats.`,
    scored.length > shown.length ? `Showing ${shown.length} of ${scored.length}.` : "",
  ];
  place.replaceChildren(make("p", { class: "hint" }, legend.join(" ")), make("ol", {}, items));
}

form.onsubmit = async (event) => {
  event.preventDefault();
  let values;
  scored = [];
  draw();
  const result = await runner.run("likelihood", model, () => {
    values = inputs.read();
    const reference = field("compare").checked && { reference: values[0] };
    return { inputs: values, per_token: true, ...reference, ...fieldsOf(form, ["method", "draws", "label", "seed"]) };
  });
  if (!result) return;
  scored = result.scores.map((score, index) => ({ ...score, index, value: values[index] }));
  draw();
  runner.status.scrollIntoView({ block: "nearest" });
};
field("oddest").onchange = draw;
field("method").onchange = () => {
  showField(field("draws"), field("method").value !== "ordered");
  field("draws").placeholder = field("method").value === "elbo" ? 128 : 8;
};

export function show(chosen) {
  [model, inputs, scored] = [chosen, list(chosen), []];
  const borrow = () => (latest.length ? inputs.take(latest) : (runner.status.textContent = "There are none yet: draw some under Sample."));
  panel.querySelector(".editor").replaceChildren(inputs.element, button("Use the last samples", borrow));
  form.reset();
  runner.reset("Give some inputs, and press Score to see how likely each is.");
  offer(field("method"), ["elbo", "importance", ...(model.process === "absorbing" ? ["ordered"] : [])]);
  field("method").onchange();
  offer(field("label"), model.labels, "none");
  showField(field("label"), model.labels.length > 0);
  draw();
}
