// Draws a Chart of chart.py on a canvas. Hydrographs can be zoomed.

const DASHES = { solid: [], dashed: [6, 4], dotted: [2, 3] };
const FEWEST_SHOWN = 10;

function firstAtOrAfter(sorted, value) {
  let [low, high] = [0, sorted.length];
  while (low < high) {
    const middle = (low + high) >> 1;
    if (sorted[middle] < value) low = middle + 1;
    else high = middle;
  }
  return low;
}

class Plot {
  constructor(chart, view, log) {
    this.chart = chart;
    this.whole = [chart.x[0], chart.x.at(-1)];
    this.view = view ?? Object.values(chart.views)[0] ?? this.whole;
    this.log = log ?? chart.y_scale === "log";
    this.canvas = html("canvas", { role: "img", "aria-label": `${chart.title}. ${chart.caption}` });
    this.brush = html("div", { class: "brush", hidden: "" });
    this.node = html("div", { class: "plot" }, this.canvas, this.brush);
    this.observer = onWidth(this.node, () => this.draw());
    this.canvas.addEventListener("pointermove", (event) => showTip(event, this.readOut(event)));
    this.canvas.addEventListener("pointerleave", hideTip);
    if (chart.x_kind === "date") this.makeZoomable();
  }

  legend() {
    const named = this.chart.layers.filter((layer) => layer.label);
    const items = named.map((layer) => legendItem(layer.label, layer.colour, layer.kind, layer.dash, layer.opacity));
    return html("ul", { class: "legend" }, ...items);
  }

  // The layer's x, and the range of its indices that is in view.
  visible(layer) {
    if (layer.x || layer.kind === "bars") return [layer.x ?? this.chart.x, 0, layer.y.length];
    const x = this.chart.x;
    return [x, Math.max(0, firstAtOrAfter(x, this.view[0]) - 1), Math.min(x.length, firstAtOrAfter(x, this.view[1]) + 1)];
  }

  yRange() {
    let [low, high] = [Infinity, -Infinity];
    for (const layer of this.chart.layers.filter((layer) => layer.y)) {
      const [x, first, after] = this.visible(layer);
      for (const values of [layer.y, layer.base ?? []]) {
        for (let i = first; i < after; i++) {
          if (layer.x && layer.kind === "points" && (x[i] < this.view[0] || x[i] > this.view[1])) continue;
          if (values[i] > high) high = values[i];
          if (values[i] < low && (values[i] > 0 || !this.log)) low = values[i];
        }
      }
    }
    if (low > high) return this.log ? [0.1, 1] : [0, 1];
    if (this.log) return [Math.max(low, high / 1e6) / 1.2, high * 1.2];
    if (this.chart.y_scale !== "free") return [0, high * 1.04 || 1];
    const margin = (high - low || Math.abs(high) || 1) * 0.05;
    return [low - margin, high + margin];
  }

  draw() {
    const { canvas, chart, view } = this;
    const [width, height] = [canvas.clientWidth, canvas.clientHeight];
    if (!width) return;
    [canvas.width, canvas.height] = [width * devicePixelRatio, height * devicePixelRatio];
    [canvas.dataset.from, canvas.dataset.to] = chart.x_kind === "date" ? view.map(isoDate) : view;
    const pen = canvas.getContext("2d");
    pen.scale(devicePixelRatio, devicePixelRatio);
    pen.font = `12px ${getComputedStyle(canvas).fontFamily}`;
    const [low, high] = this.yRange();
    const yTicks = (this.log ? logTicks(low, high) : roundTicks(low, high, 7)).map((y) => [y, digits(y, 6)]);
    const left = 26 + Math.max(20, ...yTicks.map(([, text]) => pen.measureText(text).width));
    const box = (this.box = { left, right: width - 14, top: 8, bottom: height - (chart.x_label ? 40 : 24) });
    const warp = this.log ? (y) => Math.log(Math.max(y, low / 10)) : (y) => y;
    this.px = (x) => left + ((x - view[0]) / (view[1] - view[0] || 1)) * (box.right - left);
    this.py = (y) => box.bottom - ((warp(y) - warp(low)) / (warp(high) - warp(low))) * (box.bottom - box.top);
    const paint = (layers) => layers.forEach((layer) => this.paint(pen, layer));
    paint(chart.layers.filter((layer) => layer.kind === "span"));
    this.drawAxes(pen, yTicks, height);
    paint(chart.layers.filter((layer) => layer.kind !== "span"));
  }

  drawAxes(pen, yTicks, height) {
    const { box, chart } = this;
    const write = (text, x, y, align) => {
      Object.assign(pen, { fillStyle: "#56616b", textAlign: align, textBaseline: "middle" });
      pen.fillText(text, x, y);
    };
    const rule = (colour, ...rectangle) => Object.assign(pen, { fillStyle: colour }).fillRect(...rectangle);
    for (const [y, text] of yTicks) {
      rule("#00000014", box.left, Math.round(this.py(y)), box.right - box.left, 1);
      write(text, box.left - 6, this.py(y), "right");
    }
    for (const [x, text] of xTicks(chart.x_kind, ...this.view, box.right - box.left)) {
      rule("#8b959e", Math.round(this.px(x)), box.bottom, 1, 4);
      const room = box.right + 14 - pen.measureText(text).width / 2;
      write(text, Math.min(this.px(x), room), box.bottom + 14, "center");
    }
    rule("#8b959e", box.left, box.bottom, box.right - box.left, 1);
    write(chart.x_label, (box.left + box.right) / 2, height - 8, "center");
    pen.save();
    pen.rotate(-Math.PI / 2);
    write(chart.y_label, -(box.top + box.bottom) / 2, 8, "center");
    pen.restore();
  }

  // Splits a layer at its gaps into runs of [pixel, lowest, highest], one entry for each half pixel.
  runs(layer) {
    const [x, first, after] = this.visible(layer);
    const runs = [];
    let run = null;
    for (let i = first; i < after; i++) {
      const [at, top, bottom] = [this.px(x[i]), layer.y[i], (layer.base ?? layer.y)[i]];
      const last = run?.at(-1);
      if (Number.isNaN(at + top + bottom)) run = null;
      else if (!run) runs.push((run = [[at, bottom, top]]));
      else if (at - last[0] >= 0.5) run.push([at, bottom, top]);
      else [last[1], last[2]] = [Math.min(last[1], bottom), Math.max(last[2], top)];
    }
    return runs;
  }

  paint(pen, layer) {
    const { box, px, py } = this;
    const x = layer.x ?? this.chart.x;
    pen.save();
    const spill = layer.kind === "points" ? 4 : 0;
    pen.beginPath();
    pen.rect(box.left - spill, 0, box.right - box.left + 2 * spill, box.bottom + spill);
    pen.clip();
    Object.assign(pen, { fillStyle: layer.colour, strokeStyle: layer.colour, globalAlpha: layer.opacity });
    Object.assign(pen, { lineWidth: layer.width, lineJoin: "round" });
    pen.setLineDash(DASHES[layer.dash]);
    pen.beginPath();
    if (layer.kind === "span") pen.rect(px(x[0]), box.top, px(x[1]) - px(x[0]), box.bottom - box.top);
    for (let i = 0; ["rule", "bars", "points"].includes(layer.kind) && i < x.length; i++) {
      const at = px(x[i]);
      if (layer.kind === "rule") {
        pen.moveTo(at, box.top);
        pen.lineTo(at, box.bottom);
      } else if (layer.kind === "bars") {
        pen.rect(px(0), py(layer.y[i]), at - px(0), Math.max(1, py(layer.base[i]) - py(layer.y[i]) - 1));
      } else if (!Number.isNaN(layer.y[i])) {
        pen.moveTo(at, py(layer.y[i]));
        pen.arc(at, py(layer.y[i]), 2.4, 0, 2 * Math.PI);
      }
    }
    for (const run of ["line", "area"].includes(layer.kind) ? this.runs(layer) : []) {
      // A lone value is widened, or it would not show.
      if (run.length === 1) run.push([run[0][0] + 1.5, run[0][1], run[0][2]]);
      pen.moveTo(run[0][0], py(run[0][2]));
      for (const [at, bottom, top] of run) {
        pen.lineTo(at, py(top));
        if (layer.kind === "line" && bottom !== top) pen.lineTo(at, py(bottom));
      }
      if (layer.kind === "area") for (const [at, bottom] of run.reverse()) pen.lineTo(at, py(bottom));
    }
    if (layer.kind === "line" || layer.kind === "rule") pen.stroke();
    else pen.fill();
    pen.restore();
  }

  xAt(offset) {
    const { box, view } = this;
    return view[0] + ((offset - box.left) / (box.right - box.left)) * (view[1] - view[0]);
  }

  readOut(event) {
    const { chart } = this;
    if (chart.layers[0].kind === "bars") {
      const { y, base } = chart.layers[0];
      const i = y.findIndex((top, i) => this.py(top) <= event.offsetY && event.offsetY <= this.py(base[i]));
      const shares = chart.layers.map((layer) => `${layer.label}: ${(layer.x ?? chart.x)[i]?.toFixed(1)}%`);
      return i < 0 ? [] : [`${Math.round(base[i])} to ${Math.round(y[i])} m`, ...shares];
    }
    const at = this.xAt(event.offsetX);
    let i = Math.min(firstAtOrAfter(chart.x, at), chart.x.length - 1);
    if (i > 0 && at - chart.x[i - 1] < chart.x[i] - at) i--;
    const x = chart.x[i];
    const where = {
      date: () => isoDate(x).slice(0, chart.x[1] - chart.x[0] > 1 ? 7 : 10),
      month: () => MONTHS[x - 1],
      year: () => `${x}`,
      number: () => `${chart.x_label}: ${x}`,
    };
    const show = (value) => digits(value, value >= 1000 && chart.x_kind !== "date" ? 4 : 3);
    const lines = chart.layers
      .filter((layer) => layer.label && layer.y && !layer.x && !Number.isNaN(layer.y[i]))
      .map(({ label, y, base, stacked }) => {
        if (stacked) return `${label}: ${show(y[i] - base[i])}`;
        return `${label}: ${base ? `${show(base[i])} to ` : ""}${show(y[i])}`;
      });
    return [where[chart.x_kind](), ...lines];
  }

  show(from, to) {
    const [first, last] = this.whole;
    const span = Math.min(last - first, Math.max(to - from, FEWEST_SHOWN * (this.chart.x[1] - first)));
    const start = Math.min(Math.max((from + to - span) / 2, first), last - span);
    this.view = [start, start + span];
    this.draw();
  }

  zoom(factor, around = (this.view[0] + this.view[1]) / 2) {
    this.show(...this.view.map((end) => around + (end - around) * factor));
  }

  pan(share) {
    this.show(...this.view.map((end) => end + share * (this.view[1] - this.view[0])));
  }

  makeZoomable() {
    const { canvas, brush } = this;
    let start = null;
    canvas.style.cursor = "crosshair";
    canvas.addEventListener("pointerdown", (event) => {
      start = event.offsetX;
      canvas.setPointerCapture(event.pointerId);
    });
    canvas.addEventListener("pointermove", ({ offsetX }) => {
      brush.hidden = start === null;
      Object.assign(brush.style, { left: `${Math.min(start, offsetX)}px`, width: `${Math.abs(offsetX - start)}px` });
    });
    canvas.addEventListener("pointerup", ({ offsetX }) => {
      if (start === null || Math.abs(offsetX - start) < 6) return;
      this.show(this.xAt(Math.min(start, offsetX)), this.xAt(Math.max(start, offsetX)));
    });
    canvas.addEventListener("lostpointercapture", () => ([start, brush.hidden] = [null, true]));
    canvas.addEventListener("dblclick", () => this.show(...this.whole));
    // A plain wheel still scrolls the page. A pinch on a touchpad arrives with ctrlKey set.
    const wheel = (event) => {
      if (!event.ctrlKey) return;
      event.preventDefault();
      this.zoom(Math.exp(event.deltaY / 200), this.xAt(event.offsetX));
    };
    canvas.addEventListener("wheel", wheel, { passive: false });
  }
}
