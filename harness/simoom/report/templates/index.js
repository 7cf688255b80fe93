onFilter(["filter"], () => {
  const words = wordsOf(one("#filter").value);
  const matches = (text) => words.every((word) => text.toLowerCase().includes(word));
  for (const row of all("tbody tr")) {
    const heading = row.closest(".drill")?.querySelector("summary").textContent ?? "";
    // A link to a comparison speaks of another run.
    const text = all(".compare", row).reduce((rest, link) => rest.replace(link.textContent, ""), row.textContent);
    row.hidden = !matches(`${heading} ${text}`);
  }
  for (const part of all(".runs, details, h2.all")) {
    const holder = part.matches("h2") ? part.nextElementSibling : part;
    part.hidden = words.length > 0 && !holder.querySelector("tbody tr:not([hidden])");
    if (words.length && part.matches("details")) part.open = true;
  }
  one(".nothing").hidden = !words.length || one("tbody tr:not([hidden])") !== null;
});
