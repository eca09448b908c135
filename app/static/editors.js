// Editors of one value. Each has an `element`, `read()` and `take(sample)`.

import { make } from "./dom.js";
import { easel } from "./easel.js";

/** A character that is none of the model's symbols. */
export const holeOf = ({ codec }) => [..."_?*#~□"].find((mark) => !codec.alphabet?.includes(mark));

export function tokensOf(text) {
  return text.split(/[\s,[\]]+/).filter(Boolean).map((token) => (token === "_" ? null : /^\d+$/.test(token) ? +token : token));
}

function textEditor(model, withHoles) {
  const isTokens = model.kind === "tokens", isShort = model.kind === "sequence" && model.length <= 32;
  const field = make(isShort ? "input" : "textarea", { rows: 5, spellcheck: "false", autocapitalize: "off", required: true });
  const what = isTokens ? `${model.length} tokens` : "The value";
  return {
    element: make("label", {}, withHoles ? `${what}, with ${holeOf(model)} for each hole` : what, field),
    read: () => (isTokens ? tokensOf(field.value) : model.kind === "text" ? field.value : field.value.trim()),
    take: ({ value }) => (field.value = isTokens ? value.join(" ") : value),
  };
}

function rowEditor({ codec }, withHoles) {
  const prefix = `values-${withHoles}-`;
  const fields = codec.columns.map((_, index) => make("input", { list: prefix + index }));
  const labels = codec.columns.map((column, index) => make("label", {}, column.name, fields[index],
    make("datalist", { id: prefix + index }, (column.values ?? []).filter(Boolean).map((value) => new Option(value)))));
  return {
    element: make("div", {},
      make("p", { class: "hint" }, withHoles ? "Leave a cell empty to have it filled." : "An empty cell is a missing one."),
      make("div", { class: "fields" }, labels)),
    read: () => Object.fromEntries(codec.columns.map(({ name }, at) => [name, fields[at].value || (withHoles ? null : "")])),
    take: ({ value }) => codec.columns.forEach(({ name }, at) => (fields[at].value = value[name])),
  };
}

export function editor(model, withHoles) {
  if (model.kind === "image") return easel(model.codec, withHoles);
  return (model.kind === "table" ? rowEditor : textEditor)(model, withHoles);
}
