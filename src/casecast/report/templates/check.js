
// The cases of a deviation. Only a batch of them becomes elements, so any number opens at once.
const IDS_AT_ONCE = 500;

// As in the files of -o, an apostrophe keeps a spreadsheet from running a text as a formula.
const csvCell = (text) => `"${text.replace(/^(?='*(?:[\t\r\n]|\s*[=+\-@＝＋－＠]))/, "'").replaceAll('"', '""')}"`;

function setUpCaseList(dialog) {
  const [title, box, count, list, chosen] = ["h3", "input", "output", ".ids", ".chosen"].map((part) => dialog.querySelector(part));
  let data = null, cases = [], matches = [];

  function choose(button, number) {
    list.querySelector("[aria-pressed=true]")?.removeAttribute("aria-pressed");
    button.setAttribute("aria-pressed", true);
    const steps = data.paths[data.variants[number]].map((step) => {
      const [kind, name] = data.steps[step];
      return element("li", kind, ...(kind ? [element("small", "", kind), " "] : []), element("bdi", "", name));
    });
    chosen.replaceChildren(element("p", "", "Case ", element("bdi", "", data.ids[number])), element("ol", "steps", ...steps));
  }

  function showFrom(start) {
    const end = start + IDS_AT_ONCE;
    list.append(...matches.slice(start, end).map((number) => {
      const button = element("button", "id", element("bdi", "", data.ids[number]));
      button.addEventListener("click", () => choose(button, number));
      return button;
    }));
    if (end >= matches.length) return;
    const more = list.appendChild(element("button", "more", `Show more (${spelt(matches.length - end)} left)`));
    more.addEventListener("click", () => (more.remove(), showFrom(end)));
  }

  function narrow() {
    const wanted = plain(box.value), exact = (number) => plain(data.ids[number]) === wanted;
    const found = wanted ? cases.filter((number) => plain(data.ids[number]).includes(wanted)) : cases;
    matches = wanted ? [...found.filter(exact), ...found.filter((number) => !exact(number))] : found;
    count.value = wanted ? `${spelt(matches.length)} of ${spelt(cases.length)}` : counted(cases.length, "case");
    list.replaceChildren();
    chosen.replaceChildren();
    showFrom(0);
    list.firstChild?.click();
  }

  for (const button of all(document, "[data-deviation]")) {
    button.addEventListener("click", () => {
      data ??= JSON.parse(dialog.querySelector("script").textContent);
      const variants = new Set(data.deviations[button.dataset.deviation]);
      cases = [...data.variants.keys()].filter((number) => variants.has(data.variants[number]));
      title.replaceChildren(...button.closest("tr").cells[0].cloneNode(true).childNodes);
      if (button.closest("#if-finished")) title.append(", only if finished");
      box.value = "";
      narrow();
      dialog.showModal();
    });
  }
  box.addEventListener("input", narrow);
  dialog.querySelector(".save").addEventListener("click", () => {
    const lines = ["case", ...cases.map((number) => csvCell(data.ids[number])), ""];
    const href = URL.createObjectURL(new Blob([lines.join("\n")], { type: "text/csv" }));
    Object.assign(document.createElement("a"), { href, download: "cases.csv" }).click();
  });
}

all(document, ".case-list").forEach(setUpCaseList);
