"use strict";
// What the other scripts share. All of them are joined into one, with this first.

const all = (selector, within = document) => [...within.querySelectorAll(selector)];
const sentences = JSON.parse(document.getElementById("sentences").textContent);

// A sentence of the wording `page.script`, in the page's language.
const say = (code, values = {}) => sentences[code].replace(/\{(\w+)\}/g, (_, name) => values[name]);

function element(tag, properties, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children);
  return made;
}
