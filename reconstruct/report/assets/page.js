// Links the map, the table and the chosen basin's charts.

const HYDROGRAPHS = ["daily", "monthly"];

const shared = await unpack(byId("shared"));
const payloads = document.getElementsByClassName("payload");
const parsed = new Promise((done) => {
  if (document.readyState === "loading") addEventListener("DOMContentLoaded", done);
  else done();
});
const map = new BasinMap(shared, choose);
const table = new BasinTable(choose, (hidden) => Object.assign(map, { filtered: hidden }).draw());
let plots = [];

function hydrographControls(basin, step, plot) {
  const steps = HYDROGRAPHS.filter((other) => other in basin.charts);
  const toStep = (other) => () => showCharts(basin, other, plot);
  const toggleLog = (node) => {
    node.setAttribute("aria-pressed", (plot.log = !plot.log));
    plot.draw();
  };
  const groups = [
    steps.length > 1 ? steps.map((other) => button(other, toStep(other), { "aria-pressed": other === step })) : [],
    Object.entries(plot.chart.views).map(([name, view]) => button(name, () => plot.show(...view))),
    [
      button("‹", () => plot.pan(-0.5), { "aria-label": "Earlier" }),
      button("+", () => plot.zoom(0.5), { "aria-label": "Zoom in" }),
      button("−", () => plot.zoom(2), { "aria-label": "Zoom out" }),
      button("›", () => plot.pan(0.5), { "aria-label": "Later" }),
      button("log", toggleLog, { "aria-pressed": plot.log }),
    ],
  ];
  return groups.filter((group) => group.length).map((group) => html("span", { class: "buttons" }, ...group));
}

function showCharts(basin, step, previous) {
  plots.forEach((plot) => plot.observer.disconnect());
  plots = [];
  const figures = [];
  for (const [name, chart] of Object.entries(basin.charts)) {
    const zoomable = HYDROGRAPHS.includes(name);
    if (zoomable && name !== step) continue;
    const plot = zoomable ? new Plot(chart, previous?.view, previous?.log) : new Plot(chart);
    const bar = html("div", { class: "bar" }, html("h3", {}, chart.title));
    if (zoomable) bar.append(...hydrographControls(basin, step, plot));
    const caption = html("figcaption", {}, chart.caption, zoomable ? " Drag across the chart to zoom." : "");
    const attributes = { id: zoomable ? "hydrograph" : name, class: chart.wide ? "wide" : "" };
    figures.push(html("figure", attributes, bar, plot.node, plot.legend(), caption));
    plots.push(plot);
  }
  byId("charts").classList.toggle("three", figures.filter((figure) => !figure.className).length === 3);
  byId("charts").replaceChildren(...figures);
  plots.forEach((plot) => plot.draw());
}

async function choose(index) {
  map.chosen = byId("choose").selectedIndex = index;
  map.draw();
  table.mark(index);
  if (index > 0) await parsed;
  const basin = await unpack(payloads[index]);
  if (map.chosen !== index) return;
  byId("basin-title").textContent = shared.labels[index];
  byId("facts").textContent = basin.facts.join(" ");
  byId("basin-notes").replaceChildren(...basin.notes.map((note) => html("li", {}, note)));
  const row = (cells, i) => html("tr", {}, ...cells.map((cell) => html(i ? "td" : "th", {}, cell)));
  byId("skill").replaceChildren(...basin.skill.map(row));
  showCharts(basin, basin.first_step);
  byId("basin").dataset.basin = shared.ids[index];
}

byId("choose").addEventListener("change", ({ target }) => choose(target.selectedIndex));
await choose(0);
