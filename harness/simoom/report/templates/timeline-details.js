// Details, for the pointer and for the keyboard.

const tooltip = one("#tooltip");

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

const barsOf = (row) => all(BAR, row).filter((bar) => !bar.hidden);

function neighbour(bar, key) {
  const rows = all(".row").filter((row) => row.offsetParent && barsOf(row).length);
  if (!bar) return rows[0] && barsOf(rows[0])[0];
  const direction = key === "ArrowRight" || key === "ArrowDown" ? 1 : -1;
  if (key === "ArrowLeft" || key === "ArrowRight") {
    const bars = barsOf(bar.parentElement);
    return bars[bars.indexOf(bar) + direction];
  }
  const row = rows[rows.indexOf(bar.parentElement) + direction];
  const bars = row ? barsOf(row) : [];
  return bars.findLast((other) => other.offsetLeft <= bar.offsetLeft) ?? bars[0];
}

chart.addEventListener("pointermove", (event) => explain(event.target.closest(BAR), event.clientX));
chart.addEventListener("pointerleave", () => explain(null));
chart.addEventListener("focusout", () => explain(null));
chart.addEventListener("keydown", (event) => {
  if (event.ctrlKey || event.metaKey || event.altKey) return;
  if (event.key === "Escape") explain(null);
  if (!event.key.startsWith("Arrow")) return;
  event.preventDefault();
  const next = neighbour(event.target.closest(BAR), event.key);
  if (!next) return;
  next.tabIndex = -1; // The whole chart is one stop for the Tab key.
  next.focus();
  setFocus(periodOf(next)[0]);
  explain(next);
});
chart.addEventListener("click", (event) => {
  if (!event.target.closest(".rows")) return;
  setFocus(timeOf(percentAt(event.clientX - chart.getBoundingClientRect().left - gutter())));
  pointAt(focus);
});
