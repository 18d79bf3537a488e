// The chart of discharge through time. Its step, dates, scale and layers are in the address, and so they stay
// from one basin to the next.

const FEWEST_SHOWN = { daily: 10, monthly: 5 };

class Hydrograph extends ChartFigure {
  constructor(basin) {
    super("hydrograph", basin);
    const steps = Object.keys(FEWEST_SHOWN).filter((step) => step in basin.charts);
    const views = Object.entries(basin.charts[steps[0]].views);
    this.steps = new Map(steps.map((step) => [step, button(step, () => address.go({ step }))]));
    this.zoomIn = button("+", () => this.zoom(0.5), { "aria-label": "Zoom in" });
    this.logButton = button("log", () => address.go({ log: this.drawing.log ? "" : "1" }), { "aria-label": "Logarithmic scale" });
    this.dates = ["from", "to"].map((end) => {
      const input = html("input", { type: "date", "aria-label": end === "from" ? "First day" : "Last day" });
      input.addEventListener("change", () => this.typeDates());
      return input;
    });
    const controls = [
      buttons(...(steps.length > 1 ? this.steps.values() : []), this.logButton),
      buttons(...views.map(([name, view]) => button(name, () => this.goTo(...view)))),
      buttons(
        button("‹", () => this.pan(-0.5), { "aria-label": "Earlier" }),
        this.zoomIn,
        button("−", () => this.zoom(2), { "aria-label": "Zoom out" }),
        button("›", () => this.pan(0.5), { "aria-label": "Later" }),
      ),
      buttons(...this.dates),
    ];
    this.bar.after(html("div", { class: "bar controls" }, ...controls));
    this.node.append((this.source = html("p", { class: "quiet screen" })));
  }

  async follow(state) {
    this.step = this.steps.has(state.step) ? state.step : this.basin.first_step;
    const chart = this.basin.charts[this.step];
    const asked = [dayOf(state.from), dayOf(state.to) + 1];
    const view = this.fit(chart, ...(asked[0] < asked[1] ? asked : Object.values(chart.views)[0]));
    const shown = this.show(chart, { view, log: Boolean(state.log), toggled: state.layers?.split("|") ?? [] });
    for (const [step, node] of this.steps) node.setAttribute("aria-pressed", step === this.step);
    this.logButton.setAttribute("aria-pressed", Boolean(state.log));
    const [first, last] = indicesIn(chart, view);
    this.zoomIn.setAttribute("aria-disabled", (this.isClosest = last - first < FEWEST_SHOWN[this.step]));
    this.dates.forEach((input, end) => {
      [input.min, input.max] = wholeView(chart).map((day, side) => isoDate(day - side));
      // A date that is being typed is left alone.
      if (input !== document.activeElement) input.value = isoDate(view[end] - end);
    });
    this.source.textContent =
      `${HAS_MOUSE ? "Drag across the chart to zoom, and point at it" : "Tap the chart"} or use the arrow keys to read it. ` +
      `The legend shows and hides series. The page keeps three digits; ${this.step}/${this.basin.file}.csv in the release has all.`;
    await shown;
  }

  // Widens a range of days to whole steps, and to enough of them, inside the series.
  fit(chart, from, to) {
    const most = chart.x.length;
    const [first, last] = indicesIn(chart, [from, to]);
    const count = clamp(last - first + 1, Math.min(FEWEST_SHOWN[this.step], most), most);
    const start = clamp(Math.round((first + last + 1 - count) / 2), 0, most - count);
    return [chart.x[start], endOf(chart, start + count - 1)];
  }

  start(chart, log) {
    super.start(chart, log);
    const { plot } = this.drawing;
    if (HAS_MOUSE) plot.add_tools(new Bokeh.BoxZoomTool({ dimensions: "width" }));
    plot.on_event("rangesupdate", ({ x0, x1 }) => this.goTo(x0 / DAY_MS, x1 / DAY_MS));
    plot.on_event("doubletap", () => this.goTo(...wholeView(chart)));
  }

  change({ toggled }) {
    address.go({ layers: toggled.join("|") });
  }

  // A range that passes an end of the series is moved back, and keeps its length.
  goTo(from, to) {
    const [first, after] = wholeView(this.chart);
    const length = clamp(Math.round(to - from), 1, after - first);
    const start = clamp(Math.round(from), first, after - length);
    address.go({ from: isoDate(start), to: isoDate(start + length - 1) });
  }

  typeDates() {
    const [from, to] = this.dates.map((input) => (input.validity.valid ? input.value : ""));
    if (from && from <= to) address.go({ from, to });
  }

  // Zooms about the mark, if there is one.
  zoom(factor) {
    if (factor < 1 && this.isClosest) return;
    const [from, to] = this.view;
    const around = this.marked === null ? (from + to) / 2 : middleOf(this.chart, this.marked);
    this.goTo(around + (from - around) * factor, around + (to - around) * factor);
  }

  pan(share) {
    const [from, to] = this.view;
    this.goTo(from + share * (to - from), to + share * (to - from));
  }

  press(event) {
    const factor = event.ctrlKey || event.metaKey ? null : { "+": 0.5, "=": 0.5, "-": 2 }[event.key];
    if (factor) this.zoom(factor);
    return Boolean(factor) || super.press(event);
  }
}
