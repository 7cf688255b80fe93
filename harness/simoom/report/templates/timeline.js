// Filters.

onFilter(["job", "nodes", "expand", "unfold"], () => {
  const job = one("#job").value, machines = chosenMachines();
  for (const part of all("[data-job]")) part.hidden = job !== "" && part.dataset.job !== job;
  for (const lane of all(".lane[data-machines]")) {
    const isChosen = machines?.size && JSON.parse(lane.dataset.machines).some((name) => machines.has(name));
    const lacksJob = job !== "" && lane.matches(".slim") && !lane.querySelector("[data-job]:not([hidden])");
    lane.hidden = machines ? !isChosen : lacksJob;
  }
  one("#clear").hidden = job === "" && machines === null;
  one(".nothing").hidden = machines?.size !== 0;
  chart.classList.toggle("expanded", one("#expand")?.checked || machines !== null);
  setFolded(!one("#unfold")?.checked);
  linkLogs();
});

function setFilters(values) {
  for (const [id, value] of Object.entries(values)) {
    const control = document.getElementById(id);
    control.value = value;
    if (control.selectedIndex === -1) control.selectedIndex = 0;
    control.dispatchEvent(new Event("input"));
  }
}

one("#clear").addEventListener("click", () => setFilters({ job: "", nodes: "" }));

// A browser would download the scenario's file, so the page holds its text too.
one("#to-scenario")?.addEventListener("click", (event) => {
  event.preventDefault();
  one("#scenario").open = true;
  one("#scenario").scrollIntoView();
});

// The links to the logs follow the focus.

function linkLogs() {
  const at = focus === null ? "" : focus.toFixed(6);
  for (const link of all("[data-log]")) {
    link.hash = fragment({ at, nodes: link.dataset.log || one("#nodes").value });
  }
}

chart.addEventListener("focusmoved", linkLogs);

// A line of a story, or a step, points at its moment.

function goTo(at) {
  setFocus(at);
  pointAt(at);
  store({ at });
  show(percentOf(at), visibleWidth() / 2, zoom);
  chart.scrollIntoView({ block: "nearest" });
}

for (const line of all("[data-at]")) {
  const at = Number(line.dataset.at);
  line.tabIndex = 0;
  line.addEventListener("pointerenter", () => pointAt(at));
  line.addEventListener("focus", () => (setFocus(at), pointAt(at)));
  line.addEventListener("click", () => goTo(at));
  line.addEventListener("keydown", (event) => event.key === "Enter" && goTo(at));
}

for (const story of all(".story")) {
  const at = Number(story.dataset.moment);
  const moments = [at, ...all("[data-at]", story).map((line) => Number(line.dataset.at))];
  story.querySelector("summary").addEventListener("focus", () => setFocus(at));
  for (const button of all("button", story)) {
    button.addEventListener("click", () => {
      if (button.dataset.filters) setFilters(JSON.parse(button.dataset.filters));
      goTo(at);
      showStory(at, moments);
      // Among a dozen jobs, its allocs may be far down.
      const block = all(".block.involved").find((other) => other.dataset.job === story.dataset.about && other.offsetParent);
      block?.scrollIntoView({ block: "nearest" });
    });
  }
}

// The page opens at the moment in its address, or else with the focus on the first violation.

if (stored("at") !== "" && Number.isFinite(Number(stored("at")))) goTo(Number(stored("at")));
else if (one(".story")) setFocus(Number(one(".story").dataset.moment));

for (const button of all(".copy")) {
  button.addEventListener("click", async () => {
    const command = button.previousElementSibling;
    getSelection().selectAllChildren(command); // It can still be copied if the browser refuses.
    await navigator.clipboard?.writeText(command.textContent).then(() => (button.textContent = "Copied"), () => {});
  });
}
