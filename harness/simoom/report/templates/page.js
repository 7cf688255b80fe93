"use strict";
const one = (selector) => document.querySelector(selector);
const all = (selector, within = document) => [...within.querySelectorAll(selector)];
const wordsOf = (text) => text.toLowerCase().split(/[\s,]+/).filter(Boolean);

document.body.classList.add("scripted");

// A page keeps its state after the # of its address, so Back, a reload and a link all restore it.

const stored = (key) => new URLSearchParams(location.hash.slice(1)).get(key) ?? "";

function fragment(values) {
  return `#${new URLSearchParams(Object.entries(values).filter(([, value]) => value !== ""))}`;
}

function store(values) {
  const state = Object.fromEntries(new URLSearchParams(location.hash.slice(1)));
  try {
    history.replaceState(null, "", fragment({ ...state, ...values }));
  } catch {
    // Safari refuses after 100 changes in a row. The page works on without its address.
  }
}

// Calls `apply` now and after each change of the controls, which are stored under their IDs.
function onFilter(ids, apply) {
  const controls = ids.map((id) => document.getElementById(id)).filter(Boolean);
  const valueOf = (control) => (control.type === "checkbox" ? (control.checked ? "1" : "") : control.value);
  function restore() {
    for (const control of controls) {
      if (control.type === "checkbox") control.checked = stored(control.id) !== "";
      else control.value = stored(control.id);
      if (control.selectedIndex === -1) control.selectedIndex = 0;
    }
    apply();
  }
  for (const control of controls) {
    control.autocomplete = "off"; // The browser would restore it too, after the page has looked.
    control.addEventListener("input", () => {
      store({ [control.id]: valueOf(control) });
      apply();
    });
  }
  addEventListener("hashchange", restore);
  restore();
}

// The machines that the node filter names, or null if it is empty. A word that is no machine's whole
// name stands for all that contain it, so `client-1` leaves out `client-10` and `server` takes all.
function chosenMachines() {
  const names = all("#machines option").map((option) => option.value);
  const words = wordsOf(one("#nodes").value);
  if (!words.length) return null;
  return new Set(words.flatMap((word) => {
    const exact = names.filter((name) => name.toLowerCase() === word);
    return exact.length ? exact : names.filter((name) => name.toLowerCase().includes(word));
  }));
}
