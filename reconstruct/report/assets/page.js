// Links the map, the table and the chosen basin to the address.

const [shared, library] = await Promise.all([unpackShared(byId("shared")), inflateText(byId("bokeh").textContent)]);
document.head.append(html("script", {}, library));
Bokeh.logger.set_level("warn");
// Bokeh takes a pause of 0.3 s for a long press, and then ignores the click or the drag.
Bokeh.require("core/ui_gestures").UIGestures.press_threshold = 1e9;

const indexOfBasin = (state) => Math.max(shared.ids.indexOf(state.basin), 0);
const [map, table, basinPart] = [new BasinMap(), new BasinTable(), new BasinPart()];
const pageTitle = document.title;

const address = new Address(async (state) => {
  const index = indexOfBasin(state);
  const isUnknown = "basin" in state && state.basin !== shared.ids[index];
  byId("unknown").textContent = isUnknown ? `This release has no basin ${state.basin}, so the first is shown.` : "";
  document.title = "basin" in state ? `${shared.labels[index]} · ${pageTitle}` : pageTitle;
  byId("choose").selectedIndex = index;
  table.show(index, state);
  await map.show(index, state, table.hidden);
  await basinPart.show(index, state);
});

function goToPart(id) {
  byId(id).scrollIntoView();
  byId(id).focus({ preventScroll: true });
}

// Chooses a basin and brings it into view. Back returns to where the reader was.
function choose(index) {
  address.go({ basin: shared.ids[index] }, { step: true });
  goToPart("basin");
}

// The next or the previous basin, in the table's order.
function chooseBeside(shift) {
  const { listed, rows } = table;
  const row = listed.at((listed.indexOf(rows[indexOfBasin(address.state)]) + shift) % listed.length);
  if (row) address.go({ basin: shared.ids[rows.indexOf(row)] }, { step: true });
}

byId("choose").addEventListener("change", ({ target }) => address.go({ basin: shared.ids[target.selectedIndex] }, { step: true }));
byId("previous").addEventListener("click", () => chooseBeside(-1));
byId("next").addEventListener("click", () => chooseBeside(1));
byId("to-map").addEventListener("click", () => goToPart("overview"));
for (const node of document.querySelectorAll("[data-colour]")) {
  node.addEventListener("click", () => {
    address.go({ colour: node.dataset.colour });
    goToPart("overview");
  });
}

const opened = address.open();
if ("basin" in address.state) byId("basin").scrollIntoView();
await opened;
