// A Chart of chart.py on the page, drawn by Bokeh. Its legend reads the values at a mark that stays.

// Among more values than pixels, the mark goes to the peak within so many pixels of the pointer.
const PEAK_REACH_PX = 6;
const DATE_FORMATS = { hours: "%e %b %Y", days: "%e %b %Y", months: "%b %Y", years: "%Y" };

// Bokeh counts dates in milliseconds.
const xScale = (chart) => (chart.x_kind === "date" ? DAY_MS : 1);

// Under two decades, Bokeh's own ticks are evenly spaced in value, and cover each other.
function logTicks(start, end) {
  const decades = Math.log10(end / start);
  const mantissas = decades > 3 ? [1] : decades > 0.9 ? [1, 2, 5] : [1, 1.5, 2, 3, 4, 5, 6, 8];
  const powers = Array.from({ length: decades + 2 }, (_, i) => 10 ** (Math.floor(Math.log10(start)) + i));
  return powers.flatMap((power) => mantissas.map((mantissa) => mantissa * power)).filter((tick) => tick >= start && tick <= end);
}

// The plot of a chart, without the page's controls.
class ChartPlot {
  constructor(chart, log) {
    Object.assign(this, { chart, log });
    const plot = (this.plot = newPlot({
      x_axis_type: { date: "datetime", return_period: "log" }[chart.x_kind] ?? "linear",
      y_axis_type: log ? "log" : "linear",
      x_axis_label: withUnit(chart.x_label, chart.x_unit),
      y_axis_label: withUnit(chart.y_label, chart.unit),
    }));
    this.labelAxes(plot.xaxes[0], plot.yaxes[0]);
    plot.ygrids[0].setv({ visible: true, grid_line_color: "black", grid_line_alpha: 0.08 });
    this.renderers = chart.layers.map((layer) => this.add(layer));
  }

  labelAxes(x, y) {
    const { x_kind: kind, x: values, wide } = this.chart;
    y.formatter = tickLabels("return String(Number(tick.toPrecision(6)))");
    if (this.log) y.ticker = new Bokeh.FixedTicker();
    if (kind === "date") x.formatter = new Bokeh.DatetimeTickFormatter({ ...DATE_FORMATS, context: null, boundary_scaling: false });
    else if (kind === "month") x.formatter = tickLabels("return months[tick - 1][0]", { months: MONTHS });
    else x.formatter = y.formatter;
    if (kind === "month" || kind === "return_period") x.ticker = new Bokeh.FixedTicker({ ticks: values });
    else x.ticker.desired_num_ticks = wide && innerWidth > 760 ? 8 : 4;
    if (kind === "year") x.ticker.min_interval = 1;
  }

  add({ kind, colour: color, opacity: alpha, width, dash, x }) {
    const { plot } = this;
    const stroke = { line_color: color, line_alpha: alpha, line_width: width, line_dash: dash };
    const at = x?.map((value) => value * xScale(this.chart));
    if (kind === "span") return plot.vstrip({ x0: [at[0]], x1: [at[1]], color, line_color: null, level: "image" });
    if (kind === "rule") return plot.vspan(at, stroke);
    if (kind === "points") return addGlyph(plot, "scatter", ["x", "y"], { color, size: 4.5 });
    if (kind === "area") return addGlyph(plot, "patch", ["x", "y"], { color, alpha, line_color: null });
    return addGlyph(plot, "line", ["x", "y"], { ...stroke, line_cap: dash === "solid" ? "round" : "butt" });
  }

  // Draws some of the layers over a range of x.
  show(layers, view) {
    const { chart, plot, log } = this;
    const [start, end] = yRange(chart, layers, view, log);
    const margin = chart.ends || chart.x_kind === "date" ? 0 : (view[1] - view[0]) / 80;
    const ends = chart.x_kind === "return_period" ? [view[0] / 1.1, view[1] * 1.1] : [view[0] - margin, view[1] + margin];
    plot.x_range.setv({ start: ends[0] * xScale(chart), end: ends[1] * xScale(chart) });
    plot.y_range.setv({ start, end });
    if (log) plot.yaxes[0].ticker.ticks = logTicks(start, end);
    chart.layers.forEach((layer, i) => {
      if (!(this.renderers[i].visible = layers.includes(layer)) || !layer.y) return;
      const whole = layer.x || layer.kind === "points";
      const { x, y } = whole ? { x: layer.x ?? chart.x, y: layer.y } : corners(chart, layer, view, PICTURE_PX);
      this.renderers[i].data_source.data = {
        x: x.map((value) => value * xScale(chart)),
        // On a logarithmic axis, zero lies just below the frame.
        y: log ? y.map((value) => Math.max(value, start / 2)) : y,
      };
    });
  }
}

class ChartFigure {
  constructor(id, basin) {
    Object.assign(this, { id, basin, marked: null });
    this.heading = html("h3");
    this.frame = html("div", { class: "plot", tabindex: 0, role: "application" });
    this.legend = html("ul", { class: "legend readings", "aria-live": "polite" });
    this.caption = html("figcaption");
    const name = () => `${basin.id} ${this.chart.title}`.toLowerCase();
    const saving = buttons(
      ...imageButtons("the chart", () => ({ name: name(), ...this.picture() })),
      csvButton("the chart's values", name, () => chartRows(this.chart, basin.id)),
    );
    saving.classList.add("saving");
    this.bar = html("div", { class: "bar" }, this.heading, saving);
    this.node = html("figure", { id }, this.bar, this.frame, this.legend, this.caption);
    this.frame.addEventListener("keydown", (event) => this.press(event) && event.preventDefault());
  }

  // `toggled` holds the labels of the layers that the reader has switched on or off.
  async show(chart, { view = Object.values(chart.views)[0] ?? wholeView(chart), log = chart.y_scale === "log", toggled = [] } = {}) {
    const isNew = chart !== this.chart || log !== this.drawing.log;
    if (isNew) this.start(chart, log);
    Object.assign(this, { view, toggled });
    this.layers = chart.layers.filter((layer) => layer.optional === toggled.includes(layer.label));
    this.drawing.show(this.layers, view);
    const [first, last] = indicesIn(chart, view);
    this.mark(this.marked >= first && this.marked <= last ? this.marked : null);
    if (isNew) await showPlot(this.drawing.plot, this.frame);
  }

  start(chart, log) {
    if (chart !== this.chart) this.marked = null;
    Object.assign(this, { chart, drawing: new ChartPlot(chart, log) });
    const { plot } = this.drawing;
    this.heading.textContent = chart.title;
    this.caption.textContent = chart.caption;
    this.frame.setAttribute("aria-label", `${chart.title}. The arrow keys read its values.`);
    this.place = html("li", { class: "place" });
    this.keys = chart.layers.map((layer) => {
      const reading = html("b");
      return { layer, reading, node: button([swatch(layer), layer.label, reading], () => this.toggle(layer.label)) };
    });
    this.legend.replaceChildren(this.place, ...this.keys.map(({ layer, node }) => html("li", layer.filled_from ? { class: "long" } : {}, node)));
    this.rule = plot.vspan([], { level: "overlay", line_color: "black", line_alpha: 0.45 });
    this.dots = addGlyph(plot, "scatter", ["x", "y", "fill_color"], { level: "overlay", size: 8, line_color: "white" });
    this.flag = new Bokeh.Label({ level: "overlay", x: 0, y: 0, text_font: FONT, text_font_size: "12px", text_color: "white" });
    this.flag.setv({ text_baseline: "top", padding: 4, border_radius: 4, background_fill_color: "#1c2329" });
    plot.add_layout(this.flag);
    for (const event of ["mousemove", "tap"]) plot.on_event(event, ({ x, y }) => this.point(x / xScale(chart), y));
  }

  toggle(label) {
    this.change({ toggled: this.toggled.includes(label) ? this.toggled.filter((other) => other !== label) : [...this.toggled, label] });
  }

  change({ toggled }) {
    this.show(this.chart, { toggled });
  }

  // The lines and points that are shown.
  get series() {
    return onAxis(this.layers).filter((layer) => !layer.base);
  }

  // The index of the highest value that is shown between two indices, or of the lowest.
  peak(first, last, lowest = false) {
    const { lowAt, highAt } = extremes(this.series.map((layer) => layer.y), first, last);
    return (lowest ? lowAt : highAt) ?? (first + last) >> 1;
  }

  point(x, y) {
    const { chart, view } = this;
    if (!Number.isFinite(x)) return;
    const [first, last] = indicesIn(chart, view);
    let at = clamp(indexAt(chart, x), first, last);
    if (at < last && x - endOf(chart, at) > chart.x[at + 1] - x) at++;
    const perPixel = (last - first) / this.drawing.plot.inner_width;
    if (perPixel > 0.7) {
      const reach = Math.round(PEAK_REACH_PX * perPixel);
      // A logarithmic axis is for low flows: under the lines, the mark goes to the trough.
      const under = this.drawing.log && this.series.every((layer) => !(layer.y[at] < y));
      at = this.peak(Math.max(first, at - reach), Math.min(last, at + reach), under);
    }
    if (at !== this.marked) this.mark(at);
  }

  // Returns whether the key did anything.
  press({ key, shiftKey, altKey, metaKey }) {
    const [first, last] = indicesIn(this.chart, this.view);
    const way = altKey || metaKey ? 0 : { ArrowLeft: -1, ArrowRight: 1 }[key];
    let at = { Home: first, End: last, Escape: null }[key];
    if (way && this.marked === null) at = this.peak(first, last);
    else if (way) {
      const reach = shiftKey ? Math.ceil((last - first) / 20) : 1;
      const ends = [way, way * reach].map((shift) => clamp(this.marked + shift, first, last));
      at = this.peak(Math.min(...ends), Math.max(...ends));
    }
    if (at !== undefined) this.mark(at);
    return at !== undefined;
  }

  // Marks an index in the plot and reads its values into the legend. With null, it clears them.
  mark(at) {
    const { chart } = this;
    const isMarked = (this.marked = at) !== null;
    this.place.textContent = isMarked ? placeOf(chart, at) : "";
    for (const { layer, node, reading } of this.keys) {
      const isShown = this.layers.includes(layer);
      node.setAttribute("aria-pressed", isShown);
      reading.textContent = isMarked && isShown && layer.y && !layer.x ? readingOf(chart, layer, at) : "";
      if (layer.kind === "span") reading.textContent = `${isoDate(layer.x[0])} to ${isoDate(layer.x[1] - 1)}`;
    }
    const x = isMarked ? middleOf(chart, at) * xScale(chart) : NaN;
    const known = this.series.filter((layer) => layer.y[at] >= 0).sort((a, b) => b.y[at] - a.y[at]);
    this.rule.data_source.data = { x: isMarked ? [x] : [] };
    this.dots.data_source.data = {
      x: known.map(() => x),
      y: known.map((layer) => layer.y[at]),
      fill_color: known.map((layer) => layer.colour),
    };
    if (!(this.flag.visible = isMarked)) return;
    const side = at > indicesIn(chart, this.view).reduce((a, b) => a + b) / 2 ? -1 : 1;
    const highest = known.length ? `: ${known[0].label} ${readingOf(chart, { y: known[0].y }, at)}` : "";
    const text = plainText(this.place.textContent + (this.frame.clientWidth > 600 ? highest : ""));
    const anchor = side > 0 ? "top_left" : "top_right";
    this.flag.setv({ text, x, y: this.drawing.plot.y_range.end, x_offset: 8 * side, anchor });
  }

  picture() {
    const drawing = new ChartPlot(this.chart, this.drawing.log);
    drawing.show(this.layers, this.view);
    const title = `${this.basin.label}: ${this.chart.title.toLowerCase()}`;
    return { plot: drawing.plot, title, keys: this.layers, note: shared.source, height: this.chart.wide ? 400 : 560 };
  }
}
