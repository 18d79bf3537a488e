// The table of basins: sorting, searching and choosing. All its rows together are one stop for the Tab key.

// Drops case, accents and punctuation, so that "rhone gletsch" finds "Rhône_-_Gletsch".
function plainWords(text) {
  const LETTERS = { ß: "ss", ø: "o", ł: "l", đ: "d", ı: "i", æ: "ae", œ: "oe", þ: "th", ð: "d" };
  const bare = text.toLowerCase().normalize("NFKD").replace(/[\u0300-\u036f]/g, "");
  return bare.replace(/[ßøłđıæœþð]/g, (letter) => LETTERS[letter]).replace(/[^\p{L}\p{M}\p{N}]+/gu, " ");
}

class BasinTable {
  constructor() {
    const table = byId("basins");
    this.body = table.tBodies[0];
    this.rows = [...this.body.rows];
    this.headings = [...table.tHead.rows[0].cells];
    this.hidden = new Set();
    for (const heading of this.headings) {
      const { key } = heading.dataset;
      heading.addEventListener("click", () => address.go({ sort: address.state.sort === key ? `-${key}` : key }));
    }
    this.body.addEventListener("click", ({ target }) => target.closest("tr") && choose(this.rows.indexOf(target.closest("tr"))));
    for (const event of ["scroll", "focusin"]) byId("basin-list").addEventListener(event, () => this.layOutAll());
    this.body.addEventListener("keydown", (event) => this.press(event) && event.preventDefault());
    byId("search").addEventListener("input", ({ target }) => address.go({ search: target.value }));
    byId("search").addEventListener("keydown", ({ key }) => key === "Enter" && this.listed.length && choose(this.rows.indexOf(this.listed[0])));
    byId("table-saving").append(csvButton("the listed basins", () => "basins", () => this.values()));
    addEventListener("beforeprint", () => byId("basin-list").append(html("div", { class: "printed" }, ...this.halves())));
  }

  // The rows that the search leaves, in their order.
  get listed() {
    return [...this.body.rows].filter((row) => !row.hidden);
  }

  layOutAll() {
    byId("basins").classList.add("whole");
  }

  show(index, { sort = "", search = "" }) {
    const isReordered = sort !== (this.order ?? "") || search !== (this.query ?? "");
    if (isReordered || !this.rows[index].offsetParent) this.layOutAll();
    if (sort !== (this.order ?? "")) this.sort((this.order = sort));
    if (search !== (this.query ?? "")) this.search((this.query = search));
    byId("count").textContent = `${this.rows.length - this.hidden.size} of ${this.rows.length} shown`;
    if (document.activeElement !== byId("search")) byId("search").value = search;
    if (isReordered) byId("basin-list").scrollTop = 0;
    if (index !== this.index) this.mark(index);
    if (!this.body.contains(document.activeElement)) this.setStop(this.hidden.has(index) ? this.listed[0] : this.rows[index]);
  }

  setStop(row) {
    this.stop?.removeAttribute("tabindex");
    (this.stop = row)?.setAttribute("tabindex", 0);
  }

  // Returns whether the key did anything.
  press({ key }) {
    const { listed } = this;
    const shift = { ArrowUp: -1, ArrowDown: 1, PageUp: -10, PageDown: 10, Home: -Infinity, End: Infinity }[key];
    if (shift) {
      const row = listed[clamp(listed.indexOf(this.stop) + shift, 0, listed.length - 1)];
      this.setStop(row);
      row.focus();
    } else if (key === "Enter" || key === " ") choose(this.rows.indexOf(this.stop));
    else return false;
    return true;
  }

  // `order` is a column's key, after a minus for the other way.
  sort(order) {
    const sign = order.startsWith("-") ? -1 : 1;
    const column = this.headings.findIndex((heading) => heading.dataset.key === order.replace(/^-/, ""));
    for (const heading of this.headings) heading.removeAttribute("aria-sort");
    if (column < 0) return this.body.append(...this.rows);
    this.headings[column].setAttribute("aria-sort", sign > 0 ? "ascending" : "descending");
    const ratings = Object.keys(shared.ratings);
    const compare = {
      text: new Intl.Collator("en", { numeric: true }).compare,
      number: (a, b) => parseFloat(a) - parseFloat(b),
      rating: (a, b) => ratings.indexOf(a) - ratings.indexOf(b),
    }[this.headings[column].className];
    const cells = this.rows.map((row) => [row.cells[column].textContent, row]);
    // Empty cells go last, whichever way the column is sorted.
    cells.sort(([a], [b]) => (a && b ? sign * compare(a, b) : !a - !b));
    this.body.append(...cells.map(([, row]) => row));
  }

  // Hides the rows that lack any of the words, in whatever order they stand.
  search(query) {
    this.words ??= this.rows.map((row, index) => {
      const cells = [...row.cells].filter((cell) => cell.className !== "number").map((cell) => cell.textContent);
      const text = [...cells, shared.carried[index]].join(" ").normalize("NFC");
      // Zürich is also spelt Zuerich.
      return plainWords(`${text} ${text.replace(/[äöü]/gi, "$&e")}`);
    });
    const wanted = plainWords(query).split(" ");
    this.hidden = new Set();
    this.rows.forEach((row, index) => {
      if ((row.hidden = !wanted.every((word) => this.words[index].includes(word)))) this.hidden.add(index);
    });
  }

  mark(index) {
    const [list, row] = [byId("basin-list"), this.rows[index]];
    this.rows[this.index]?.removeAttribute("aria-current");
    row.setAttribute("aria-current", true);
    this.index = index;
    if (row.hidden || (!index && !list.scrollTop)) return;
    const top = row.offsetTop - this.headings[0].offsetHeight;
    if (top < list.scrollTop || row.offsetTop + row.offsetHeight > list.scrollTop + list.clientHeight) list.scrollTop = top;
  }

  // Paper is too narrow for all columns, so the scores get a table of their own.
  halves() {
    const split = this.headings.findIndex((heading) => heading.dataset.key === "nse");
    const kept = split > 0 ? [(at) => at < split, (at) => !at || at >= split] : [() => true];
    return kept.map((isKept) => {
      const copy = (row) => html("tr", {}, ...[...row.cells].filter((_, at) => isKept(at)).map((cell) => cell.cloneNode(true)));
      return html("table", {}, html("thead", {}, copy(this.headings[0].parentNode)), html("tbody", {}, ...this.listed.map(copy)));
    });
  }

  values() {
    // The signs after a trend are left out, so that it stays a number.
    const value = (cell) => (cell.className === "number" && cell.tagName === "TD" ? cell.textContent.split(" ")[0] : cell.textContent);
    return [this.headings, ...this.listed.map((row) => [...row.cells])].map((cells) => cells.map(value));
  }
}
