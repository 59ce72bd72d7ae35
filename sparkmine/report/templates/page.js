for (const box of document.querySelectorAll(".table")) {
  const body = box.querySelector("tbody");
  const rows = [...body.rows];
  const search = box.querySelector("[type=search]");
  const floors = [...box.querySelectorAll("[type=number]")];
  const number = (cell) => (cell.dataset.n === "inf" ? Infinity : Number(cell.dataset.n ?? -Infinity));
  // Accents and letter case are ignored, so that "creme" finds "Crème".
  const folded = (text) => text.normalize("NFD").replace(/\p{M}/gu, "").toLowerCase();
  const texts = new Map(rows.map((row) => [row, folded([...row.cells].map((cell) => cell.textContent).join("\n"))]));

  function filter() {
    const words = folded(search.value).split(/\s+/);
    const set = floors.filter((floor) => floor.value !== "");
    for (const row of rows) {
      row.hidden =
        !words.every((word) => texts.get(row).includes(word)) ||
        set.some((floor) => number(row.cells[floor.dataset.column]) < Number(floor.value));
    }
    const shown = rows.filter((row) => !row.hidden).length;
    box.querySelector("output").textContent = `${shown.toLocaleString("en")} of ${rows.length.toLocaleString("en")} shown`;
  }
  if (search) {
    box.addEventListener("input", filter);
    filter();
  }

  const headers = [...box.querySelectorAll("th")];
  headers.forEach((header, column) =>
    header.addEventListener("click", () => {
      const numeric = rows.some((row) => row.cells[column].dataset.n);
      const before = header.getAttribute("aria-sort");
      const descending = before ? before === "ascending" : numeric;
      headers.forEach((other) => other.removeAttribute("aria-sort"));
      header.setAttribute("aria-sort", descending ? "descending" : "ascending");
      const compare = (a, b) => (numeric ? number(a) - number(b) || 0 : a.textContent.localeCompare(b.textContent));
      rows.sort((a, b) => (descending ? -1 : 1) * compare(a.cells[column], b.cells[column]));
      body.append(...rows);
    }),
  );
}
