const STEP = 5;
const groups = JSON.parse(document.getElementById("groups").textContent);
const [filters, matches, shown, more] = ["filters", "matches", "shown", "more"].map((id) =>
  document.getElementById(id),
);
let waiting = [];

// Everything from a model enters the page through here, as text.
function add(parent, tag, text = "", className = "") {
  return parent.appendChild(Object.assign(document.createElement(tag), { textContent: text, className }));
}

function showMore() {
  for (const [group, row] of waiting.splice(0, STEP)) {
    const article = add(shown, "article", "", "transcript");
    const head = add(article, "header");
    add(head, "b", group.outcome, `label ${group.label}`);
    add(head, "small", row.id);
    const turns = add(article, "dl");
    for (const [role, text] of [...row.turns, ["verdict", row.why]]) {
      add(turns, "dt", role);
      add(turns, "dd", text, role).dir = "auto";
    }
  }
  more.hidden = !waiting.length;
}

function applyFilters() {
  const chosen = [...new FormData(filters)].filter(([, value]) => value);
  const matching = groups.filter((group) => chosen.every(([key, value]) => group[key] === value));
  // One row of each group comes before any group's second, so that the first few are varied.
  waiting = matching
    .flatMap((group) => group.rows.map((row, turn) => [group, row, turn]))
    .sort((a, b) => a[2] - b[2]);
  const total = matching.reduce((sum, group) => sum + group.total, 0);
  const held = waiting.length < total ? `; this page holds ${waiting.length.toLocaleString("en")}` : "";
  matches.textContent = `${total.toLocaleString("en")} ${total === 1 ? "reply matches" : "replies match"}${held}.`;
  for (const sides of document.querySelectorAll(".sides")) {
    sides.hidden = sides.dataset.conflict !== filters.elements.conflict.value;
  }
  shown.replaceChildren();
  showMore();
}

for (const cell of document.querySelectorAll('#conflicts td[data-key="conflict"]')) {
  cell.replaceChildren();
  const link = Object.assign(add(cell, "a", cell.dataset.value), { href: "#transcripts" });
  link.addEventListener("click", () => {
    filters.elements.conflict.value = cell.dataset.value;
    applyFilters();
  });
}
filters.addEventListener("change", applyFilters);
more.addEventListener("click", showMore);
// Not at once: a browser restores the filters of a reloaded page only after it has loaded.
addEventListener("pageshow", applyFilters);
