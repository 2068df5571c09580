"use strict";

const all = (root, selector) => [...root.querySelectorAll(selector)];

function setUpTabs(root) {
  const tabs = all(root, ":scope > [role=tablist] > button");
  const panels = all(root, ":scope > [role=tabpanel]");
  const choose = (chosen) => tabs.forEach((tab, number) => {
    tab.setAttribute("aria-selected", number === chosen);
    panels[number].hidden = number !== chosen;
  });
  tabs.forEach((tab, number) => tab.addEventListener("click", () => choose(number)));
  choose(0);
}

// The picture grows inside a scrolling box, so touch and the arrow keys pan it natively.
function setUpViewer(viewer) {
  const canvas = viewer.querySelector(".canvas");
  let fitted = 0;

  function fit() {
    canvas.classList.remove("zoomed");
    canvas.style.height = "";
  }

  function zoom(factor, x, y) {
    const svg = canvas.querySelector("svg"), before = svg.getBoundingClientRect();
    const natural = svg.viewBox.baseVal;
    const width = Math.min(before.width, before.height * natural.width / natural.height);
    if (!canvas.classList.contains("zoomed")) fitted = width;
    const wanted = Math.min(width * factor, Math.max(natural.width * 4, fitted));
    if (wanted <= fitted + 1) return fit();
    canvas.style.height = `${canvas.offsetHeight}px`;
    canvas.style.setProperty("--width", `${wanted}px`);
    canvas.classList.add("zoomed");
    // Keep the spot under (x, y) where it is.
    const after = svg.getBoundingClientRect(), growth = wanted / width;
    const drift = (at, start, size) =>
      after[start] + after[size] / 2 + (at - before[start] - before[size] / 2) * growth - at;
    canvas.scrollBy(drift(x, "left", "width"), drift(y, "top", "height"));
  }

  for (const button of all(viewer, "[data-zoom]")) {
    button.addEventListener("click", () => {
      const box = canvas.getBoundingClientRect();
      const factor = { in: 1.6, out: 1 / 1.6, fit: 0 }[button.dataset.zoom];
      zoom(factor, box.left + box.width / 2, box.top + box.height / 2);
    });
  }
  canvas.addEventListener("wheel", (event) => {
    if (!event.ctrlKey && !event.metaKey) return;
    event.preventDefault();
    zoom(1.01 ** -Math.max(-30, Math.min(30, event.deltaY)), event.clientX, event.clientY);
  }, { passive: false });
  canvas.addEventListener("dblclick", (event) => zoom(2, event.clientX, event.clientY));
  canvas.addEventListener("pointermove", (event) => {
    if (event.pointerType === "mouse" && event.buttons === 1 && event.target !== canvas) {
      canvas.scrollBy(-event.movementX, -event.movementY);
    }
  });
}

function setUpListing(listing) {
  const body = listing.querySelector("tbody"), rows = [...body.rows];
  const headers = all(listing, "th"), collator = new Intl.Collator(undefined, { numeric: true });
  const data = listing.parentElement.querySelector(":scope.cases > script");
  const others = data && JSON.parse(data.textContent);
  headers.forEach((header, column) => {
    const button = document.createElement("button");
    button.append(...header.childNodes);
    header.append(button);
    button.addEventListener("click", () => {
      const sign = header.ariaSort === "ascending" ? -1 : 1;
      headers.forEach((other) => other.removeAttribute("aria-sort"));
      header.setAttribute("aria-sort", sign > 0 ? "ascending" : "descending");
      body.append(...[...rows].sort((first, second) => {
        const [a, b] = [first, second].map((row) => row.cells[column]);
        const order = a.dataset.value && b.dataset.value
          ? a.dataset.value - b.dataset.value
          : collator.compare(a.textContent, b.textContent);
        return !a.textContent - !b.textContent || sign * order;
      }));
    });
  });
  listing.querySelector("input")?.addEventListener("input", ({ target }) => {
    const wanted = target.value.trim().toLowerCase();
    const { matches, remark } = (others ? searchCases : search)(rows, wanted, others);
    for (const row of rows) row.hidden = !matches.has(row);
    listing.querySelector("output").value = wanted ? remark ?? `${matches.size} of ${rows.length}` : "";
  });
}

const lower = (cell) => cell.textContent.trim().toLowerCase();

function search(rows, wanted, _, cells = "td") {
  return { matches: new Set(rows.filter((row) => all(row, cells).some((c) => lower(c).includes(wanted)))) };
}

// A whole id finds that case alone, even past the rows shown. Digits never match dates or figures.
function searchCases(rows, wanted, others) {
  const exact = new Set(rows.filter((row) => lower(row.querySelector(".id")) === wanted));
  if (exact.size) return { matches: exact };
  const count = (number) => number.toLocaleString("en"), shown = count(rows.length);
  const place = others.ids.findIndex((id) => id.toLowerCase() === wanted);
  if (place >= 0) {
    const risk = others.risks[place] == null ? "" : `, with a risk of ${others.risks[place]}%`;
    const remark = `Case ${others.ids[place]} is number ${count(rows.length + place + 1)}${risk}: past the ${shown} rows shown.`;
    return { matches: exact, remark };
  }
  const { matches } = search(rows, wanted, others, /^\d+$/.test(wanted) ? ".id" : "td");
  if (others.total <= rows.length) return { matches };
  const known = others.complete && others.total === rows.length + others.ids.length;
  const rest = known ? "No other case has this id." : `The other ${count(others.total - rows.length)} are not searched.`;
  return { matches, remark: `${matches.size} of the ${shown} rows shown. ${rest}` };
}

all(document, ".tabs").forEach(setUpTabs);
all(document, ".viewer").forEach(setUpViewer);
all(document, ".listing").forEach(setUpListing);
