// The part of the page about one basin: what basin_details.py says of it, and its charts.

function basinLink(id) {
  const index = shared.ids.indexOf(id);
  return index < 0 ? id : button(shared.labels[index], () => choose(index), { class: "link" });
}

const cellNode = (cell) => (cell.basin === undefined ? cell : basinLink(cell.basin));

function answerCard({ use, word, evidence }) {
  const rating = html("strong", {}, swatch({ colour: shared.ratings[word] }), word);
  return html("li", {}, html("h3", {}, use), rating, evidence);
}

function factRow([topic, cells]) {
  const parts = cells.flatMap((cell, i) => (i ? [", ", cellNode(cell)] : [cellNode(cell)]));
  return html("div", {}, html("dt", {}, topic), html("dd", {}, ...parts));
}

function basinTable({ title, caption, rows: [headings, ...rows], folded }, id, open) {
  const cell = (content) => {
    const isRating = Object.hasOwn(shared.ratings, content);
    return html("td", {}, isRating ? swatch({ colour: shared.ratings[content] }) : "", cellNode(content));
  };
  const table = html(
    "table",
    { "aria-label": title },
    html("thead", {}, html("tr", {}, ...headings.map((heading) => html("th", { scope: "col" }, heading)))),
    html("tbody", {}, ...rows.map((row) => html("tr", {}, ...row.map(cell)))),
  );
  const values = () => [["basin", ...headings], ...rows.map((row) => [id, ...row.map((content) => content.basin ?? content)])];
  const saving = buttons(csvButton(title.toLowerCase(), () => `${id} ${title}`.toLowerCase(), values));
  saving.classList.add("saving");
  const footer = html("div", { class: "bar" }, html("p", { class: "quiet" }, caption), saving);
  const node = html("details", {}, html("summary", {}, title), html("div", { class: "scroll" }, table), footer);
  node.open = open.get(title) ?? !folded;
  return node;
}

class BasinPart {
  async show(index, state) {
    const others = index === this.index ? [] : await this.start(index);
    await this.hydrograph?.follow(state);
    for (const [figure, chart] of others) {
      // The reader need not wait for the charts of a basin that is already left.
      if (indexOfBasin(address.state) !== index) return (this.index = null);
      await figure.show(chart);
    }
  }

  // Fills in the words, and returns the figures that are still to be drawn, each with its chart.
  async start(index) {
    const content = await unpackBasin(document.getElementsByClassName("payload")[index]);
    const basin = { ...content, id: shared.ids[index], label: shared.labels[index] };
    const open = new Map([...byId("tables").children].map((node) => [node.firstChild.textContent, node.open]));
    byId("basin-title").textContent = basin.label;
    byId("answers").replaceChildren(...basin.answers.map(answerCard));
    byId("facts").replaceChildren(...basin.facts.map(factRow));
    byId("tables").replaceChildren(...basin.tables.map((table) => basinTable(table, basin.id, open)));
    byId("basin-notes").replaceChildren(...basin.notes.map((note) => html("li", {}, note)));
    for (const frame of byId("charts").querySelectorAll(".plot")) removePlot(frame);
    const named = Object.entries(basin.charts);
    const others = named.filter(([, chart]) => chart.x_kind !== "date").map(([name, chart]) => [new ChartFigure(name, basin), chart]);
    this.hydrograph = others.length < named.length ? new Hydrograph(basin) : null;
    this.hydrograph?.node.classList.add("wide");
    for (const [figure, chart] of others) figure.node.classList.toggle("wide", chart.wide);
    byId("charts").replaceChildren(this.hydrograph?.node ?? "", ...others.map(([figure]) => figure.node));
    this.index = index;
    return others;
  }
}
