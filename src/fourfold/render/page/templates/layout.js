// Fitting tables to the screen and to paper. Without this script, a table that is too wide scrolls sideways.

// Each layout is narrower than the one before. page.css describes them.
const LAYOUTS = ["tight", "two-lines", "cards"];

// A table's folded rows are a table of their own, which takes the same layout.
function fitTables(boxes = all(".table")) {
  const overflows = (box) => all(".scroll, .tiles > div", box).some((part) => isUnfolded(part) && part.scrollWidth > part.clientWidth);
  let crowded = boxes.filter(isUnfolded);
  for (const box of crowded) box.classList.remove(...LAYOUTS);
  for (const layout of LAYOUTS) {
    crowded = crowded.filter(overflows);
    for (const box of crowded) prepare(box, layout);
  }
}

function isUnfolded(node) {
  return matchMedia("print").matches || !node.closest("details:not([open])");
}

function prepare(box, layout) {
  const headers = all("th", box.querySelector("tr") ?? box).map((header) => header.firstChild?.textContent ?? "");
  box.classList.remove("two-lines");
  box.classList.add(layout);
  box.style.setProperty("--columns", headers.length - 1);
  for (const cell of layout === "cards" ? all("tbody td:not(.strip)", box) : []) cell.dataset.header = headers[cell.cellIndex];
}

let fittedWidth = innerWidth;
fitTables();
// A phone also reports a resize whenever its address bar slides away.
addEventListener("resize", () => fittedWidth !== (fittedWidth = innerWidth) && fitTables());
matchMedia("print").addEventListener("change", () => document.documentElement.matches(".paper") || fitTables());
addEventListener("toggle", ({ target }) => fitTables(target.closest(".table") ? [target.closest(".table")] : all(".table", target)), true);

// Paper has no folds. The browser does not tell its width, so the tables are fitted to that of A4.
let closed = [];
addEventListener("beforeprint", () => {
  closed = all("details:not([open])");
  for (const fold of closed) fold.open = true;
  document.documentElement.classList.add("paper");
  fitTables();
});
addEventListener("afterprint", () => {
  for (const fold of closed) fold.open = false;
  document.documentElement.classList.remove("paper");
  fitTables();
});
