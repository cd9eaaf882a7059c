"use strict";
// Every number is worked out and formatted beforehand. This script only chooses which stop to show.

const cursors = document.querySelectorAll(".cursor");
const panels = [...document.querySelectorAll(".panel")];

// Wires up one model's panel, and returns the function that redraws it.
function connect(panel) {
  const { texts, points } = JSON.parse(panel.querySelector("script").textContent);
  const slider = panel.querySelector("input");

  function draw() {
    const stop = slider ? slider.valueAsNumber : 0;
    for (const field of panel.querySelectorAll("[data-shows]")) {
      field.textContent = texts[field.dataset.shows][stop];
    }
    for (const cursor of cursors) {
      const point = points[cursor.dataset.on][stop];
      cursor.setAttribute("visibility", point ? "visible" : "hidden");
      if (point) cursor.setAttribute("transform", `translate(${point})`);
    }
    slider?.setAttribute("aria-valuetext", texts.threshold[stop]);
    panel.classList.toggle("exploring", slider !== null && slider.value !== slider.defaultValue);
  }

  if (slider) {
    slider.parentElement.hidden = false;
    slider.addEventListener("input", draw);
    panel.querySelector("button").addEventListener("click", () => {
      slider.value = slider.defaultValue;
      draw();
    });
  }
  return draw;
}

const redraw = panels.map(connect);

function choose(chosen) {
  panels.forEach((panel, index) => panel.classList.toggle("aside", index !== chosen));
  redraw[chosen]?.();
}

const first = Math.max(panels.findIndex((panel) => panel.querySelector("input")), 0);
document.querySelectorAll(".chooser input").forEach((radio, index) => {
  radio.closest(".chooser").hidden = false;
  radio.checked = index === first;
  radio.addEventListener("change", () => choose(index));
});
choose(first);
