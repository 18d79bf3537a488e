// Tick positions and labels.

const MONTHS = ["Jan", "Feb", "Mar", "Apr", "May", "Jun", "Jul", "Aug", "Sep", "Oct", "Nov", "Dec"];
const DAY_MS = 864e5;

const isoDate = (day) => new Date(day * DAY_MS).toISOString().slice(0, 10);
const digits = (value, most) => value.toLocaleString("en", { maximumSignificantDigits: most });

function roundTicks(low, high, count, smallest = 0) {
  const rough = (high - low) / Math.max(count, 1);
  const power = 10 ** Math.floor(Math.log10(rough));
  const step = Math.max(smallest, power * [1, 2, 5, 10].find((factor) => factor * power >= rough * 0.999));
  const ticks = [];
  for (let i = Math.ceil(low / step - 1e-9); i <= high / step + 1e-9; i++) ticks.push(i * step + 0);
  return ticks;
}

function logTicks(low, high) {
  const decades = Math.log10(high / low);
  if (decades < 0.8) return roundTicks(low, high, 5);
  const ticks = [];
  for (let power = Math.floor(Math.log10(low)); power <= Math.log10(high); power++) {
    ticks.push(...(decades < 2.8 ? [1, 2, 5] : [1]).map((factor) => factor * 10 ** power));
  }
  return ticks.filter((tick) => tick >= low && tick <= high);
}

function dateTicks(low, high, count) {
  const days = (high - low) / count;
  const label = (day) => new Date(day * DAY_MS);
  if (days < 15) {
    const name = (date) => `${date.getUTCDate()} ${MONTHS[date.getUTCMonth()]} ${date.getUTCFullYear()}`;
    return roundTicks(low, high, count * 0.8, 1).map((day) => [day, name(label(day))]);
  }
  const step = [1, 2, 3, 6, 12, 24, 60, 120, 240, 600].find((months) => months * 30.5 >= days) ?? 1200;
  const ticks = [];
  for (let month = Math.floor((label(low).getUTCFullYear() * 12) / step) * step; ; month += step) {
    const year = Math.floor(month / 12);
    const day = Date.UTC(year, month % 12) / DAY_MS;
    if (day > high) return ticks;
    if (day >= low) ticks.push([day, step < 12 ? `${MONTHS[month % 12]} ${year}` : `${year}`]);
  }
}

// Returns [position, label] pairs for an axis so many pixels wide.
function xTicks(kind, low, high, width) {
  if (kind === "date") return dateTicks(low, high, width / 70);
  if (kind === "month") return MONTHS.map((name, i) => [i + 1, width > 380 ? name : name[0]]);
  const ticks = roundTicks(low, high, width / 55, kind === "year" ? 1 : 0);
  return ticks.map((tick) => [tick, kind === "year" ? `${tick}` : digits(tick, 6)]);
}
