for (const heading of document.querySelectorAll("table.sortable th")) {
  heading.addEventListener("click", () => {
    const isText = heading.classList.contains("text");
    const before = heading.getAttribute("aria-sort");
    const ascending = before ? before === "descending" : isText || heading.textContent === "Rank";
    for (const other of heading.parentElement.cells) other.removeAttribute("aria-sort");
    heading.setAttribute("aria-sort", ascending ? "ascending" : "descending");

    const body = heading.closest("table").tBodies[0];
    const rows = [...body.rows].sort((...pair) => {
      const [a, b] = pair.map((row) => row.cells[heading.cellIndex].dataset.value);
      // An absent value goes last in either order.
      if (a === undefined || b === undefined) return (a === undefined) - (b === undefined);
      return (isText ? a.localeCompare(b, "en", { numeric: true }) : a - b) * (ascending ? 1 : -1);
    });
    body.append(...rows);
  });
}
