"use strict";
// Whatever comes from the service enters the page as a text node, never as markup.

const byId = (id) => document.getElementById(id);
const setText = (id, text) => (byId(id).textContent = text);

function fill(element, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) element.setAttribute(name, value);
  // A caller's U+202E and the like would reverse the text around them.
  const plain = (text) => text.replace(/\p{Bidi_Control}/gu, "\ufffd");
  element.append(...children.map((child) => (typeof child === "string" ? plain(child) : child)));
  return element;
}
const html = (tag, attributes, ...children) =>
  fill(document.createElement(tag), attributes, children);
const svg = (tag, attributes, ...children) =>
  fill(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);

const count = (number, one, many = one + "s") =>
  `${number.toLocaleString("en")} ${number === 1 ? one : many}`;
const timeOfDay = (time) => new Date(time).toLocaleTimeString("en-GB");
const percent = (share) => `${Math.floor(1000 * share) / 10}%`;

function withUnit(value, units) {
  const [size, name] = units.findLast(([size]) => value >= size) ?? units[0];
  return `${Number((value / size).toPrecision(3))} ${name}`;
}
const duration = (milliseconds) =>
  withUnit(milliseconds, [[1, "ms"], [1e3, "s"], [6e4, "min"], [3.6e6, "h"], [8.64e7, "d"]]);
const byteSize = (bytes) =>
  withUnit(bytes, ["B", "KiB", "MiB", "GiB", "TiB"].map((name, power) => [1024 ** power, name]));
