// Editors of many values to score. Each has an `element`, `read()` and `take(samples)`.

import { button, filePicker, make } from "./dom.js";
import { easel } from "./easel.js";
import { tokensOf } from "./editors.js";
import { dataUrl, picture } from "./pixels.js";

const PROMPTS = {
  sequence: "Inputs, one a line, or FASTA",
  text: "Texts, with a line of --- between them",
  table: "Rows as CSV, under a header",
  tokens: "Rows of tokens, one a line",
};
const lines = (text) => text.split("\n").map((line) => line.trim()).filter(Boolean);
const csvCell = (cell) => (/[",;\t\n]/.test(cell) ? `"${String(cell).replaceAll('"', '""')}"` : cell);

function grid(text, separator) {
  const rows = [[]], cell = new RegExp(` *(?:"((?:[^"]|"")*)" *|([^${separator}\\n]*))(${separator}|\\n|$)`, "gy");
  for (const [, inQuotes, bare, end] of text.matchAll(cell)) {
    rows.at(-1).push(inQuotes?.replaceAll('""', '"') ?? bare.trim());
    if (!end) break;
    if (end === "\n") rows.push([]);
  }
  return rows.filter((row) => row.some(Boolean));
}

/** The header is the first row that names every column, whichever the separator. */
function rowsOf(text, codec) {
  const names = codec.columns.map(({ name }) => name), place = (row, name) => row.findIndex((cell) => cell.toLowerCase() === name.toLowerCase());
  for (const separator of ",;\t") {
    const rows = grid(text, separator), top = rows.findIndex((row) => names.every((name) => place(row, name) >= 0));
    if (top < 0 && (codec.has_header || rows[0]?.length !== names.length)) continue;
    const header = rows[top] ?? names, places = names.map((name) => place(header, name));
    return rows.slice(top + 1).map((row, index) => {
      if (row.length !== header.length) throw new Error(`Row ${index + 1} has ${row.length} cells, but the header has ${header.length}.`);
      return Object.fromEntries(names.map((name, at) => [name, row[places[at]]]));
    });
  }
  throw new Error(`The rows need a header that names the model's columns: ${names.join(", ")}.`);
}

function typedList({ kind, codec }) {
  const field = make("textarea", { rows: 8, wrap: kind === "table" && "off", spellcheck: "false", autocapitalize: "off", required: true });
  const readers = {
    sequence: (text) => (text.trimStart()[0] === ">" ? text.split(/^\s*>.*$/m).slice(1).map((record) => record.replace(/\s/g, "")) : lines(text)),
    text: (text) => text.split("\n---\n").filter(Boolean),
    table: (text) => rowsOf(text, codec),
    tokens: (text) => lines(text).map(tokensOf),
  };
  function written(values) {
    if (kind !== "table") return values.map((value) => (kind === "tokens" ? value.join(" ") : value)).join(kind === "text" ? "\n---\n" : "\n");
    const names = codec.columns.map(({ name }) => name);
    return [names, ...values.map((row) => names.map((name) => row[name]))].map((row) => row.map(csvCell).join(",")).join("\n");
  }
  return {
    element: make("div", {}, make("label", {}, PROMPTS[kind], field),
      filePicker("Or upload a text file", {}, async ([file]) => (field.value = await file.text()))),
    read: () => readers[kind](field.value),
    take: (samples) => (field.value = written(samples.map(({ value }) => value))),
  };
}

function pictureList({ codec }) {
  const board = easel(codec, false), tray = make("div", { class: "tray" });
  let kept = [];
  function keep(images) {
    kept = images;
    tray.replaceChildren(...kept.map((tokens, index) =>
      button(picture(codec, tokens), () => keep(kept.toSpliced(index, 1)), { title: "Remove", "aria-label": `Remove image ${index + 1}` })));
  }
  return {
    element: make("div", {}, board.element, button("Keep this one, and draw another", () => keep([...kept, board.tokens()])), tray),
    read: () => [...new Set([...kept, board.tokens()])].map((tokens) => dataUrl(codec, tokens)),
    take(samples) {
      keep(samples.slice(0, -1).map(({ tokens }) => tokens));
      board.take(samples.at(-1));
    },
  };
}

export const list = (model) => (model.kind === "image" ? pictureList : typedList)(model);
