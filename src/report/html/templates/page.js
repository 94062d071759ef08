// A click on a heading sorts by its column: figures largest first, words from A. Another click reverses the order.
for (const heading of document.querySelectorAll("th")) {
  heading.addEventListener("click", () => {
    const isNumeric = heading.classList.contains("n");
    const before = heading.getAttribute("aria-sort");
    const ascending = before ? before === "descending" : !isNumeric;
    for (const other of heading.parentNode.children) other.removeAttribute("aria-sort");
    heading.setAttribute("aria-sort", ascending ? "ascending" : "descending");

    const sign = ascending ? 1 : -1;
    const compare = (a, b) => {
      if (!isNumeric) return sign * a.textContent.localeCompare(b.textContent, "en", { numeric: true });
      // Cells without a figure go last either way.
      return !a.dataset.n - !b.dataset.n || sign * (a.dataset.n - b.dataset.n);
    };
    const body = heading.closest("table").tBodies[0];
    const column = heading.cellIndex;
    body.append(...[...body.rows].sort((a, b) => compare(a.cells[column], b.cells[column])));
  });
}

for (const filter of document.querySelectorAll("input")) {
  filter.addEventListener("input", () => {
    const wanted = filter.value.trim().toLowerCase();
    for (const row of filter.parentNode.querySelectorAll("tbody tr")) {
      row.hidden = ![...row.cells].some((cell) => cell.textContent.toLowerCase().includes(wanted));
    }
  });
}
