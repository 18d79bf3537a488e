// Building the document. Text only ever goes in as text nodes, never as markup.

const byId = (id) => document.getElementById(id);

function html(tag, attributes = {}, ...children) {
  const node = document.createElement(tag);
  for (const [name, value] of Object.entries(attributes)) node.setAttribute(name, value);
  node.append(...children);
  return node;
}

function button(content, action, attributes = {}) {
  const node = html("button", attributes, ...[content].flat());
  node.addEventListener("click", action);
  return node;
}

const buttons = (...nodes) => html("span", { class: "buttons" }, ...nodes);

const SIGNS = { triangle: "▲△", inverted_triangle: "▼▽", circle: "•", x: "×" };

// The sign of a legend's key: a trace of chart.py, a class of the map, or one of its marks.
function swatch({ colour, kind = "area", dash = "solid", opacity = 1, marker }) {
  if (marker) return html("i", { class: "sign" }, SIGNS[marker][colour === "white" ? 1 : 0]);
  const stroked = kind === "line" || kind === "rule";
  const paint = stroked ? `border-color: ${colour}; border-style: ${dash}` : `background: ${colour}`;
  return html("i", { class: `swatch ${kind}`, style: `${paint}; opacity: ${opacity}` });
}

const clamp = (value, low, high) => Math.min(Math.max(value, low), high);
