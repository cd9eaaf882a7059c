"use strict";
// The server draws every screen and keeps every choice. This script saves forms as they are filled in, sends files,
// puts rules together, and waits for long work.

const all = (selector, within = document) => [...within.querySelectorAll(selector)];
const parsed = async (response) => new DOMParser().parseFromString(await response.text(), "text/html");
const words = document.body.dataset;
const WORKING = 202;

function notify(text) {
  Object.assign(document.getElementById("notice"), { textContent: text, hidden: !text });
}

// Requests go one after another, so that an earlier choice never overwrites a later one.
let pending = Promise.resolve();
function inTurn(work) {
  pending = pending.then(work).catch(() => notify(words.gone)).finally(() => (document.body.ariaBusy = null));
}

// Saving

function contents(form, withFiles) {
  const data = new FormData(form);
  if (!withFiles) for (const input of all("[type=file]", form)) data.delete(input.name);
  return data;
}

function save(form) {
  const body = contents(form, false);
  inTurn(() => fetch(form.action, { method: "POST", body }));
}

// Saves a choice on which other fields depend, and draws the screen again as it was left.
function saveAndRedraw(form, name, value) {
  const body = contents(form, true);
  if (name) body.set(name, value);
  document.body.ariaBusy = "true";
  inTurn(async () => {
    await fetch(form.action, { method: "POST", body });
    const response = await fetch(location.href);
    if (response.status !== 200 || response.redirected) return location.reload();
    const page = await parsed(response);
    const controls = () => all("main :is(a, button, input, select, summary)");
    const [focused, opened] = [document.activeElement, all("details[open]")];
    const place = controls().indexOf(focused);
    for (const part of ["header", "main"]) document.querySelector(part).replaceWith(page.querySelector(part));
    for (const { id } of opened) document.getElementById(id)?.setAttribute("open", "");
    (document.getElementById(focused.id) ?? controls()[place])?.focus();
  });
}

function composeRule(rule) {
  const subject = rule.querySelector("select").value;
  const value = rule.querySelector("[data-value]").value.trim();
  const sign = rule.querySelector("[data-sign]")?.value;
  const text = sign ? (subject || value) && subject + sign + value : value && (subject ? `${subject}=${value}` : value);
  rule.querySelector("[type=hidden]").value = text;
}

addEventListener("input", ({ target }) => {
  const chooser = target.closest(".chooser");
  const [other, box] = chooser ? all("[data-other], [data-typed]", chooser) : [];
  if (other) {
    other.value = box.value;
    box.hidden = !other.selected;
  }
  if (target.name === "model") {
    const evident = all("#kinds option").find((option) => option.value === target.value);
    target.closest(".line").querySelector("[name=kind]").value = evident?.dataset.kind ?? "";
  }
  if (target.closest(".rule")) composeRule(target.closest(".rule"));
  if (target.form?.matches("[data-saved]") && !target.matches("[type=file], [data-paste]")) save(target.form);
});

addEventListener("change", ({ target }) => {
  if (target.type === "file") upload(target);
  else if (target.matches("[data-refresh]") && !target.querySelector("[data-other]:checked")) saveAndRedraw(target.form);
});

addEventListener("click", (event) => {
  const target = event.target.closest("a[href], button");
  if (target?.matches("[data-add]")) {
    const template = target.previousElementSibling;
    template.before(template.content.cloneNode(true));
    template.previousElementSibling.querySelector("select, [type=text]").focus();
  } else if (target?.matches("[data-remove]")) {
    const [form, control] = [target.form, target.closest(".control")];
    target.closest(".line").remove();
    control.querySelector("[data-add], select, input")?.focus();
    (control.querySelector("[data-refresh]") ? saveAndRedraw : save)(form);
  } else if (target?.matches("[data-send]")) {
    saveAndRedraw(target.form, target.dataset.send, target.value);
  } else if (target?.matches("[data-download]")) {
    event.preventDefault();
    download(target.href).catch(() => notify(words.gone));
  } else if (target?.matches("a:not([target], .skip)") && !(event.ctrlKey || event.metaKey || event.shiftKey)) {
    event.preventDefault();
    inTurn(() => location.assign(target.href));
  }
});

let isSaved = false;
addEventListener("submit", (event) => {
  const { target: form, submitter } = event;
  if (form.matches(".working")) {
    event.preventDefault();
    fetch(form.action, { method: "POST", body: new FormData(form) });
  } else if (form.dataset.ask && !confirm(form.dataset.ask)) {
    event.preventDefault();
  } else if (form.matches("[data-saved]") && !isSaved) {
    event.preventDefault();
    inTurn(async () => {
      await new Promise((resume) => setTimeout(resume)); // A form cannot be sent while its own event lasts.
      isSaved = true;
      form.requestSubmit(submitter.isConnected ? submitter : document.querySelector(".actions .primary"));
      isSaved = false;
    });
  }
});

// A screen that the browser has kept in memory may show choices that have since changed.
addEventListener("pageshow", (event) => event.persisted && location.reload());

// Files

function upload(input) {
  const isTooLarge = [...input.files].reduce((sum, file) => sum + file.size, 0) > Number(words.limit);
  notify(isTooLarge ? words.tooLarge : "");
  if (isTooLarge) input.value = "";
  else if (!input.files.length) return;
  else if (input.form.matches("[data-saved]")) saveAndRedraw(input.form);
  else {
    document.body.ariaBusy = "true";
    input.form.submit();
  }
}

function take(files, names) {
  const input = names.map((name) => document.querySelector(`[type=file][name=${name}]`)).find(Boolean);
  if (!input || !files.length) return;
  input.files = files;
  upload(input);
}

addEventListener("dragover", (event) => {
  event.preventDefault();
  document.body.classList.add("dragging");
});
addEventListener("dragleave", () => document.body.classList.remove("dragging"));
addEventListener("drop", (event) => {
  if (!event.dataTransfer.files.length) return;
  event.preventDefault();
  document.body.classList.remove("dragging");
  take(event.dataTransfer.files, ["unsorted", "join"]);
});

addEventListener("paste", (event) => {
  if (!document.querySelector("[data-paste]")) return;
  event.preventDefault();
  // Excel also puts a picture of the cells on the clipboard, so text comes first.
  const [text, cells] = [event.clipboardData.getData("text/plain"), new DataTransfer()];
  cells.items.add(new File([text], "pasted.tsv"));
  take((text.trim() ? cells : event.clipboardData).files, ["unsorted"]);
});

// Long work. The server holds each request for a second, and then answers with the screen of progress.

async function finished(address, place) {
  let response;
  while ((response = await fetch(address)).status === WORKING) {
    const now = (await parsed(response)).querySelector(".working");
    const shown = place.querySelector(".working");
    if (!shown) {
      place.append(now);
      place.showModal();
      continue;
    }
    shown.job.value = now.job.value;
    for (const id of ["#step", "#elapsed"]) {
      const [old, text] = [shown.querySelector(id), now.querySelector(id).textContent];
      if (old.textContent !== text) old.textContent = text;
    }
  }
  return response;
}

async function download(address) {
  const dialog = document.getElementById("waiting");
  const response = await finished(address, dialog).finally(() => {
    dialog.close();
    dialog.replaceChildren();
  });
  // The file is ready, so the browser now gets it at once. Anything else is the screen with the refusal.
  await response.body.cancel();
  location.assign(response.url);
}

if (document.querySelector("main .working")) {
  finished(location.href, document.querySelector("main"))
    .then((response) => location.replace(response.url))
    .catch(() => notify(words.gone));
}

all(".blamed").at(-1)?.scrollIntoView({ block: "nearest" });
document.getElementById("problem")?.focus();
