// The map, drawn by Bokeh: the sheets of backdrop.py, and the shapes of outlines.py coloured as maps.py says.
// A view is [lon, lat, degrees from south to north]. Longitude is squeezed to be true in its middle.

// A basin that is smaller on the screen is drawn as a dot.
const DOT_PX = 13;
const MOST_NAMED = 30;
const TAP_REACH_PX = HAS_MOUSE ? 9 : 18;
const DEGREE_LABELS = `
  const degrees = Number((((tick % 360) + 540) % 360 - 180).toFixed(4));
  return Math.abs(tick) > most ? "" : Math.abs(degrees) + "°" + (degrees % 180 ? sides[degrees < 0 ? 1 : 0] : "")`;

const squeezeAt = (lat) => Math.max(Math.cos((lat * Math.PI) / 180), 0.1);
const coordinates = (points) => ({ x: points.map(([x]) => x ?? NaN), y: points.map(([, y]) => y ?? NaN) });

function isInside(rings, x, y) {
  let inside = false;
  for (const ring of rings) {
    ring.slice(1).forEach(([x1, y1], i) => {
      const [x0, y0] = ring[i];
      if (y0 > y !== y1 > y && x < x0 + ((x1 - x0) * (y - y0)) / (y1 - y0)) inside = !inside;
    });
  }
  return inside;
}

// The plot of the map, without the page's controls.
class MapPlot {
  constructor() {
    const plot = (this.plot = newPlot({ outline_line_color: "#b7c0c8", min_border_right: 1, background_fill_color: "#eef1f3" }));
    plot.xaxes[0].formatter = tickLabels(DEGREE_LABELS, { sides: "EW", most: 720 });
    plot.yaxes[0].formatter = tickLabels(DEGREE_LABELS, { sides: "NS", most: 90 });
    for (const sheet of shared.map.sheets) this.addSheet(sheet);
    const look = ["fill_color", "fill_alpha", "line_alpha"];
    this.outlines = addGlyph(plot, "patches", ["xs", "ys", ...look], { line_color: "#39434b", line_width: 0.8 });
    this.rivers = [["white", 3], ["#1c2329", 1.2]].map(([color, line_width]) =>
      addGlyph(plot, "segment", ["x0", "y0", "x1", "y1"], { color, line_width }),
    );
    this.arrows = addGlyph(plot, "scatter", ["x", "y", "angle"], { marker: "triangle_pin", fill_color: "#1c2329", line_color: "white", size: 11 });
    this.dots = addGlyph(plot, "scatter", ["x", "y", "size", ...look], { line_color: "#39434b", line_width: 0.8 });
    this.chosen = [["white", 6], ["black", 2.5]].map(([line_color, line_width]) => [
      addGlyph(plot, "line", ["x", "y"], { line_color, line_width, line_join: "round" }),
      addGlyph(plot, "scatter", ["x", "y"], { line_color, line_width, fill_color: null, size: DOT_PX + 7 }),
    ]);
    const text = { text_font: FONT, text_font_size: "11px", text_color: "#1c2329", anchor: "bottom_center", y_offset: -10 };
    this.names = addGlyph(plot, "text", ["x", "y", "text"], { ...text, padding: 1, background_fill_color: "#ffffffd8" });
    const mark = ["x", "y", "marker", "size"];
    this.halos = addGlyph(plot, "scatter", mark, { color: "white", line_width: 3 });
    this.marks = addGlyph(plot, "scatter", [...mark, "fill_color"], { line_color: "black", line_width: 1.3 });
  }

  addSheet({ bounds: [west, south, east, north], relief_jpeg: relief, land, lakes, lines }) {
    const { plot } = this;
    const { colours, relief_opacity: opacity } = shared.map;
    plot.quad({ left: [west], right: [east], bottom: [south], top: [north], color: colours.water, line_color: null });
    plot.patch({ ...coordinates(land), color: colours.land, line_color: null });
    plot.patch({ ...coordinates(lakes), color: colours.water, line_color: null });
    const place = { x: [west], y: [north], w: [east - west], h: [north - south] };
    plot.image_url({ url: [`data:image/jpeg;base64,${relief}`], ...place, global_alpha: opacity, level: "glyph" });
    for (const [name, points] of Object.entries(lines)) {
      plot.line({ ...coordinates(points), color: colours[name], line_width: name === "borders" ? 1.1 : 0.8 });
    }
  }

  // Sets the ranges, for a frame of so many pixels.
  frame([lon, lat, up], width, height) {
    const across = (up * width) / height / squeezeAt(lat);
    this.perDegree = [width / across, height / up];
    this.plot.x_range.setv({ start: lon - across / 2, end: lon + across / 2 });
    this.plot.y_range.setv({ start: lat - up / 2, end: lat + up / 2 });
  }

  isSmall({ bounds: [west, south, east, north] }) {
    return Math.max((east - west) * this.perDegree[0], (north - south) * this.perDegree[1]) < 1.4 * DOT_PX;
  }

  // `faded` are the indices that the search leaves out.
  show({ colouring, chosen, faded }) {
    const { shapes, marks } = shared.map;
    // Large basins go underneath, so that those nested in them can be seen.
    const order = [...shapes.keys()].sort((a, b) => shapes[b].area_km2 - shapes[a].area_km2);
    const [small, large] = [true, false].map((wanted) => order.filter((i) => this.isSmall(shapes[i]) === wanted));
    const centres = (indices) => coordinates(indices.map((i) => shapes[i].centre));
    const outline = (i) => coordinates(shapes[i].rings.flatMap((ring, n) => (n ? [[], ...ring] : ring)));
    const look = (indices) => ({
      fill_color: indices.map((i) => colouring.legend[colouring.classes[i]][1]),
      fill_alpha: indices.map((i) => (faded.has(i) ? 0.12 : 1)),
      line_alpha: indices.map((i) => (faded.has(i) ? 0.2 : 1)),
    });
    const outlines = large.map(outline);
    this.outlines.data_source.data = { xs: outlines.map(({ x }) => x), ys: outlines.map(({ y }) => y), ...look(large) };
    const inView = order.filter((i) => this.isInView(shapes[i].centre));
    const size = inView.length > 200 ? DOT_PX - 4 : DOT_PX;
    this.dots.data_source.data = { ...centres(small), size: small.map(() => size), ...look(small) };
    for (const [line, ring] of this.chosen) {
      line.data_source.data = small.includes(chosen) ? centres([]) : outline(chosen);
      ring.data_source.data = centres(small.includes(chosen) ? [chosen] : []);
    }
    const marked = order.filter((i) => !faded.has(i) && marks[colouring.marks?.[i]]);
    const signs = marked.map((i) => marks[colouring.marks[i]]);
    const placed = { ...centres(marked), marker: signs.map((sign) => sign.bokeh) };
    placed.size = signs.map((sign) => size * (sign.bokeh === "circle" ? 0.2 : 0.55));
    this.halos.data_source.data = placed;
    this.marks.data_source.data = { ...placed, fill_color: signs.map((sign) => sign.fill) };
    this.showNetwork(shapes.filter((shape) => shape.downstream !== null));
    const others = inView.filter((i) => !faded.has(i));
    const named = this.withRoom([chosen, ...(others.length <= MOST_NAMED ? others : [])]);
    this.names.data_source.data = { ...centres(named), text: named.map((i) => shared.map.names[i]) };
  }

  isInView([lon, lat]) {
    const { x_range: x, y_range: y } = this.plot;
    return lon > x.start && lon < x.end && lat > y.start && lat < y.end;
  }

  // How many pixels one point lies to the right of another, and above it.
  offset(from, to) {
    return [0, 1].map((axis) => (to[axis] - from[axis]) * this.perDegree[axis]);
  }

  // Joins each basin to the next one down the river, with an arrow half way.
  showNetwork(tributaries) {
    const reaches = tributaries.map(({ centre, downstream }) => [centre, shared.map.shapes[downstream].centre]);
    const [from, to] = [0, 1].map((end) => coordinates(reaches.map((reach) => reach[end])));
    for (const line of this.rivers) line.data_source.data = { x0: from.x, y0: from.y, x1: to.x, y1: to.y };
    const long = reaches.filter((reach) => Math.hypot(...this.offset(...reach)) > 2 * DOT_PX);
    this.arrows.data_source.data = {
      ...coordinates(long.map(([a, b]) => [(a[0] + b[0]) / 2, (a[1] + b[1]) / 2])),
      angle: long.map((reach) => -Math.atan2(...this.offset(...reach))),
    };
  }

  // Keeps the basins whose names would not cover an earlier one's.
  withRoom(indices) {
    const { shapes, names } = shared.map;
    const kept = [];
    for (const i of indices) {
      const covers = (j) => {
        const [right, up] = this.offset(shapes[i].centre, shapes[j].centre);
        return Math.abs(up) < 22 && Math.abs(right) < 3.2 * (names[i].length + names[j].length);
      };
      if (!kept.some(covers)) kept.push(i);
    }
    return kept;
  }

  // The nearest dot, or else the smallest basin that holds the point.
  basinAt(lon, lat) {
    const { shapes } = shared.map;
    const hits = shapes.flatMap((shape, index) => {
      const [west, south, east, north] = shape.bounds;
      const pixels = Math.hypot(...this.offset([lon, lat], shape.centre));
      if (this.isSmall(shape)) return pixels < TAP_REACH_PX ? [[pixels, index]] : [];
      const holds = lon > west && lon < east && lat > south && lat < north && isInside(shape.rings, lon, lat);
      return holds ? [[TAP_REACH_PX + shape.area_km2, index]] : [];
    });
    return hits.sort(([a], [b]) => a - b)[0]?.[1];
  }
}

class BasinMap {
  constructor() {
    Object.assign(this, { node: byId("map"), colourings: new Map(shared.colourings), drawing: new MapPlot() });
    this.addControls();
    this.addPointer(this.drawing.plot);
  }

  addControls() {
    const groups = new Map();
    for (const [key, { group, title }] of this.colourings) {
      if (!groups.has(group)) groups.set(group, html("optgroup", { label: group }));
      groups.get(group).append(html("option", { value: key }, title));
    }
    byId("colour").append(...groups.values());
    byId("colour").addEventListener("change", ({ target }) => address.go({ colour: target.value }));
    // From the whole view, zooming in goes to the chosen basin.
    const centre = () => (this.asked ? this.view.slice(0, 2) : shared.map.shapes[this.content.chosen].centre);
    byId("map-buttons").append(
      button("+", () => this.goTo(...centre(), this.view[2] / 2), { "aria-label": "Zoom the map in" }),
      button("−", () => this.goTo(this.view[0], this.view[1], this.view[2] * 2), { "aria-label": "Zoom the map out" }),
      button("Chosen", () => this.goTo(...this.viewOf([shared.map.shapes[this.content.chosen]], 0.3)), { "aria-label": "Show the chosen basin" }),
      button("All", () => address.go({ map: "" }), { "aria-label": "Show all basins" }),
    );
    byId("map-saving").append(...imageButtons("the map", () => this.picture()));
  }

  addPointer(plot) {
    this.pan = new Bokeh.PanTool();
    const wheel = new Bokeh.WheelZoomTool({ modifiers: { ctrl: true }, zoom_on_axis: false, speed: 1 / 300 });
    plot.add_tools(this.pan, ...(HAS_MOUSE ? [wheel] : []));
    if (HAS_MOUSE) plot.toolbar.active_scroll = wheel;
    let pending;
    plot.on_event("rangesupdate", () => {
      // A wheel sends more changes than a browser lets an address have.
      clearTimeout(pending);
      const { x_range: x, y_range: y } = plot;
      pending = setTimeout(() => this.goTo((x.start + x.end) / 2, (y.start + y.end) / 2, y.end - y.start), 150);
    });
    plot.on_event("tap", ({ x, y }) => {
      const index = this.drawing.basinAt(x, y);
      if (index !== undefined) choose(index);
    });
    const tip = byId("map-tip");
    plot.on_event("mouseleave", () => (tip.hidden = true));
    plot.on_event("mousemove", ({ x, y, sx, sy }) => {
      const index = this.drawing.basinAt(x, y);
      if ((tip.hidden = index === undefined || !HAS_MOUSE)) return;
      const { title, values, marks } = this.content.colouring;
      tip.textContent = [shared.labels[index], `${title}: ${values[index] || "no value"}`, marks?.[index] ?? ""].join("\n");
      tip.style.left = `${clamp(sx - tip.offsetWidth / 2, 0, this.node.clientWidth - tip.offsetWidth)}px`;
      tip.style.top = `${sy - tip.offsetHeight - 14}px`;
    });
    for (const size of ["inner_width", "inner_height"]) plot.properties[size].change.connect(() => this.draw());
  }

  goTo(lon, lat, up) {
    address.go({ map: [lon, clamp(lat, -85, 85), clamp(up, 0.02, 360)].map((degrees) => digits(degrees, 6)).join() });
  }

  // The pixels inside the axes: Bokeh's count once it has drawn, and a guess before.
  get size() {
    const { inner_width: width, inner_height: height } = this.drawing.plot.properties;
    return width.is_unset || height.is_unset ? [this.node.clientWidth - 45, this.node.clientHeight - 30] : [width.get_value(), height.get_value()];
  }

  viewOf(shapes, least) {
    const [west, south, east, north] = [Math.min, Math.min, Math.max, Math.max].map((end, side) => end(...shapes.map(({ bounds }) => bounds[side])));
    const [[width, height], lat] = [this.size, (south + north) / 2];
    return [(west + east) / 2, lat, Math.max(1.2 * (north - south), (1.15 * (east - west) * squeezeAt(lat) * height) / width, least)];
  }

  async show(chosen, { colour, map }, faded) {
    const key = this.colourings.has(colour) ? colour : this.colourings.keys().next().value;
    const same = this.content && key === this.key && chosen === this.content.chosen && faded === this.content.faded && map === this.address;
    if (same) return;
    const asked = map?.split(",").map(Number);
    this.asked = asked?.length === 3 && asked.every(Number.isFinite) && asked[2] > 0 ? asked : null;
    Object.assign(this, { key, address: map, content: { colouring: this.colourings.get(key), chosen, faded } });
    byId("colour").value = key;
    byId("map-legend").replaceChildren(...this.keys.map((entry) => html("li", {}, swatch(entry), entry.label)));
    this.draw();
    if (!shownPlots.has(this.node)) await showPlot(this.drawing.plot, this.node);
    // A finger moves the map only once it is zoomed.
    this.pan.active = HAS_MOUSE || Boolean(this.asked);
  }

  draw() {
    if (!this.size.every((pixels) => pixels > 0)) return;
    this.view = this.asked ?? this.viewOf(shared.map.shapes, shared.map.least_degrees);
    this.drawing.frame(this.view, ...this.size);
    // Bokeh takes in new data only later, and the printer does not wait.
    if (!document.body.classList.contains("paper")) this.drawing.show(this.content);
  }

  get keys() {
    const { legend, marks } = this.content.colouring;
    const used = Object.entries(shared.map.marks).filter(([label]) => marks?.includes(label));
    const isNested = shared.map.shapes.some((shape) => shape.downstream !== null);
    return [
      ...legend.map(([label, colour]) => ({ label, colour })),
      ...used.map(([label, { bokeh, fill }]) => ({ label, marker: bokeh, colour: fill })),
      ...(isNested ? [{ label: "flows to", colour: "#1c2329", kind: "line", dash: "solid" }] : []),
    ];
  }

  picture() {
    const drawing = new MapPlot();
    const height = Math.round((PICTURE_PX * this.size[1]) / this.size[0]);
    drawing.frame(this.view, PICTURE_PX, height);
    drawing.show(this.content);
    const note = `${shared.source}\n${shared.map.credit}`;
    return { name: `map ${this.key}`, plot: drawing.plot, title: this.content.colouring.title, keys: this.keys, note, height };
  }
}
