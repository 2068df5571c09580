"use strict";

const all = (root, selector) => [...root.querySelectorAll(selector)];
const collator = new Intl.Collator(undefined, { numeric: true });
const spelt = (number) => number.toLocaleString("en");
const counted = (number, noun) => `${spelt(number)} ${noun}${number === 1 ? "" : "s"}`;
// For searching: a line break in a name is typed as a space.
const plain = (text) => text.replace(/\s+/g, " ").trim().toLowerCase();

function element(tag, className, ...children) {
  const made = Object.assign(document.createElement(tag), { className });
  made.append(...children);
  return made;
}

// `prepare` changes the page for paper, and returns the function that changes it back.
function whilePrinting(prepare) {
  let undo = null;
  const turn = (on) => {
    if (!on) undo?.();
    undo = on ? undo ?? prepare() : null;
  };
  addEventListener("beforeprint", () => turn(true));
  addEventListener("afterprint", () => turn(false));
  matchMedia("print").addEventListener("change", ({ matches }) => turn(matches));
}

// A panel's id starts the ids of its sections, so that a link or a reload comes back to it.
function setUpTabs(root) {
  const tabs = all(root, ":scope > [role=tablist] > button");
  const panels = all(root, ":scope > [role=tabpanel]");
  const choose = (chosen) => tabs.forEach((tab, number) => {
    tab.setAttribute("aria-selected", number === chosen);
    panels[number].classList.toggle("closed", number !== chosen);
  });

  function follow() {
    const id = location.hash.slice(1);
    const holder = panels.findIndex((panel) => panel.id && panel.id === id.split("-")[0]);
    if (holder < 0) return;
    choose(holder);
    document.getElementById(id)?.scrollIntoView();
  }

  tabs.forEach((tab, number) => tab.addEventListener("click", () => {
    choose(number);
    if (panels[number].id) history.replaceState(null, "", `#${panels[number].id}`);
  }));
  addEventListener("hashchange", follow);
  choose(0);
  follow();
}

// Empty cells come last in either direction.
function setUpSorting(listing) {
  const body = listing.querySelector("tbody"), rows = [...body.rows], headers = all(listing, "th");
  headers.forEach((header, column) => {
    const button = header.appendChild(element("button", "", ...header.childNodes));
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
}

function setUpSearch(listing) {
  const rows = all(listing, "tbody tr"), headers = all(listing, "th"), box = listing.querySelector("input");
  const data = listing.parentElement.querySelector(":scope.cases > script");
  const others = data && JSON.parse(data.textContent); // the cases past the rows shown
  const menus = all(listing, ".search select").map((menu) => {
    const column = headers.findIndex((header) => header.textContent === menu.getAttribute("aria-label"));
    const valueOf = (row) => row.cells[column].textContent;
    menu.append(...[...new Set(rows.map(valueOf))].sort(collator.compare).map((text) => new Option(text, text)));
    return { menu, valueOf };
  });
  listing.querySelector(".search").addEventListener("input", () => {
    const wanted = plain(box.value), chosen = menus.filter(({ menu }) => menu.value);
    const offered = rows.filter((row) => chosen.every(({ menu, valueOf }) => valueOf(row) === menu.value));
    const { matches, remark } = others ? searchCases(offered, wanted, others) : { matches: holding(offered, wanted) };
    for (const row of rows) row.hidden = !matches.has(row);
    listing.querySelector("output").value = wanted || chosen.length ? remark ?? `${matches.size} of ${rows.length}` : "";
  });
}

function holding(rows, wanted, cells = "td") {
  return new Set(rows.filter((row) => all(row, cells).some((cell) => plain(cell.textContent).includes(wanted))));
}

// A whole id finds that case alone, even past the rows shown. Digits never match dates or figures.
function searchCases(rows, wanted, others) {
  const exact = new Set(rows.filter((row) => plain(row.querySelector(".id").textContent) === wanted));
  if (exact.size) return { matches: exact };
  const shown = spelt(rows.length), place = others.ids.findIndex((id) => plain(id) === wanted);
  if (place >= 0) {
    const risk = others.risks[place] == null ? "" : `, with a risk of ${others.risks[place]}%`;
    const remark = `Case ${others.ids[place]} is number ${spelt(rows.length + place + 1)}${risk}: past the ${shown} rows shown.`;
    return { matches: exact, remark };
  }
  const matches = holding(rows, wanted, /^\d+$/.test(wanted) ? ".id" : "td");
  if (others.total <= rows.length) return { matches };
  const known = others.complete && others.total === rows.length + others.ids.length;
  const rest = known ? "No other case has this id." : `The other ${spelt(others.total - rows.length)} are not searched.`;
  return { matches, remark: `${matches.size} of the ${shown} rows shown. ${rest}` };
}

all(document, ".tabs").reverse().forEach(setUpTabs);
all(document, ".listing").forEach(setUpSorting);
all(document, ".listing:has(.search)").forEach(setUpSearch);
whilePrinting(() => {
  const closed = all(document, "details:not([open])");
  closed.forEach((details) => (details.open = true));
  return () => closed.forEach((details) => (details.open = false));
});
