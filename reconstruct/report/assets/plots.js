// What the charts and the map share: how Bokeh's plots look, and how they are shown, saved and printed.

const FONT = "Helvetica, Arial, sans-serif";
const QUIET = "#56616b";
const PICTURE_PX = 1000;
// With a finger, a drag must go on scrolling the page.
const HAS_MOUSE = matchMedia("(any-pointer: fine)").matches;
const shownPlots = new Map();

// Bokeh would read "$$...$$" in a plain string as mathematics.
const plainText = (text) => new Bokeh.PlainText({ text });

function newPlot(options) {
  const plot = Bokeh.Plotting.figure({
    sizing_mode: "stretch_both",
    x_range: [1, 2],
    y_range: [1, 2],
    tools: [],
    toolbar_location: null,
    context_menu: null,
    outline_line_color: null,
    min_border_right: 18,
    lod_threshold: null,
    ...options,
  });
  for (const axis of plot.axes) {
    axis.setv({ axis_line_color: "#8b959e", major_tick_line_color: "#8b959e", minor_tick_line_color: null, major_tick_in: 0 });
    axis.setv({ major_label_text_font: FONT, major_label_text_font_size: "12px", major_label_text_color: QUIET });
    axis.setv({ axis_label_text_font: FONT, axis_label_text_font_style: "normal", axis_label_text_color: QUIET });
  }
  for (const grid of plot.grids) grid.visible = false;
  return plot;
}

const tickLabels = (code, args = {}) => new Bokeh.CustomJSTickFormatter({ code, args });

// Adds a glyph whose data come later. `columns` are the names of its properties that the data fill.
function addGlyph(plot, method, columns, look = {}) {
  return plot[method]({ ...Object.fromEntries(columns.map((name) => [name, []])), ...look });
}

// Puts a plot in a node, in place of any other, and waits until it is drawn.
async function showPlot(plot, node) {
  removePlot(node);
  const view = await Bokeh.Plotting.show(plot, node);
  // The node takes the keyboard.
  view.canvas_view.events_el.tabIndex = -1;
  shownPlots.set(node, view);
  return view;
}

function removePlot(node) {
  shownPlots.get(node)?.model.document.views_manager.clear();
  shownPlots.delete(node);
}

// Draws a plot anew with its title and legend, as a canvas or an SVG element that stands alone.
async function pictureOf({ plot, title, keys, note, height }, format) {
  const signs = keys.map(({ colour: color, kind = "area", dash, opacity: alpha = 1, marker }) => {
    const nowhere = { x: [NaN], y: [NaN], alpha };
    if (kind === "line" || kind === "rule") return plot.line({ ...nowhere, color, line_dash: dash, line_width: 2 });
    const shape = marker ?? (kind === "points" ? "circle" : "square");
    return plot.scatter({ ...nowhere, marker: shape, fill_color: color, line_color: marker ? "black" : "#aaa" });
  });
  const items = keys.map(({ label }, i) => new Bokeh.LegendItem({ label: { value: label }, renderers: [signs[i]] }));
  plot.add_layout(new Bokeh.Legend({ items, location: "top", border_line_color: null, label_text_font: FONT }), "right");
  plot.title = new Bokeh.Title({ text: plainText(title), text_font: FONT, text_font_size: "15px" });
  plot.add_layout(new Bokeh.Title({ text: plainText(note), text_font: FONT, text_font_size: "10px", text_font_style: "normal" }), "below");
  plot.setv({ sizing_mode: "fixed", frame_width: PICTURE_PX, frame_height: height, width: null, height: null });
  const node = document.body.appendChild(html("div", { class: "offstage" }));
  const image = (await showPlot(plot, node)).export(format).canvas;
  removePlot(node);
  node.remove();
  return image;
}

// Bokeh follows a change of size too late for the printer. So each plot is laid out at the paper's width now,
// and a vector copy takes its place. Folded parts open meanwhile.
let unfolded = [];

addEventListener("beforeprint", () => {
  unfolded = [...document.querySelectorAll("details:not([open], .screen)")];
  for (const details of unfolded) details.open = true;
  document.body.classList.add("paper");
  for (const [node, view] of shownPlots) {
    view.compute_layout();
    const copy = view.export("svg").canvas;
    copy.setAttribute("viewBox", `0 0 ${node.clientWidth} ${node.clientHeight}`);
    node.append(html("div", { class: "printed" }, copy));
  }
});

addEventListener("afterprint", () => {
  for (const details of unfolded) details.open = false;
  for (const copy of document.querySelectorAll(".printed")) copy.remove();
  document.body.classList.remove("paper");
  for (const view of shownPlots.values()) view.compute_layout();
});
