// Images as lists of tokens, in which a hole is null or any state past the levels.

import { make } from "./dom.js";

const MASK = [70, 110, 170, 255];

/** `colour(pixel index)` gives [red, green, blue, alpha]. */
export function paint(canvas, width, height, colour) {
  Object.assign(canvas, { width, height });
  const image = new ImageData(width, height);
  for (let pixel = 0; pixel < width * height; pixel++) image.data.set(colour(pixel), 4 * pixel);
  canvas.getContext("2d").putImageData(image, 0, 0);
  return canvas;
}

export function picture(codec, tokens, canvas = make("canvas", { role: "img", "aria-label": "An image" }), hole = MASK) {
  return paint(canvas, codec.width, codec.height, (pixel) => {
    const levels = [0, 1, 2].map((channel) => tokens[pixel * codec.channels + (channel % codec.channels)]);
    if (levels.some((level) => level === null || level >= codec.levels)) return hole;
    return [...levels.map((level) => Math.round((level * 255) / (codec.levels - 1))), 255];
  });
}

export const dataUrl = (codec, tokens) => picture(codec, tokens, undefined, [0, 0, 0, 0]).toDataURL();

/** The file at the model's size and levels, and whether it had to be resized. */
export async function readPicture(codec, file) {
  const bitmap = await createImageBitmap(file).catch(() => {
    throw new Error(`${file.name} is not a picture that this browser can read.`);
  });
  const context = new OffscreenCanvas(codec.width, codec.height).getContext("2d");
  context.imageSmoothingQuality = "high";
  context.drawImage(bitmap, 0, 0, codec.width, codec.height);
  const { data } = context.getImageData(0, 0, codec.width, codec.height), tokens = [];
  for (let at = 0; at < data.length; at += 4) {
    const [red, green, blue, alpha] = data.subarray(at, at + 4);
    const values = codec.channels === 3 ? [red, green, blue] : [0.299 * red + 0.587 * green + 0.114 * blue];
    tokens.push(...values.map((value) => (alpha ? Math.round((value * (codec.levels - 1)) / 255) : null)));
  }
  return { tokens, resized: bitmap.width !== codec.width || bitmap.height !== codec.height };
}
