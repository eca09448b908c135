// The curl and Python that do what a button did.

import { address, key } from "./api.js";
import { button, make } from "./dom.js";

const quoted = (text) => `'${text.replaceAll("'", "'\\''")}'`;

function literal(value) {
  if (value === null) return "None";
  if (typeof value === "boolean") return value ? "True" : "False";
  if (Array.isArray(value)) return `[${value.map(literal).join(", ")}]`;
  if (typeof value !== "object") return JSON.stringify(value);
  return `{${Object.entries(value).map(([name, cell]) => `${literal(name)}: ${literal(cell)}`).join(", ")}}`;
}

/** `call` is the client's method. Without a `body`, the request is a GET. */
export function showCode(place, path, call, model, body) {
  const curl = [`curl ${quoted(address(path))}`];
  if (key()) curl.push('-H "Authorization: Bearer $UNNOISE_API_KEY"');
  if (body) curl.push("-H 'Content-Type: application/json'", `-d ${quoted(JSON.stringify({ model, ...body }))}`);
  const values = [literal(model), ...Object.entries(body ?? {}).map(([name, value]) => `${name}=${literal(value)}`)];
  const client = `client = unnoise.Client(${literal(address(".").slice(0, -1))})`;
  const texts = {
    curl: curl.join(" \\\n  "),
    Python: `import unnoise\n\n${client}${key() && "  # reads UNNOISE_API_KEY"}\nprint(client.${call}(${values.join(", ")}))`,
  };
  const open = [...place.children].map((each) => each.open);
  place.replaceChildren(...Object.entries(texts).map(([language, text], index) =>
    make("details", { open: open[index] ?? !index },
      make("summary", {}, `The same in ${language}`),
      navigator.clipboard && button("Copy", () => navigator.clipboard.writeText(text)),
      make("pre", { tabindex: 0 }, text))));
}
