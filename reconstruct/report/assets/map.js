// The map: outlines on a plain graticule, coloured as maps.py says.

const SMALLEST_OUTLINE_PX = 14;
const MOST_NAMED = 12;

class BasinMap {
  constructor({ ids, labels, shapes, colourings }, choose) {
    Object.assign(this, { ids, labels, shapes, colourings: new Map(colourings), node: byId("map") });
    Object.assign(this, { chosen: 0, zoom: 1, filtered: new Set() });
    const points = shapes.flatMap((shape) => [shape.centre, ...shape.rings.flat()]);
    this.bounds = [0, 1].map((axis) =>
      points.reduce(([low, high], p) => [Math.min(low, p[axis]), Math.max(high, p[axis])], [Infinity, -Infinity]),
    );
    this.middle = this.bounds.map(([low, high]) => (low + high) / 2);
    this.centre = this.middle;
    // Large basins go underneath, so that those nested in them can be picked.
    this.order = [...shapes.keys()].sort((a, b) => shapes[b].area_km2 - shapes[a].area_km2);
    this.addControls();
    this.addPointer(choose);
    onWidth(this.node.parentNode, () => this.draw());
  }

  get colouring() {
    return this.colourings.get(byId("colour").value);
  }

  addControls() {
    const groups = new Map();
    for (const [key, { group, title }] of this.colourings) {
      if (!groups.has(group)) groups.set(group, html("optgroup", { label: group }));
      groups.get(group).append(html("option", { value: key }, title));
    }
    byId("colour").append(...groups.values());
    byId("colour").addEventListener("change", () => this.draw());
    const zoomBy = (factor) => () => {
      this.zoom = Math.min(256, Math.max(1, this.zoom * factor));
      if (factor > 1) this.centre = this.shapes[this.chosen].centre;
      if (this.zoom === 1) this.centre = this.middle;
      this.draw();
    };
    byId("map-in").addEventListener("click", zoomBy(2));
    byId("map-out").addEventListener("click", zoomBy(0.5));
  }

  addPointer(choose) {
    let grabbed = null;
    this.node.addEventListener("pointerdown", (event) => (grabbed = { event, centre: this.centre, moved: false }));
    this.node.addEventListener("pointermove", (event) => {
      if (grabbed && event.buttons && this.zoom > 1) {
        const shift = [event.clientX - grabbed.event.clientX, event.clientY - grabbed.event.clientY];
        if (!(grabbed.moved ||= Math.hypot(...shift) > 4)) return;
        this.centre = grabbed.centre.map((degrees, axis) => degrees - shift[axis] / this.scale[axis]);
        return this.draw();
      }
      const { index } = event.target.dataset;
      const { title, values } = this.colouring;
      showTip(event, index ? [this.labels[index], `${title}: ${values[index] || "no value"}`] : []);
    });
    this.node.addEventListener("pointerleave", hideTip);
    this.node.addEventListener("click", ({ target }) => {
      if (target.dataset.index && !grabbed?.moved) choose(Number(target.dataset.index));
    });
  }

  draw() {
    const { node, colouring } = this;
    const width = node.clientWidth;
    const squeeze = Math.cos((this.middle[1] * Math.PI) / 180);
    const [across, up] = this.bounds.map(([low, high], axis) => (high - low) * (axis ? 1 : squeeze) || 0.2);
    const height = Math.round(Math.min(440, Math.max(240, (width * up) / across + 40)));
    const perDegree = this.zoom * Math.min((width - 90) / across, (height - 56) / up);
    this.scale = [perDegree * squeeze, -perDegree];
    const origin = [width / 2 + 12, height / 2 - 6];
    const project = (point) => point.map((degrees, axis) => origin[axis] + (degrees - this.centre[axis]) * this.scale[axis]);
    const degreesAt = (pixel, axis) => this.centre[axis] + (pixel - origin[axis]) / this.scale[axis];
    const name = (value, [plus, minus]) => {
      const wrapped = ((value + 540) % 360) - 180;
      return `${digits(Math.abs(wrapped), 6)}°${wrapped < 0 ? minus : plus}`;
    };
    const [lines, ticks, shapes, marks] = [[], [], [], []];
    for (const lon of roundTicks(degreesAt(45, 0), degreesAt(width - 45, 0), width / 110)) {
      const [x] = project([lon, 0]);
      lines.push(svg("line", { x1: x, x2: x, y1: 0, y2: height }));
      ticks.push(svg("text", { x: x + 3, y: height - 7 }, name(lon, "EW")));
    }
    for (const lat of roundTicks(Math.max(-90, degreesAt(height - 24, 1)), Math.min(90, degreesAt(16, 1)), height / 70)) {
      const [, y] = project([0, lat]);
      lines.push(svg("line", { x1: 0, x2: width, y1: y, y2: y }));
      ticks.push(svg("text", { x: 4, y: y - 3 }, name(lat, "NS")));
    }
    for (const index of this.order) {
      const [x, y] = project(this.shapes[index].centre);
      const { d, small } = this.outline(this.shapes[index], project, x, y);
      const faded = this.filtered.has(index) ? " filtered" : "";
      const fill = colouring.legend[colouring.classes[index]][1];
      // Green carries most of a colour's lightness.
      const dark = parseInt(fill.slice(3, 5), 16) < 0x78 ? " dark" : "";
      shapes.push(svg("path", { d, fill, class: `shape${faded}${dark}`, "data-index": index }));
      const way = colouring.marks?.[index];
      if (way) marks.push(svg("path", { class: `mark${faded}`, d: `M${x},${y - 5 * way}l4.5,${8 * way}h-9z` }));
      if (index === this.chosen) marks.unshift(svg("path", { d, class: "chosen halo" }), svg("path", { d, class: "chosen" }));
      if (index === this.chosen || (this.ids.length <= MOST_NAMED && width > 600)) {
        marks.push(svg("text", { class: "name", x, y: y + (small || way ? -11 : 4) }, this.ids[index]));
      }
    }
    Object.assign(node.style, { height: `${height}px`, touchAction: this.zoom > 1 ? "none" : "auto" });
    node.replaceChildren(...lines, ...shapes, ...marks, ...ticks);
    const key = colouring.legend.map(([label, colour]) => legendItem(label, colour));
    if (colouring.marks) key.push(html("li", {}, "▲ ▼ significant rise or fall"));
    byId("map-legend").replaceChildren(...key);
  }

  // A basin too small to see or to pick is drawn as a dot.
  outline(shape, project, x, y) {
    const rings = shape.rings.map((ring) => ring.map(project));
    const small = !rings.flat().some((point) => Math.hypot(point[0] - x, point[1] - y) > SMALLEST_OUTLINE_PX / 1.5);
    if (small) return { small, d: `M${x - 6.5},${y}a6.5,6.5 0 1 0 13,0a6.5,6.5 0 1 0 -13,0z` };
    return { small, d: rings.map((ring) => `M${ring.map((p) => p.map((v) => v.toFixed(1))).join("L")}z`).join("") };
  }
}
