const chart = one(".chart"), sheet = one(".sheet"), ticks = one(".ticks"), cursor = one(".cursor");
const FOLDED = JSON.parse(chart.dataset.knots); // Times, each with its percentage of the width.
const END = FOLDED.at(-1)[0];
const UNFOLDED = [[0, 0], [END, 100]];
const MOST_ZOOM = 8192; // Browsers stop laying out at about 16 million pixels.
const STORY_CONTEXT_SECONDS = 2;
const BAR = ".row > :not(.end-note)";
let knots = FOLDED, zoom = 1;
let focus = null; // The moment that zoom goes to and that the links to the logs open.

function between(value, from, to) {
  const after = Math.max(1, knots.findIndex((knot, at) => knot[from] >= value || at === knots.length - 1));
  const low = knots[after - 1], high = knots[after];
  return low[to] + ((high[to] - low[to]) * (value - low[from])) / (high[from] - low[from]);
}

const percentOf = (at) => between(at, 0, 1);
const timeOf = (percent) => between(percent, 1, 0);

function periodOf(bar) {
  const left = parseFloat(bar.style.left);
  return [timeOf(left), timeOf(left + (parseFloat(bar.style.width) || 0))];
}

// Zoom widens the sheet. Bars are placed by percentages, so they follow.

const gutter = () => ticks.offsetLeft;
const margins = () => sheet.offsetWidth - ticks.offsetWidth;
const visibleWidth = () => chart.clientWidth - margins();
const percentAt = (x) => (100 * (chart.scrollLeft + x)) / ticks.offsetWidth;
const isInSight = (percent) => percent >= percentAt(-1) && percent <= percentAt(visibleWidth() + 1);

function show(percent, x, newZoom) {
  zoom = Math.min(MOST_ZOOM, Math.max(1, newZoom));
  sheet.style.width = zoom === 1 ? "" : `${margins() + visibleWidth() * zoom}px`;
  chart.scrollLeft = (percent / 100) * ticks.offsetWidth - x;
  drawTicks();
}

// Towards the focus, unless the reader has scrolled it out of sight.
function zoomBy(factor) {
  const middle = visibleWidth() / 2;
  const hasFocus = focus !== null && (zoom === 1 || isInSight(percentOf(focus)));
  show(hasFocus ? percentOf(focus) : percentAt(middle), middle, zoom * factor);
}

function showPeriod(from, to) {
  const padding = Math.max(0, 0.05 - (to - from)) / 2;
  const left = percentOf(from - padding), right = percentOf(to + padding);
  show((left + right) / 2, visibleWidth() / 2, 100 / ((right - left) * 1.3));
}

// A story may begin long before its violation. What lies beyond a fold is left out of sight.
function showStory(at, moments) {
  const piece = (moment) => FOLDED.filter(([time]) => time < moment).length || 1;
  const near = moments.filter((moment) => piece(moment) === piece(at));
  const context = near.length < moments.length ? STORY_CONTEXT_SECONDS : 0;
  showPeriod(Math.min(...near) - context, Math.max(...near) + context);
}

function pointAt(at) {
  cursor.hidden = false;
  cursor.style.left = `${percentOf(at)}%`;
}

function setFocus(at) {
  focus = at;
  chart.dispatchEvent(new Event("focusmoved"));
}

function drawTicks() {
  const pixelsPerPercent = ticks.offsetWidth / 100;
  const rough = 90 / (pixelsPerPercent * (knots[1][1] / knots[1][0]));
  if (!(rough > 0 && rough < Infinity)) return;
  const power = 10 ** Math.floor(Math.log10(rough));
  const step = power * [1, 2, 5, 10].find((factor) => power * factor >= rough);
  const from = timeOf(percentAt(0)), to = timeOf(percentAt(visibleWidth()));
  const labels = [];
  for (let piece = 0; piece < knots.length; piece += 2) { // Every other piece is a fold.
    const [start] = knots[piece], [until, right] = knots[piece + 1];
    const moments = [];
    for (let count = Math.ceil(Math.max(from, start) / step); count * step <= Math.min(to, until); count++) {
      moments.push(count * step);
    }
    if (!moments.length && Math.ceil(start) < until) moments.push(Math.ceil(start));
    for (const at of moments) {
      const label = document.createElement("span"), left = percentOf(at);
      label.style.left = `${left}%`;
      label.textContent = `${Number(at.toFixed(6))}s`;
      const room = (right - left) * pixelsPerPercent + (until === END ? margins() - gutter() : 0);
      if (room > 8 * label.textContent.length) labels.push(label);
    }
  }
  ticks.replaceChildren(...labels);
}

function setFolded(isFolded) {
  if (isFolded === (knots === FOLDED)) return;
  const placed = all(".row > div, .shade[style], .alarm[style], .cursor[style]", chart);
  for (const element of placed) element.period ??= periodOf(element);
  knots = isFolded ? FOLDED : UNFOLDED;
  for (const element of placed) {
    const [left, right] = element.period.map(percentOf);
    element.style.left = `${left}%`;
    if (element.style.width) element.style.width = `${right - left}%`;
  }
  delete cursor.period;
  chart.classList.toggle("unfolded", !isFolded);
  zoomBy(0);
}

const ZOOM_KEYS = { "+": 2, "=": 2, "-": 0.5, 0: 0 };
for (const button of all("[data-zoom]")) {
  button.addEventListener("click", () => zoomBy(Number(button.dataset.zoom)));
}
addEventListener("keydown", (event) => {
  if (event.ctrlKey || event.metaKey || event.altKey || event.target.matches("[type=search], select")) return;
  if (event.key in ZOOM_KEYS) zoomBy(ZOOM_KEYS[event.key]);
});
chart.addEventListener("scroll", drawTicks);
addEventListener("resize", () => show(percentAt(0), 0, zoom));
chart.addEventListener("wheel", (event) => {
  if (!event.ctrlKey && !event.metaKey) return;
  event.preventDefault();
  const x = Math.max(0, event.clientX - chart.getBoundingClientRect().left - gutter());
  show(percentAt(x), x, zoom * 2 ** (-event.deltaY / 200));
}, { passive: false });
chart.addEventListener("dblclick", (event) => {
  const bar = event.target.closest(BAR);
  if (bar) showPeriod(...periodOf(bar));
});
drawTicks();
