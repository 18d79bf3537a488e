// Taking numbers and images away.

function download(content, type, name) {
  const href = URL.createObjectURL(new Blob([content], { type }));
  html("a", { href, download: `${shared.name} ${name}`.replace(/[^\p{L}\p{N}.-]+/gu, "_") }).click();
}

// As in core/csv_tables.py, text is kept from being run as a formula.
function csvCell(cell) {
  const text = String(cell);
  if (/^[+-]?\d+(\.\d+)?(e[+-]\d+)?$/.test(text)) return text;
  const safe = text.replace(new RegExp(shared.unsafe_text, "g"), "$&\\");
  return /[",\r\n]/.test(safe) ? `"${safe.replaceAll('"', '""')}"` : safe;
}

// `what` names it for a screen reader. `name` and `rows` are asked for at the click.
function csvButton(what, name, rows) {
  const save = () => {
    const lines = rows().map((row) => `${row.map(csvCell).join(",")}\r\n`);
    // Without the byte-order mark, Excel garbles names and units.
    download(`\ufeff${lines.join("")}`, "text/csv", `${name()}.csv`);
  };
  return button("CSV", save, { "aria-label": `Save ${what} as CSV` });
}

// `picture` is asked for at the click, and gives the file's name and what `pictureOf` needs.
function imageButtons(what, picture) {
  const save = async (format) => {
    const { name, ...content } = picture();
    const image = await pictureOf(content, format);
    if (format === "svg") download(new XMLSerializer().serializeToString(image), "image/svg+xml", `${name}.svg`);
    else image.toBlob((png) => download(png, "image/png", `${name}.png`));
  };
  return ["PNG", "SVG"].map((format) =>
    button(format, () => save(format.toLowerCase()), { "aria-label": `Save ${what} as ${format}` }),
  );
}
