// "What if?": the 2×2 table at another threshold, in a segment, at two costs and at another prevalence.

// One model's tables in some rows, as explorer.py lists them. Along the stops, fewer and fewer rows are flagged.
class Tables {
  constructor([thresholds, tp, fp, positives, negatives, own], model) {
    Object.assign(this, { thresholds, tp, fp, positives, negatives, own, model });
    this.places = thresholds.map((text) => model.place(text));
    // The slider passes each different table once, at the report's threshold or else at the shortest.
    const rank = (stop) => (stop === own ? 0 : thresholds[stop].length);
    this.notches = [];
    for (const stop of thresholds.keys()) {
      if (!this.alike(stop - 1, stop)) this.notches.push(stop);
      else if (rank(stop) < rank(this.notches.at(-1))) this.notches[this.notches.length - 1] = stop;
    }
  }

  alike(one, other) {
    return this.tp[one] === this.tp[other] && this.fp[one] === this.fp[other];
  }

  // A stop that is known to flag the same rows as a threshold at this place, if there is one.
  equivalent(place) {
    const { places, thresholds, model } = this;
    const [next, last] = [places.findIndex((each) => each >= place), places.length - 1];
    if (next >= 0 && places[next] <= place) return next;
    if (next < 0) return this.tp[last] + this.fp[last] === 0 ? last : undefined;
    // Results such as <0.1 lie somewhere beyond their limit, so there nothing is known.
    if (next === 0) return this.flagsAll(0) && !/^[<>]/.test(thresholds[0]) ? 0 : undefined;
    if (this === model.whole) return model.complete || this.alike(next - 1, next) ? next : undefined;
    const inWhole = model.whole.equivalent(place);
    const agrees = (stop) => model.whole.alike(inWhole, model.whole.equivalent(places[stop]));
    return inWhole === undefined ? undefined : [next, next - 1].find(agrees);
  }

  flagsAll(stop) {
    const { fn, tn } = this.cells(stop);
    return fn + tn === 0;
  }

  nearest(place) {
    if (place > this.places.at(-1)) return this.places.length - 1;
    const distances = this.places.map((each) => Math.abs(Number(each) - Number(place)) || 0);
    return distances.indexOf(Math.min(...distances));
  }

  // With a prevalence, each class is scaled to its share of the same total.
  cells(stop, prevalence) {
    const total = this.positives + this.negatives;
    const parts = (flagged, size, share) => {
      // Sums of weights differ in their last digits, which must not leave a remainder.
      const rest = size - flagged < 1e-12 * size && !Number.isSafeInteger(size - flagged) ? 0 : size - flagged;
      return [flagged, rest].map((part) => (prevalence ? (part / size) * share * total : part));
    };
    const [tp, fn] = parts(this.tp[stop], this.positives, prevalence);
    const [fp, tn] = parts(this.fp[stop], this.negatives, 1 - prevalence);
    return { tp, fp, fn, tn };
  }
}

// One model's panel. `wanted` is the threshold that the reader asked for, as text; null stands for the report's.
class Panel {
  constructor(box) {
    const data = JSON.parse(box.querySelector("script").textContent);
    Object.assign(this, data, { box, slider: box.querySelector("input"), wanted: null });
    this.whole = new Tables(data.whole, this);
    this.inSegment = new Map();
  }

  // Where a threshold lies on an axis along which fewer rows are flagged, once it is rounded as the scores are.
  place(text) {
    const spelt = this.grades.includes(text) ? text : this.grades.find((grade) => folded(grade) === folded(text));
    let number = spelt === undefined ? typedScore(text) : this.grades.indexOf(spelt);
    if (this.grades.length && spelt === undefined && Math.abs(Number(number)) !== Infinity) return NaN;
    if (this.type?.startsWith("float")) number = Number(number);
    const round = { float32: Math.fround, float16: Math.f16round }[this.type];
    if (round) number = round(number);
    return this.lower ? -number : number;
  }

  // Why this text is no threshold, if it is none.
  fault(text) {
    const number = Number(this.place(text)) * (this.lower ? -1 : 1);
    if (Number.isNaN(number)) return this.grades.length ? say("no-grade", { grades: this.grades.join(", ") }) : say("no-number");
    const isShare = ["prob", "percent"].includes(this.kind) && !folded(text).includes("%");
    const isStop = this.whole.places.includes(this.place(text));
    return isShare && !isStop && number > 1 && number <= 100 ? say("percent", { typed: text }) : "";
  }

  tables(segment) {
    if (!this.segments[segment]) return this.whole;
    if (!this.inSegment.has(segment)) this.inSegment.set(segment, new Tables(this.segments[segment], this));
    return this.inSegment.get(segment);
  }

  // The stop to show, and a sentence if it is not the threshold that was asked for.
  find(tables) {
    if (this.wanted === null && tables.own !== null) return [tables.own, ""];
    const typed = this.wanted ?? this.whole.thresholds[this.start];
    const place = this.place(typed);
    const same = tables.equivalent(place);
    const stop = same ?? tables.nearest(place);
    if (tables.places[stop] >= place && tables.places[stop] <= place) return [stop, ""];
    const sentence = say(same === undefined ? "nearest" : "same", { typed, stop: tables.thresholds[stop] });
    return [stop, same === undefined && tables !== this.whole ? `${sentence} ${say("coarse", this.box.dataset)}` : sentence];
  }

  // Shows the answer to a question, and returns what was shown.
  draw({ segment, costs, prevalence }) {
    const tables = this.tables(segment?.value);
    const [stop, note] = this.find(tables);
    const hasBoth = tables.positives > 0 && tables.negatives > 0;
    const at = (each) => tables.cells(each, hasBoth ? prevalence : undefined);
    const cells = at(stop);
    const total = tables.positives + tables.negatives;
    const texts = { threshold: tables.thresholds[stop] };
    for (const [name, count] of Object.entries(cells)) texts[name] = countText(count);
    for (const [name, formula] of Object.entries(this.formulas)) {
      texts[name] = (this.percentages.includes(name) ? percentText : numberText)(metricOf(formula, cells));
    }
    // Until the reader types a prevalence, the cost is at the report's, as it is in the rest of the page.
    const billedAt = (each) => tables.cells(each, hasBoth ? (prevalence ?? this.costPrevalence) : undefined);
    const costOf = ({ fp, fn }) => fp * costs[0] + fn * costs[1];
    const billed = billedAt(stop);
    const share = percentText((billed.tp + billed.fn) / total);
    texts.cost = texts.bill = "";
    if (costs) {
      const [a, b] = costs.map((cost) => grouped(`${cost}`));
      texts.cost = numberText(costOf(billed) / total);
      texts.bill = say("bill", { sum: countText(costOf(billed)), fp: countText(billed.fp), fn: countText(billed.fn), a, b, share });
    }
    const inSegment = tables !== this.whole;
    texts.segment = inSegment ? segmentName(segment) : "";
    texts.caveats = [
      segment && !inSegment && say("no-segment", { segment: segmentName(segment) }),
      inSegment && this.small.includes(Number(segment.value)) && say("small"),
      prevalence && say(hasBoth ? "expected" : "one-class", { share }),
    ].filter(Boolean).join(" ");
    for (const field of all("[data-shows]", this.box)) field.textContent = texts[field.dataset.shows];
    this.box.querySelector(".cost").hidden = !costs;
    this.box.querySelector(".cost button").hidden = tables.notches.length < 2;
    this.box.classList.toggle("exploring", this.wanted !== null && stop !== tables.own);
    if (this.slider) {
      this.slider.max = tables.notches.length - 1;
      this.slider.value = tables.notches.findIndex((notch) => tables.alike(notch, stop));
      this.slider.setAttribute("aria-valuetext", texts.threshold);
    }
    const cheapest = () => tables.notches.reduce((best, each) => (costOf(billedAt(each)) <= costOf(billedAt(best)) ? each : best));
    return { tables, stop, at, cheapest, note };
  }
}

function segmentName(option) {
  return say("segment", { by: option.parentElement.label, name: option.label });
}

// Puts the table's point on a figure. A point above the axis waits at its edge, as an arrowhead.
function mark(layer, panel, { tables, stop, at }, traced) {
  const { metrics, corners: [origin, unit], top } = JSON.parse(layer.dataset.plane);
  const values = (each) => metrics.map((name) => metricOf(panel.formulas[name], at(each)));
  const spot = ([x, y]) => [x, Math.min(y, top)].map((share, axis) => origin[axis] + share * (unit[axis] - origin[axis])).join(" ");
  const isDefined = ([x, y]) => Number.isFinite(x + y);
  const [trace, cursor, arrow] = layer.children;
  trace.setAttribute("points", traced ? tables.notches.map(values).filter(isDefined).map(spot).join(" ") : "");
  const point = values(stop);
  for (const shape of [cursor, arrow]) {
    const shows = isDefined(point) && (shape === arrow) === point[1] > top;
    shape.setAttribute("visibility", shows ? "visible" : "hidden");
    if (shows) shape.setAttribute("transform", `translate(${spot(point)})`);
  }
}

function explore(box) {
  const panels = all(".panel", box).map((each) => new Panel(each));
  const fields = Object.fromEntries(all(".question [name]", box).map((field) => [field.name, field]));
  const radios = all(".chooser input", box);
  let chosen = panels.find((panel) => panel.slider) ?? panels[0];
  let shown;

  // A field's number, if it has a sound one. Otherwise the field is marked, and `faults` gets the reason.
  function read(field, faults, faultOf) {
    const text = field.value.trim();
    const number = Number(typedNumber(text));
    const fault = text && faultOf(number, text);
    field.setAttribute("aria-invalid", Boolean(fault));
    if (fault) faults.add(fault);
    return text && !fault ? number : undefined;
  }

  function question(faults) {
    const costFault = (cost) => (cost >= 0 && cost < Infinity ? "" : say("no-cost"));
    const costs = [fields.fp, fields.fn].map((field) => read(field, faults, costFault));
    if (!fields.fp.value.trim() !== !fields.fn.value.trim()) faults.add(say("both-costs"));
    const prevalence = read(fields.prevalence, faults, (share, typed) => {
      if (share > 0 && share < 1) return "";
      return share >= 1 && share < 100 && !folded(typed).includes("%") ? say("percent", { typed }) : say("no-prevalence");
    });
    const segment = fields.segment?.value ? fields.segment.selectedOptions[0] : undefined;
    return { segment, costs: costs.includes(undefined) ? undefined : costs, prevalence };
  }

  function answer() {
    const faults = new Set();
    if (fields.threshold) {
      fields.threshold.disabled = !chosen.slider;
      read(fields.threshold, faults, (_, text) => chosen.fault(text));
    }
    const asked = question(faults);
    for (const panel of panels) {
      panel.box.classList.toggle("unchosen", panel !== chosen);
      if (panel !== chosen) panel.draw(asked);
    }
    shown = chosen.draw(asked);
    const { tables, stop, note } = shown;
    if (fields.threshold) fields.threshold.placeholder = chosen.kind === "pred" ? "" : tables.thresholds[stop];
    fields.prevalence.placeholder = percentText(tables.positives / (tables.positives + tables.negatives));
    box.querySelector(".reply").textContent = [...faults, note].join(" ").trim();
    // A figure has room for a few curves of all the rows only, so the curve that is being explored is traced over them.
    const traced = panels.length > 1 || asked.segment || asked.prevalence;
    for (const layer of all(".live")) mark(layer, chosen, shown, traced);
    box.querySelector(".traced").hidden = !(traced && document.querySelector(".live") && chosen.slider);
  }

  function want(threshold) {
    chosen.wanted = threshold;
    if (fields.threshold) fields.threshold.value = threshold ?? "";
    answer();
  }

  for (const field of Object.values(fields)) {
    field.addEventListener("input", () => {
      const text = field.value.trim();
      if (field === fields.threshold && !(text && chosen.fault(text))) chosen.wanted = text || null;
      answer();
    });
  }
  box.querySelector(".question button").addEventListener("click", () => {
    for (const field of Object.values(fields)) field.value = field.defaultValue ?? "";
    for (const panel of panels) panel.wanted = null;
    answer();
  });
  panels.forEach((panel, index) => {
    panel.slider?.addEventListener("input", () => want(shown.tables.thresholds[shown.tables.notches[panel.slider.value]]));
    panel.box.querySelector(".cost button").addEventListener("click", () => want(shown.tables.thresholds[shown.cheapest()]));
    if (!radios.length) return;
    radios[index].checked = panel === chosen;
    radios[index].addEventListener("change", () => want((chosen = panel).wanted));
  });
  for (const control of all(".chooser, .question, .slider", box)) control.hidden = false;
  answer();
}

all(".explorer").forEach(explore);
