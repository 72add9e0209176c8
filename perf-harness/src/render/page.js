"use strict";
const table = document.getElementById("cells");
const rows = [...table.tBodies[0].rows];
const filter = document.getElementById("filter");
const metric = document.getElementById("metric");

function show() {
  const words = filter.value.toLowerCase().split(/\s+/);
  for (const row of rows) {
    const name = row.dataset.name.toLowerCase();
    row.hidden = row.dataset.metric !== metric.value || !words.every((word) => name.includes(word));
  }
  for (const chart of document.querySelectorAll("figure[data-metric]")) {
    chart.hidden = chart.dataset.metric !== metric.value;
  }
  document.getElementById("shown").textContent = `${rows.filter((row) => !row.hidden).length} cells`;
}

function sortBy(header) {
  const sign = header.ariaSort === "ascending" ? -1 : 1;
  for (const other of header.parentElement.cells) other.ariaSort = null;
  header.ariaSort = sign > 0 ? "ascending" : "descending";
  rows.sort((first, second) => {
    const [a, b] = [first, second].map((row) => row.cells[header.cellIndex]);
    if (!header.classList.contains("number")) return sign * a.textContent.localeCompare(b.textContent);
    // What was not measured goes last in either direction.
    const [x, y] = [a.dataset.value, b.dataset.value];
    if (x === undefined || y === undefined) return Number(x === undefined) - Number(y === undefined);
    return sign * (Number(x) - Number(y));
  });
  table.tBodies[0].append(...rows);
}

for (const header of table.tHead.rows[0].cells) header.addEventListener("click", () => sortBy(header));
filter.addEventListener("input", show);
metric.addEventListener("change", show);
show();
