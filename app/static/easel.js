// An image to draw on, and to make holes in.

import { button, filePicker, make } from "./dom.js";
import { dataUrl, picture, readPicture } from "./pixels.js";

export function easel(codec, withHoles) {
  const { width, height, channels } = codec;
  const canvas = make("canvas", { class: "easel", role: "img", "aria-label": "The image to edit" });
  const note = make("p", { class: "hint", role: "status" });
  const inks = { Draw: codec.levels - 1, "Rub out": 0, ...(withHoles && { "Make holes": null }) };
  let tokens, ink = inks.Draw, last = null;

  function set(given) {
    tokens = given.map((token) => (token === null && !withHoles ? 0 : token));
    picture(codec, tokens, canvas);
  }
  function cover(isInside, value) {
    set(tokens.map((token, at) => {
      const pixel = Math.floor(at / channels);
      return isInside((pixel % width) + 0.5, Math.floor(pixel / width) + 0.5) ? value : token;
    }));
  }
  function stroke(event) {
    const box = canvas.getBoundingClientRect();
    const here = [((event.clientX - box.left) / box.width) * width, ((event.clientY - box.top) / box.height) * height];
    const [fromX, fromY] = last ?? here, [alongX, alongY] = [here[0] - fromX, here[1] - fromY];
    const radius = Math.max(0.75, width / (ink ? 22 : 10));
    cover((x, y) => {
      const share = Math.min(1, Math.max(0, ((x - fromX) * alongX + (y - fromY) * alongY) / (alongX ** 2 + alongY ** 2) || 0));
      return Math.hypot(x - fromX - share * alongX, y - fromY - share * alongY) <= radius;
    }, ink);
    last = here;
  }
  canvas.onpointerdown = (event) => {
    canvas.setPointerCapture(event.pointerId);
    stroke(event);
  };
  canvas.onpointermove = (event) => last && stroke(event);
  canvas.onlostpointercapture = () => (last = null);

  const tools = Object.keys(inks).map((name, index) => button(name, ({ target }) => {
    ink = inks[name];
    for (const tool of tools) tool.ariaPressed = tool === target;
  }, { "aria-pressed": String(!index) }));
  const halves = { Top: (x, y) => y < height / 2, Bottom: (x, y) => y > height / 2, Left: (x) => x < width / 2, Right: (x) => x > width / 2 };
  const upload = filePicker("Or upload a picture", { accept: "image/*" }, async ([file]) => {
    try {
      const read = await readPicture(codec, file);
      set(read.tokens);
      note.textContent = read.resized ? `${file.name} was resized to ${width} × ${height}.` : "";
    } catch (error) {
      note.textContent = error.message;
    }
  });

  set(Array(width * height * channels).fill(0));
  const element = make("div", {}, canvas,
    make("div", { class: "actions" }, tools, button("Clear", () => cover(() => true, 0))),
    withHoles && make("div", { class: "actions", role: "group", "aria-label": "Make a hole of one half" }, "Hole:",
      Object.entries(halves).map(([name, isInside]) => button(name, () => cover(isInside, null), { "aria-label": `${name} hole` }))),
    upload, note);
  return { element, read: () => dataUrl(codec, tokens), tokens: () => tokens, take: (sample) => set(sample.tokens) };
}
