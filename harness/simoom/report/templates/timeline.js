"use strict";
const one = (selector) => document.querySelector(selector);
const all = (selector, within = document) => [...within.querySelectorAll(selector)];
const chart = one(".chart"), sheet = one(".sheet"), ticks = one(".ticks");
const tooltip = one("#tooltip"), cursor = one(".cursor");
const END = Number(chart.dataset.end);
const MOST_ZOOM = 8192; // Browsers stop laying out at about 16 million pixels.
const BAR = ".row > :not(.epitaph)";
let zoom = 1;

document.body.classList.add("scripted");
one(".unscripted").hidden = true;
one(".tools").hidden = false;

// Zoom widens the sheet. Bars are placed by percentages, so they follow.

const gutter = () => ticks.offsetLeft;
const margins = () => sheet.offsetWidth - ticks.offsetWidth;
const visibleWidth = () => chart.clientWidth - margins();
const timeAt = (x) => ((chart.scrollLeft + x) / ticks.offsetWidth) * END;

function show(at, x, newZoom) {
  zoom = Math.min(MOST_ZOOM, Math.max(1, newZoom));
  sheet.style.width = zoom === 1 ? "" : `${margins() + visibleWidth() * zoom}px`;
  chart.scrollLeft = (at / END) * ticks.offsetWidth - x;
  drawTicks();
}

function zoomBy(factor, x = visibleWidth() / 2) {
  show(timeAt(x), x, zoom * factor);
}

function showPeriod(from, to) {
  const length = Math.max(to - from, 0.05) * 1.3;
  show((from + to) / 2, visibleWidth() / 2, END / length);
}

function drawTicks() {
  const from = timeAt(0), to = Math.min(END, timeAt(visibleWidth()));
  const rough = (to - from) / Math.max(2, visibleWidth() / 90);
  if (!(rough > 0)) return;
  const power = 10 ** Math.floor(Math.log10(rough));
  const step = power * [1, 2, 5, 10].find((factor) => power * factor >= rough);
  const labels = [];
  for (let count = Math.ceil(from / step); count * step <= to; count++) {
    const label = document.createElement("span");
    label.style.left = `${(100 * count * step) / END}%`;
    label.textContent = `${Number((count * step).toFixed(6))}s`;
    labels.push(label);
  }
  ticks.replaceChildren(...labels);
}

const ZOOM_KEYS = { "+": 2, "=": 2, "-": 0.5, 0: 0 };
for (const button of all("[data-zoom]")) {
  button.addEventListener("click", () => zoomBy(Number(button.dataset.zoom)));
}
chart.addEventListener("scroll", drawTicks);
addEventListener("resize", () => zoomBy(1));
chart.addEventListener("wheel", (event) => {
  if (!event.ctrlKey && !event.metaKey) return;
  event.preventDefault();
  const x = event.clientX - chart.getBoundingClientRect().left - gutter();
  zoomBy(2 ** (-event.deltaY / 200), Math.max(0, x));
}, { passive: false });
chart.addEventListener("dblclick", (event) => {
  const bar = event.target.closest(BAR);
  if (!bar) return;
  const from = (parseFloat(bar.style.left) / 100) * END;
  showPeriod(from, from + (parseFloat(bar.style.width) / 100) * END);
});
drawTicks();

// A line of a story, or a step, points at its moment.

function pointAt(at) {
  cursor.hidden = false;
  cursor.style.left = `${(100 * at) / END}%`;
}

function goTo(at) {
  pointAt(at);
  show(at, visibleWidth() / 2, zoom);
  chart.scrollIntoView({ block: "nearest" });
}

for (const line of all("[data-at]")) {
  const at = Number(line.dataset.at);
  line.tabIndex = 0;
  line.addEventListener("pointerenter", () => pointAt(at));
  line.addEventListener("focus", () => pointAt(at));
  line.addEventListener("click", () => goTo(at));
  line.addEventListener("keydown", (event) => event.key === "Enter" && goTo(at));
}
for (const story of all(".story")) {
  const button = story.querySelector("button");
  button.hidden = false;
  button.addEventListener("click", () => {
    const at = Number(button.dataset.moment);
    const moments = [at, ...all("[data-at]", story).map((line) => Number(line.dataset.at))];
    showPeriod(Math.min(...moments), Math.max(...moments));
    pointAt(at);
    chart.scrollIntoView({ block: "nearest" });
  });
}

// Filters.

one("#job").addEventListener("change", ({ target }) => {
  const job = target.selectedIndex ? target.value : null;
  for (const block of all("[data-job]")) block.hidden = job !== null && block.dataset.job !== job;
  for (const lane of all(".lane.slim")) {
    lane.hidden = job !== null && !lane.querySelector("[data-job]:not([hidden])");
  }
});
one("#expand")?.addEventListener("change", ({ target }) => {
  chart.classList.toggle("expanded", target.checked);
});

// Details, for the pointer and for the keyboard.

function explain(bar, x) {
  tooltip.hidden = !bar;
  if (!bar) return;
  if (bar.title) {
    bar.setAttribute("role", "img");
    bar.setAttribute("aria-label", bar.title);
    bar.removeAttribute("title");
  }
  tooltip.textContent = bar.getAttribute("aria-label");
  tooltip.style.left = "0";
  const box = bar.getBoundingClientRect(), { offsetWidth, offsetHeight } = tooltip;
  const wanted = x ?? Math.max(box.left, chart.getBoundingClientRect().left + gutter());
  const fitsBelow = box.bottom + offsetHeight + 12 < innerHeight;
  tooltip.style.left = `${Math.max(4, Math.min(wanted, innerWidth - offsetWidth - 20))}px`;
  tooltip.style.top = `${fitsBelow ? box.bottom + 6 : box.top - offsetHeight - 6}px`;
}

function neighbour(bar, key) {
  const rows = all(".row").filter((row) => row.offsetParent && row.querySelector(BAR));
  if (!bar) return rows[0]?.querySelector(BAR);
  const direction = key === "ArrowRight" || key === "ArrowDown" ? 1 : -1;
  if (key === "ArrowLeft" || key === "ArrowRight") {
    const bars = all(BAR, bar.parentElement);
    return bars[bars.indexOf(bar) + direction];
  }
  const row = rows[rows.indexOf(bar.parentElement) + direction];
  const bars = row ? all(BAR, row) : [];
  return bars.findLast((other) => other.offsetLeft <= bar.offsetLeft) ?? bars[0];
}

chart.addEventListener("pointermove", (event) => explain(event.target.closest(BAR), event.clientX));
chart.addEventListener("pointerleave", () => explain(null));
chart.addEventListener("focusout", () => explain(null));
chart.addEventListener("keydown", (event) => {
  if (event.ctrlKey || event.metaKey || event.altKey) return;
  if (event.key in ZOOM_KEYS) zoomBy(ZOOM_KEYS[event.key]);
  if (event.key === "Escape") explain(null);
  if (!event.key.startsWith("Arrow")) return;
  event.preventDefault();
  const next = neighbour(event.target.closest(BAR), event.key);
  if (!next) return;
  next.tabIndex = -1; // The whole chart is one stop for the Tab key.
  next.focus();
  explain(next);
});
