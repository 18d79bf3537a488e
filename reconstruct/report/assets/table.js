// The basin table: sorting, searching and choosing.

class BasinTable {
  constructor(choose, filter) {
    const table = byId("basins");
    this.body = table.tBodies[0];
    this.rows = [...this.body.rows];
    this.headings = [...table.tHead.rows[0].cells];
    this.headings.forEach((heading, column) => heading.addEventListener("click", () => this.sort(column)));
    this.rows.forEach((row, index) => {
      row.addEventListener("click", () => choose(index));
      row.addEventListener("keydown", ({ key }) => key === "Enter" && choose(index));
    });
    byId("search").addEventListener("input", ({ target }) => filter(this.search(target.value)));
    this.search("");
  }

  sort(column) {
    const heading = this.headings[column];
    const sign = heading.getAttribute("aria-sort") === "ascending" ? -1 : 1;
    this.headings.forEach((other) => other.removeAttribute("aria-sort"));
    heading.setAttribute("aria-sort", sign > 0 ? "ascending" : "descending");
    const words = new Intl.Collator("en", { numeric: true });
    const compare = (first, second) => {
      const cells = [first.cells[column], second.cells[column]];
      const [a, b] = cells.map((cell) => cell.dataset.order ?? cell.textContent);
      // Empty cells go last, whichever way the column is sorted.
      if (!a || !b) return !a - !b;
      return sign * ("order" in cells[0].dataset ? a - b : words.compare(a, b));
    };
    this.body.append(...[...this.rows].sort(compare));
  }

  // Hides the rows that do not match, and returns their indices.
  search(text) {
    const plain = (words) => words.normalize("NFD").replace(/\p{M}/gu, "").toLowerCase().trim();
    const hidden = new Set();
    this.rows.forEach((row, index) => {
      const named = [...row.cells].filter((cell) => !cell.classList.contains("number"));
      row.hidden = !named.some((cell) => plain(cell.textContent).includes(plain(text)));
      if (row.hidden) hidden.add(index);
    });
    byId("count").textContent = `${this.rows.length - hidden.size} of ${this.rows.length} shown`;
    return hidden;
  }

  mark(index) {
    this.rows.forEach((row, other) => row.setAttribute("aria-current", other === index));
    const [list, row] = [byId("basin-list"), this.rows[index]];
    const top = row.offsetTop - this.headings[0].offsetHeight;
    if (top < list.scrollTop || row.offsetTop + row.offsetHeight > list.scrollTop + list.clientHeight) list.scrollTop = top;
  }
}
