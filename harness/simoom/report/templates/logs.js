const rows = all(".log > div");
const isMark = (row) => row.classList.contains("mark");

// The address names a moment. Without one, the page opens at the first violation.
function showMoment() {
  const at = Number(stored("at") || one(".alarm")?.dataset.at || 0);
  const shown = rows.filter((row) => !row.hidden);
  const row = shown.findLast((other) => Number(other.dataset.at) <= at + 1e-6) ?? shown[0];
  one(".here")?.classList.remove("here");
  row?.classList.add("here");
  row?.scrollIntoView({ block: "center" });
  one("#timeline").hash = fragment({ at: stored("at") });
}

one("#levels").hidden = !one(".debug");
onFilter(["nodes", "text", "quiet"], () => {
  const machines = chosenMachines(), quiet = one("#quiet").checked;
  const words = one("#text").value.toLowerCase().split(/\s+/).filter((word) => word && word !== "-");
  const hasWords = (text) => words.every((word) => (word[0] === "-" ? !text.includes(word.slice(1)) : text.includes(word)));
  const lines = rows.filter((row) => !isMark(row));
  for (const line of lines) {
    const [, machine, text] = line.children;
    line.hidden = (machines !== null && !machines.has(machine.textContent))
      || (quiet && line.classList.contains("debug"))
      || (words.length > 0 && !hasWords(text.textContent.toLowerCase()));
  }
  one("#nothing").hidden = lines.some((line) => !line.hidden);
  showMoment();
});

// A click on a line makes it the moment, which then stays in sight as the filters change.
one(".log").addEventListener("click", ({ target }) => {
  const row = target.closest("[data-at]");
  if (!row) return;
  store({ at: row.dataset.at });
  one(".here")?.classList.remove("here");
  row.classList.add("here");
  one("#timeline").hash = fragment({ at: row.dataset.at });
});

// Lines wrap anew at another width, and the browser would keep the offset instead of the line.
let lineInTheMiddle;
one(".log").addEventListener("scroll", ({ target }) => {
  const { top, height } = target.getBoundingClientRect();
  lineInTheMiddle = rows.find((row) => !row.hidden && row.getBoundingClientRect().bottom >= top + height / 2);
});
addEventListener("resize", () => lineInTheMiddle?.scrollIntoView({ block: "center" }));
