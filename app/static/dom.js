// Elements are made here alone, and a string child is always text.

function fill(element, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) {
    if (name.startsWith("on")) element[name] = value;
    else if (value !== false && value != null) element.setAttribute(name, value);
  }
  for (const child of children.flat()) if (child != null && child !== false) element.append(child);
  return element;
}

export const make = (tag, attributes = {}, ...children) => fill(document.createElement(tag), attributes, children);
export const shape = (tag, attributes = {}, ...children) =>
  fill(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);
export const button = (text, onclick, attributes = {}) => make("button", { type: "button", onclick, ...attributes }, text);

export function offer(select, values, none) {
  select.replaceChildren(...(none ? [new Option(none, "")] : []), ...values.map((value) => new Option(value, value)));
}

/** A hidden field is disabled too, so that it is neither checked nor sent. */
export function showField(field, shown) {
  field.closest("label").hidden = field.disabled = !shown;
}

/** The filled-in fields of a form that have these names. */
export function fieldsOf(form, names) {
  const filled = names.map((name) => form.elements.namedItem(name)).filter((field) => !field.disabled && field.value);
  return Object.fromEntries(filled.map((field) => [field.name, field.type === "number" ? +field.value : field.value]));
}

export function filePicker(text, attributes, take) {
  const input = make("input", { type: "file", ...attributes });
  input.onchange = async () => {
    await take([...input.files]);
    input.value = "";
  };
  return make("label", {}, text, input);
}
