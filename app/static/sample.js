// The Sample panel: x_t as it resolves.

import { button, fieldsOf, make, offer, showField } from "./dom.js";
import { editor, holeOf } from "./editors.js";
import { picture } from "./pixels.js";
import { Runner } from "./runner.js";

const FRAME_MILLISECONDS = matchMedia("(prefers-reduced-motion)").matches ? 0 : 60;
const QUICK_STEPS = 64;

const panel = document.querySelector("#sample"), form = panel.querySelector("form"), runner = new Runner(panel);
const field = (name) => form.elements.namedItem(name);
const [player, now, guess] = [".player", ".now", ".guess"].map((selector) => panel.querySelector(selector));
const [replay, slider, clock] = panel.querySelector(".scrubber").children;
let model, editors, frames = [], timer = null, isPlaying = false;

/** The last samples drawn, for the other panels. */
export let latest = [];

function string(value) {
  const hole = holeOf(model), text = Array.isArray(value) ? value.map((token) => token ?? hole).join(" ") : value;
  const marks = [...text].map((symbol) => (symbol === hole ? make("span", { class: "hole" }, hole) : symbol));
  return make("span", { class: model.length <= 32 ? "string short" : "string" }, marks);
}

function table(rows, pick) {
  const names = model.codec.columns.map(({ name }) => name);
  return make("table", {}, make("tr", {}, names.map((name) => make("th", {}, name)), make("td")),
    rows.map((row, index) => make("tr", {},
      names.map((name) => make("td", { class: row?.[name] == null && "hole" }, String(row?.[name] ?? "_"))),
      make("td", {}, pick && button("Edit", () => pick(index))))));
}

function draw(index) {
  const { t, direction, samples } = frames[index], isEnd = t === 0 && direction === "reverse";
  const pick = isEnd && ((at) => edit(samples[at]));
  slider.value = index;
  slider.ariaValueText = clock.textContent = `t = ${t}${direction === "forward" ? " ↑" : ""}`;
  if (model.kind === "table") {
    now.replaceChildren(table(samples.map(({ value }) => value), pick));
    guess.replaceChildren(table(samples.map((sample) => sample.guess)));
    return;
  }
  const isImage = model.kind === "image";
  now.replaceChildren(...samples.map(({ value, tokens }, at) =>
    button(isImage ? picture(model.codec, tokens) : string(value), () => pick(at), { disabled: !pick })));
  guess.replaceChildren(...samples.filter((sample) => sample.guess !== null).map((sample) =>
    make("div", {}, isImage ? make("img", { src: sample.guess, alt: "A guess", decoding: "sync" }) : string(sample.guess))));
}

// Frames may come faster than an eye can follow, so they are played at a steady pace.
function advance() {
  timer = null;
  if (!isPlaying || +slider.value + 1 >= frames.length) return;
  draw(+slider.value + 1);
  timer = setTimeout(advance, FRAME_MILLISECONDS);
}

function playFromStart() {
  clearTimeout(timer);
  isPlaying = true;
  draw(0);
  timer = setTimeout(advance, FRAME_MILLISECONDS);
}

function hear(event) {
  if (event.type === "restarted") frames = [];
  if (event.type !== "frame") return;
  slider.max = frames.push(event) - 1;
  player.hidden = false;
  if (frames.length === 1) {
    playFromStart();
    player.scrollIntoView({ block: "nearest" });
  } else if (timer === null) advance();
}

function edit(sample) {
  for (const each of Object.values(editors)) each.take(sample);
  if (field("mode").value === "noise") field("mode").value = "given";
  arrange();
  form.querySelector(".editor :is(input, textarea, button)").focus();
}

function arrange() {
  const mode = field("mode").value, hasLength = ["sequence", "text"].includes(model.kind);
  panel.querySelector(".editor").replaceChildren(editors[mode]?.element ?? "");
  showField(field("strength"), mode === "start");
  showField(field("length"), hasLength && mode !== "start");
  field("length").value = model.needs_length && mode === "noise" ? Math.min(12, model.length) : "";
}

function body() {
  const mode = field("mode").value, fields = fieldsOf(form, ["n", "steps", "temperature", "seed", "length", "label", "strength"]);
  if (holeOf(model) !== "_") fields.hole = holeOf(model);
  return mode === "noise" ? fields : { ...fields, [mode]: editors[mode].read() };
}

form.onsubmit = async (event) => {
  event.preventDefault();
  [frames, isPlaying] = [[], false];
  latest = (await runner.run("sample", model, body, hear))?.samples ?? latest;
};
for (const choice of field("mode")) choice.onchange = arrange;
replay.onclick = () => frames.length && playFromStart();
slider.oninput = () => {
  isPlaying = false;
  if (frames.length) draw(+slider.value);
};

export function show(chosen) {
  [model, frames, latest, isPlaying, player.hidden] = [chosen, [], [], false, true];
  editors = { given: editor(model, true), start: editor(model, false) };
  form.reset();
  runner.reset("Press Sample to watch noise turn into data.");
  const isLong = model.length > QUICK_STEPS || model.process !== "absorbing";
  field("n").value = model.kind === "image" ? 4 : model.length > 64 && model.kind !== "table" ? 2 : 8;
  Object.assign(field("steps"), { max: model.timesteps, placeholder: model.timesteps });
  field("steps").value = isLong ? Math.min(model.timesteps, model.kind === "image" ? QUICK_STEPS : 2 * QUICK_STEPS) : "";
  offer(field("label"), model.labels, "any");
  showField(field("label"), model.labels.length > 0);
  arrange();
}
