// Copying tables and text, and saving figures.

function button(text, name, act) {
  return element("button", { type: "button", textContent: text, ariaLabel: name, onclick: act });
}

const toolbar = (...buttons) => element("span", { className: "tools" }, ...buttons);

// A header keeps its small print, which gives a model's threshold. Other small print only explains.
function textOf(node) {
  const copy = node.cloneNode(true);
  for (const aside of all(".aside", copy)) aside.replaceWith(node.closest("thead") ? `(${aside.textContent})` : "");
  return copy.textContent.replace(/\s+/g, " ").trim();
}

// Unlike navigator.clipboard, this works on a page that is served without HTTPS too.
function copy(formats) {
  const fill = (event) => {
    for (const [format, content] of Object.entries(formats)) event.clipboardData.setData(`text/${format}`, content);
    event.preventDefault();
  };
  document.addEventListener("copy", fill);
  const done = document.execCommand("copy");
  document.removeEventListener("copy", fill);
  return done;
}

function copyButton(name, formats) {
  const made = button(say("copy"), `${say("copy")}: ${name}`, () => {
    if (!copy(formats())) return;
    made.textContent = say("copied");
    setTimeout(() => (made.textContent = say("copy")), 1500);
  });
  return made;
}

// A cell to copy. An estimate is the page's own number, and any other text may be the user's.
const cellOf = (node) => ({ text: node ? textOf(node) : "", isEstimate: Boolean(node?.matches(".value")) });
const rowsOf = (rows) => [...new Set(rows)].map((row) => all("th, td:not(.strip)", row).map(cellOf));
const notesOf = (box) => all(".note:not(.marks, .status)", box).map(textOf).filter(Boolean);

// Word and Excel take the HTML, in which every cell but a plain count is marked as text: otherwise Excel would make a
// date of 3/12 and a formula of +0.02. Other programs take the tab-separated text, in which the user's text gets an
// apostrophe if a spreadsheet would run it.
function asFormats(title, rows, notes) {
  const tagged = (tag, text) => {
    const format = /^[\d,]+$/.test(text) && !/^0\d/.test(text) ? "" : ` style='mso-number-format:"\\@"'`;
    return `<${tag}${format}>${element(tag, { textContent: text }).innerHTML}</${tag.split(" ")[0]}>`;
  };
  const inert = ({ text, isEstimate }) => {
    const isNumber = isEstimate || /^[+-]([\d.,]+(e[+-]\d+)?%?|∞|inf)$/.test(text);
    return !isNumber && /^[=+\-@"]/.test(text.normalize("NFKC")) ? `'${text}` : text;
  };
  const width = Math.max(...rows.map((row) => row.length));
  const across = (text) => `<tr>${tagged("td", text).replace("<td", `<td colspan="${width}"`)}</tr>`;
  const markup = rows.map((row) => (row.length > 1 ? `<tr>${row.map(({ text }) => tagged("td", text)).join("")}</tr>` : across(row[0].text)));
  const lines = [[{ text: title }], ...rows, ...notes.map((text) => [{ text }])];
  return {
    html: `<table border="1">${across(title)}${markup.join("")}${notes.map(across).join("")}</table>`,
    plain: lines.map((line) => line.map(inert).join("\t")).join("\n"),
  };
}

// Away from the page, a table must still say which models it is about, and at which thresholds.
const context = () => all("h1, header .threshold").map(textOf);

function tableFormats(box) {
  const rows = rowsOf([box.querySelector("tr"), ...all("tbody tr", box)]);
  return asFormats(textOf(box.querySelector("h3")), rows, [...notesOf(box), ...context()]);
}

function tileFormats(box) {
  const headers = all(".headers i", box).map(cellOf);
  const rows = all(".tiles > div", box).map((tile) => {
    const values = headers.slice(1).map((_, at) => tile.querySelector(`[data-column="${at + 1}"] .value`));
    return [tile.querySelector("h2"), ...values].map(cellOf);
  });
  return asFormats(textOf(box.querySelector("h3")), [headers, ...rows], [...notesOf(box), ...context()]);
}

// The table as it stands, with its model, threshold and segment, and the metrics below it.
function panelFormats(box) {
  const title = all("h3 > *", box).map(textOf).filter(Boolean).join(", ");
  const readings = all(".readings li:not([hidden])", box).map((item) => [...all("span, b", item), null].map(cellOf));
  const notes = all('.rule, [data-shows="bill"]', box).map(textOf).filter(Boolean);
  const flattered = box.matches(".exploring") ? [textOf(box.querySelector(".moved"))] : [];
  return asFormats(title, [...rowsOf(all("tr", box)), ...readings], [...notes, ...notesOf(box), ...flattered]);
}

// Saving

function save(href, name) {
  element("a", { href, download: name }).click();
}

function crc32(bytes) {
  let sum = ~0;
  for (const byte of bytes) {
    sum ^= byte;
    for (let bit = 0; bit < 8; bit++) sum = (sum >>> 1) ^ (sum & 1 ? 0xedb88320 : 0);
  }
  return ~sum;
}

// A canvas records no resolution, so a pHYs chunk is put in after the 33 bytes of the PNG's signature and header.
function withResolution(href, dpi) {
  const bytes = (number) => [24, 16, 8, 0].map((shift) => (number >>> shift) & 255);
  const perMetre = bytes(Math.round(dpi / 0.0254));
  const body = [...new TextEncoder().encode("pHYs"), ...perMetre, ...perMetre, 1];
  const chunk = String.fromCharCode(...bytes(9), ...body, ...bytes(crc32(body)));
  const png = atob(href.split(",")[1]);
  return `data:image/png;base64,${btoa(png.slice(0, 33) + chunk + png.slice(33))}`;
}

// Browsers refuse a much longer canvas, so a forest plot of hundreds of rows gets fewer dots an inch.
const MOST_DOTS = 16384;

async function saveDrawing(drawing, name, format) {
  const { width, height } = drawing.viewBox.baseVal;
  drawing.setAttribute("width", `${width}pt`);
  drawing.setAttribute("height", `${height}pt`);
  drawing.setAttribute("font-family", getComputedStyle(document.body).fontFamily);
  drawing.setAttribute("stroke-linejoin", "round");
  const href = `data:image/svg+xml;charset=utf-8,${encodeURIComponent(new XMLSerializer().serializeToString(drawing))}`;
  if (format === "svg") return save(href, `${name}.svg`);
  const image = element("img", { src: href });
  await image.decode();
  const dpi = Math.min(300, (72 * MOST_DOTS) / Math.max(width, height));
  const canvas = element("canvas", { width: (width * dpi) / 72, height: (height * dpi) / 72 });
  canvas.getContext("2d").drawImage(image, 0, 0, canvas.width, canvas.height);
  save(withResolution(canvas.toDataURL("image/png"), dpi), `${name}.png`);
}

function saveButtons(title, name, draw) {
  return ["SVG", "PNG"].map((text) =>
    button(text, `${say("save")} (${text}): ${title}`, () => saveDrawing(draw(), name, text.toLowerCase())),
  );
}

function figureDrawing(figure) {
  const drawing = figure.querySelector("svg").cloneNode(true);
  drawing.querySelector(".live")?.remove();
  return drawing;
}

// A forest plot is a table on the page. This draws the rows that are unfolded as one figure, in points.
function forestDrawing(box) {
  const [SIZE, LINE, GAP, STRIP] = [8.5, 14, 12, 150];
  const [INK, ACCENT, GREY] = ["#1c2430", "#0072b2", "#6b7480"];
  const ruler = element("canvas").getContext("2d");
  ruler.font = `bold ${SIZE}px ${getComputedStyle(box).fontFamily}`;
  const widthOf = (text) => ruler.measureText(text).width;
  const rows = [box.querySelector("tr"), ...all("tbody tr", box).filter((row) => !row.closest(".table > details:not([open])"))];
  const texts = rowsOf(rows).map((row) => row.map(({ text }) => text));
  const widths = texts[0].map((_, column) => Math.max(...texts.map((row) => widthOf(row[column] ?? ""))) + GAP);
  const starts = widths.reduce((found, width) => [...found, found.at(-1) + width], [GAP]);
  const title = textOf(box.querySelector("h3"));
  const width = Math.max(starts.at(-1) + STRIP, widthOf(title)) + 2 * GAP;

  const drawing = document.createElementNS("http://www.w3.org/2000/svg", "svg");
  const add = (tag, attributes, text = "") => {
    const shape = drawing.appendChild(document.createElementNS(drawing.namespaceURI, tag));
    for (const [name, value] of Object.entries(attributes)) shape.setAttribute(name, value);
    shape.textContent = text;
  };
  const middle = (line) => GAP + LINE * (line + 0.5);
  const write = (text, x, line, look) => add("text", { x, y: middle(line) + SIZE / 3, fill: INK, "font-size": SIZE, ...look }, text);
  const along = (shape, name) => starts.at(-1) + (STRIP * parseFloat(shape.getAttribute(name))) / 100;

  add("rect", { width: "100%", height: "100%", fill: "#fff" });
  write(title, GAP, 0, { "font-weight": "bold" });
  add("rect", { x: GAP, y: middle(1.5), width: width - 2 * GAP, height: 0.7, fill: INK });
  rows.forEach((row, index) => {
    const [line, y] = [index + 1, middle(index + 1)];
    texts[index].forEach((text, column) => {
      const isRight = row.cells[column].matches(".right");
      const look = { "text-anchor": isRight ? "end" : "start", "font-weight": index ? "normal" : "bold" };
      write(text, isRight ? starts[column + 1] - GAP : starts[column], line, look);
    });
    for (const shape of all(".strip svg > *", row)) {
      const stroke = { stroke: ACCENT, "stroke-width": 1.1 };
      if (shape.matches("text")) write(shape.textContent, along(shape, "x"), line, { "text-anchor": "middle", "font-size": 7 });
      if (shape.matches("rect")) add("rect", { x: along(shape, "x") - 0.4, y: y - LINE / 2, width: 0.8, height: LINE, fill: GREY });
      if (shape.matches("line")) add("line", { x1: along(shape, "x1"), x2: along(shape, "x2"), y1: y, y2: y, ...stroke });
      if (shape.matches("circle")) add("circle", { cx: along(shape, "cx"), cy: y, r: 2.5, fill: row.querySelector("th.warning") ? "#fff" : ACCENT, ...stroke });
    }
  });
  let line = rows.length + 0.3;
  const folded = all(".table > details:not([open]) > summary", box).map((summary) => `(${textOf(summary)}…)`);
  const small = box.querySelector("th.warning") ? [say("hollow")] : [];
  for (const note of [...folded, ...small, ...notesOf(box)]) {
    // Japanese has no spaces, and may break after any of its own characters.
    const lines = [""];
    for (const piece of note.match(/[\u3040-\u9fff][、。）」]*|[^\s\u3040-\u9fff]+\s*|\s+/g)) {
      if (widthOf(lines.at(-1) + piece) > width - 2 * GAP) lines.push("");
      lines[lines.length - 1] += piece;
    }
    for (const text of lines) write(text, GAP, (line += 0.85), { fill: GREY });
  }
  drawing.setAttribute("viewBox", `0 0 ${Math.ceil(width)} ${Math.ceil(middle(line) + GAP)}`);
  return drawing;
}

// The buttons

for (const box of all(".table")) {
  const heading = box.querySelector("h3");
  const title = textOf(heading);
  const saving = box.querySelector(".forest") ? saveButtons(title, title, () => forestDrawing(box)) : [];
  const formats = box.querySelector(".tiles") ? tileFormats : tableFormats;
  heading.after(toolbar(...saving, copyButton(title, () => formats(box))));
}

for (const box of all(".panel")) {
  box.querySelector("h3").after(toolbar(copyButton(box.dataset.model, () => panelFormats(box))));
}

for (const box of all(".verdict")) {
  const plain = all("p", box).map(textOf).join("\n");
  box.append(toolbar(copyButton(document.title, () => ({ plain }))));
}

for (const box of all(".quotable")) {
  const plain = box.firstElementChild.textContent;
  const headings = all("h2, h3, summary").filter((each) => each.compareDocumentPosition(box) & Node.DOCUMENT_POSITION_FOLLOWING);
  box.append(toolbar(copyButton(textOf(headings.at(-1) ?? box), () => ({ plain }))));
}

for (const figure of all("figure")) {
  const title = figure.querySelector("b");
  const name = [figure.dataset.kind, figure.dataset.subject].filter(Boolean).join("-");
  title.before(toolbar(...saveButtons(title.textContent, name, () => figureDrawing(figure))));
}
