const rows = all("tbody tr");
const label = Object.assign(document.createElement("td"), { className: "first-label" });

// With a job chosen, the mark moves to the first difference in that job.
onFilter(["job", "differing"], () => {
  const job = one("#job").value, onlyDiffering = one("#differing").checked;
  for (const row of rows) {
    const isOtherJob = job !== "" && "job" in row.dataset && row.dataset.job !== job;
    row.hidden = isOtherJob || (onlyDiffering && !row.matches(".differs, .step"));
  }
  const first = rows.find((row) => row.matches(".differs") && (!job || row.dataset.job === job));
  one(".first")?.classList.remove("first");
  label.remove();
  label.textContent = job ? `First difference in ${job}` : "First difference";
  first?.classList.add("first");
  first?.prepend(label);
});

for (const link of all("[data-first]")) {
  link.addEventListener("click", (event) => {
    event.preventDefault();
    one("#job").value = link.dataset.first;
    one("#job").dispatchEvent(new Event("input"));
    one(".first")?.scrollIntoView({ block: "center" });
  });
}
