// The values of a Chart of chart.py: which are in view, what is drawn of them, and how they read.

const MONTHS = ["Jan", "Feb", "Mar", "Apr", "May", "Jun", "Jul", "Aug", "Sep", "Oct", "Nov", "Dec"];
const DAY_MS = 864e5;

const isoDate = (day) => new Date(day * DAY_MS).toISOString().slice(0, 10);
const dayOf = (iso) => Date.parse(iso) / DAY_MS;
const digits = (value, most) => String(Number(value.toPrecision(most)));
const withUnit = (quantity, unit) => (unit ? `${quantity} (${unit})` : quantity);

// A day's or a month's mean lasts from its x to its end, and is marked in the middle.
const endOf = (chart, i) => chart.ends?.[i] ?? chart.x[i] + (chart.x_kind === "date" ? 1 : 0);
const middleOf = (chart, i) => (chart.x[i] + endOf(chart, i)) / 2;
const wholeView = (chart) => [chart.x[0], endOf(chart, chart.x.length - 1)];

// The layers that have a value at each x of the chart.
const onAxis = (layers) => layers.filter((layer) => layer.y && !layer.x);

// The last index that starts at or before x.
function indexAt(chart, x) {
  let [low, high] = [0, chart.x.length - 1];
  while (low < high) {
    const middle = (low + high + 1) >> 1;
    if (chart.x[middle] <= x) low = middle;
    else high = middle - 1;
  }
  return low;
}

function indicesIn(chart, [from, to]) {
  return [indexAt(chart, from), indexAt(chart, chart.x_kind === "date" ? to - 0.5 : to)];
}

// The lowest and highest values of some arrays between two indices, and where they lie. NaN is passed over.
function extremes(arrays, first, last, above = -Infinity) {
  const ends = { low: Infinity, high: -Infinity, lowAt: null, highAt: null };
  for (const values of arrays) {
    for (let i = first; i <= last; i++) {
      if (values[i] > ends.high) [ends.high, ends.highAt] = [values[i], i];
      if (values[i] < ends.low && values[i] > above) [ends.low, ends.lowAt] = [values[i], i];
    }
  }
  return ends;
}

function yRange(chart, layers, view, log) {
  const arrays = onAxis(layers).flatMap((layer) => [layer.y, layer.base ?? []]);
  const { low, high } = extremes(arrays, ...indicesIn(chart, view), log ? 0 : -Infinity);
  if (!(low <= high)) return log ? [0.1, 1] : [0, 1];
  if (log) return [Math.max(low, high / 1e6) / 1.2, high * 1.3];
  if (chart.y_scale !== "free") return [0, high * 1.08 || 1];
  const margin = (high - low || Math.abs(high) || 1) * 0.08;
  return [low - margin, high + margin];
}

// The corners of a line or an area, with NaN at its gaps. Where many values share a pixel, only their
// lowest and highest are kept: a century of days draws at once, and no peak is lost.
function corners(chart, layer, view, pixels) {
  const [first, last] = indicesIn(chart, view);
  const stride = Math.ceil((last - first + 1) / (2 * pixels));
  const drawn = { x: [], y: [] };
  let [upper, lower] = [[], []];
  const endRun = () => {
    const run = [...upper, ...lower.reverse()];
    for (const [x, y] of run.length ? [...run, [NaN, NaN]] : []) {
      drawn.x.push(x);
      drawn.y.push(y);
    }
    [upper, lower] = [[], []];
  };
  const stop = Math.min(last + 1, chart.x.length - 1);
  for (let i = Math.max(first - 1, 0); i <= stop; i += stride) {
    const j = Math.min(i + stride - 1, stop);
    const { low, high, lowAt, highAt } = extremes([layer.y, layer.base ?? []], i, j);
    const sides = chart.ends && stride === 1 ? [chart.x[i], chart.ends[i]] : [middleOf(chart, i), middleOf(chart, j)];
    if (highAt === null) endRun();
    else if (layer.base) {
      upper.push(...sides.map((x) => [x, high]));
      lower.push(...sides.map((x) => [x, low]));
    } else upper.push([sides[0], lowAt < highAt ? low : high], [sides[1], lowAt < highAt ? high : low]);
  }
  endRun();
  return drawn;
}

// Where a value lies: for reading, or with `iso` for a file.
function placeOf(chart, i, iso = false) {
  const x = chart.x[i];
  if (chart.x_kind === "month") return iso ? x : MONTHS[x - 1];
  if (chart.x_kind !== "date") {
    const span = chart.ends ? `${Math.round(x)} to ${Math.round(chart.ends[i])}` : x;
    return iso ? span : `${span} ${chart.x_unit}`.trim();
  }
  const [year, month, day] = isoDate(x).split("-");
  if (iso) return isoDate(x);
  return `${chart.ends ? "" : `${Number(day)} `}${MONTHS[month - 1]} ${year}`;
}

// A layer's value at an index, or the two ends of its range.
function valuesOf({ y, base, stacked }, i) {
  if (!base) return [y[i]];
  return stacked ? [y[i] - base[i]] : [base[i], y[i]];
}

function originOf(layer, i) {
  const bits = layer.filled_from[i];
  return shared.origins.flatMap(([bit, source]) => (bits & bit ? [source] : [])).join(", ") || "weather alone";
}

function readingOf(chart, layer, i) {
  const values = valuesOf(layer, i);
  if (values.some(Number.isNaN)) return "";
  const text = values.map((value) => digits(value, value >= 1000 && chart.x_kind !== "date" ? 4 : 3)).join(" to ");
  return `${text} ${chart.unit}${layer.filled_from ? `, from ${originOf(layer, i)}` : ""}`;
}

// Every value of a chart, under a row of headings.
function chartRows(chart, basin) {
  const layers = onAxis(chart.layers);
  const headings = layers.flatMap(({ label, base, stacked, filled_from: origins }) => {
    const names = base && !stacked ? [`${label}: lower`, `${label}: upper`] : [label];
    return [...names.map((name) => withUnit(name, chart.unit)), ...(origins ? ["Filled from"] : [])];
  });
  const rows = Array.from(chart.x, (_, i) => [
    basin,
    placeOf(chart, i, true),
    ...layers.flatMap((layer) => [
      ...valuesOf(layer, i).map((value) => (Number.isNaN(value) ? "" : digits(value, 5))),
      ...(layer.filled_from ? [originOf(layer, i)] : []),
    ]),
  ]);
  return [["basin", withUnit(chart.x_label, chart.x_unit) || chart.x_kind, ...headings], ...rows];
}
