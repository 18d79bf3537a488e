// Building the document. Text only ever goes in as text nodes, never as markup.

const byId = (id) => document.getElementById(id);

function fill(node, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) node.setAttribute(name, value);
  node.append(...children);
  return node;
}

const html = (tag, attributes = {}, ...children) => fill(document.createElement(tag), attributes, children);

const svg = (tag, attributes = {}, ...children) =>
  fill(document.createElementNS(byId("map").namespaceURI, tag), attributes, children);

function button(text, action, attributes = {}) {
  const node = html("button", attributes, text);
  node.addEventListener("click", () => action(node));
  return node;
}

function legendItem(label, colour, kind = "area", dash = "solid", opacity = 1) {
  const stroked = kind === "line" || kind === "rule";
  const paint = stroked ? `border-color: ${colour}; border-style: ${dash}` : `background: ${colour}`;
  return html("li", {}, html("i", { class: `swatch ${kind}`, style: `${paint}; opacity: ${opacity}` }), label);
}

const tip = document.body.appendChild(html("div", { class: "tip", id: "tip", hidden: "" }));

function showTip(event, lines) {
  tip.textContent = lines.join("\n");
  tip.hidden = !lines.length;
  const room = document.documentElement.clientWidth - tip.offsetWidth - 4;
  const left = event.clientX + 14 > room ? event.clientX - 14 - tip.offsetWidth : event.clientX + 14;
  tip.style.left = `${Math.max(4, left)}px`;
  tip.style.top = `${Math.max(4, event.clientY - tip.offsetHeight - 8)}px`;
}

const hideTip = () => (tip.hidden = true);
addEventListener("scroll", hideTip);

// Calls back whenever a node's width changes, and returns the observer.
function onWidth(node, callback) {
  let width = node.clientWidth;
  const observer = new ResizeObserver(() => {
    if (node.clientWidth && width !== (width = node.clientWidth)) requestAnimationFrame(callback);
  });
  observer.observe(node);
  return observer;
}
