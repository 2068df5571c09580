
// Walks the tree that explorer.py computed. Names only ever become text nodes.
function setUpExplorer(root) {
  const find = (selector) => root.querySelector(selector);
  const { activities, nodes } = JSON.parse(find("script").textContent);
  const END = activities.length;
  const headers = all(root, "th[data-method]"), netChoice = find(".net");
  const path = []; // { outcome, cases, node }: no node past the tree, and null cases if unknown

  const label = (outcome) =>
    outcome === END ? element("i", "", "End of the case") : element("bdi", "", activities[outcome]);
  const current = () => (path.length ? path.at(-1).node : nodes[0]);

  function fractionCell(fraction, isTop) {
    const text = fraction > 0 && fraction < 0.01 ? "<1%"
      : fraction > 0.99 && fraction < 1 ? ">99%" : `${Math.round(fraction * 100)}%`;
    const bar = element("span", "", text);
    bar.style.setProperty("--fraction", fraction);
    return element("td", `fraction${isTop ? " top" : ""}${fraction ? "" : " muted"}`, bar);
  }

  function take(outcome) {
    const node = current(), step = node.steps.find(([listed]) => listed === outcome);
    const cases = step ? step[1] : node.other[0] ? null : 0;
    path.push({ outcome, cases, node: nodes[step?.[2]] });
    show();
    (find(".forecasts tbody button") ?? find(".back")).focus({ preventScroll: true });
  }

  function goBack(length) {
    path.length = length;
    show();
  }

  function status(node) {
    if (node) {
      const example = node.example === undefined ? []
        : [" One is ", element("bdi", "", node.example), "."];
      const verb = node.cases === 1 ? "begins" : "begin";
      return path.length ? [`${counted(node.cases, "case")} in the log ${verb} like this.`, ...example]
        : [`The log has ${counted(node.cases, "case")}. Choose the first step.`];
    }
    const { outcome, cases } = path.at(-1);
    if (outcome === END) return [`The case is complete. The log has ${counted(cases ?? 0, "case")} like it.`];
    const taken = cases === null ? "" : ` ${cases ? counted(cases, "case") : "No case"} in the log took it.`;
    return [`This path leaves the prefixes that the page holds.${taken} Go back a step, or use `,
      element("code", "", "casecast predict"), ", which forecasts any case."];
  }

  function showForecasts(node) {
    const chosenNet = netChoice?.selectedOptions[0].textContent;
    for (const header of headers) {
      const isFirst = "first" in header.dataset || header.textContent === chosenNet;
      header.hidden = !(isFirst || find(".all").checked);
    }
    const methods = headers.filter((header) => !header.hidden).map((h) => h.dataset.method);
    const tops = methods.map((m) => Math.max(...node.steps.map((step) => step[3][m])));
    const row = (first, cases, chances, isStep) => element("tr", "",
      element("td", "", first), fractionCell(cases / node.cases, false),
      ...methods.map((m, n) => fractionCell(chances[m] / 1000, isStep && chances[m] === tops[n])));
    const rows = node.steps
      .filter(([, cases, , chances]) => cases || methods.some((m) => chances[m]))
      .map(([outcome, cases, next, chances]) => {
        const button = element("button", next === null && outcome !== END ? "leaves" : "", label(outcome));
        // The second click of a double click lands on the next step's button.
        button.addEventListener("click", ({ detail }) => detail > 1 || take(outcome));
        return row(button, cases, chances, true);
      });
    const [cases, chances] = node.other;
    if (cases || methods.some((m) => chances[m])) {
      rows.push(row(element("span", "muted", "Anything else"), cases, chances, false));
    }
    find(".forecasts tbody").replaceChildren(...rows);
  }

  function showNet() {
    const original = document.getElementById(netChoice.value)?.closest("svg");
    find(".viewer").hidden = !original;
    find(".canvas").replaceChildren(original?.cloneNode(true) ?? "");
    for (const part of all(find(".canvas"), "[id]")) {
      part.dataset.id = part.id;
      part.removeAttribute("id");
    }
    find(".viewer").dispatchEvent(new Event("redraw"));
  }

  // In a zoomed net, a step often moves the token out of sight.
  function followToken() {
    const canvas = find(".canvas"), box = canvas.getBoundingClientRect();
    const tokens = all(root, ".token");
    if (!tokens.length || tokens.some((token) => inSight(token, canvas))) return;
    const { x, y } = tokens[0].getBoundingClientRect();
    canvas.scrollBy(x - box.x - box.width / 2, y - box.y - box.height / 2);
  }

  // At the end of a case, a net is in its final marking; an automaton stays where it was.
  function currentMarking(node) {
    if (path.at(-1)?.outcome !== END) return node?.markings[netChoice.selectedIndex] ?? [];
    const final = netChoice.selectedOptions[0].dataset.final?.split(",").map(Number) ?? [];
    const marked = [...final.entries()].filter(([, tokens]) => tokens);
    return marked.length ? marked : (path.at(-2)?.node ?? nodes[0]).markings[netChoice.selectedIndex];
  }

  function showMarking(node) {
    all(root, ".token").forEach((token) => token.remove());
    const marking = currentMarking(node);
    for (const [place, tokens] of marking) {
      const shape = find(`[data-id="${netChoice.value}-place-${place}"] :is(ellipse, path, polygon)`);
      if (!shape) continue;
      // In a box, the dot sits on a corner and leaves the name free.
      const box = shape.tagName === "ellipse" ? null : shape.getBBox();
      const [x, y] = box ? [box.x + box.width, box.y] : ["cx", "cy"].map((c) => shape.getAttribute(c));
      const token = document.createElementNS(shape.namespaceURI, "g");
      token.setAttribute("class", "token");
      token.setAttribute("transform", `translate(${x} ${y})`);
      token.innerHTML = `<path d="M0 0h.1"/><circle r="11"/><text>${tokens > 1 ? tokens : ""}</text>`;
      shape.closest(".graph").append(token);
    }
    followToken();
    const tokens = marking.reduce((sum, [, count]) => sum + count, 0);
    const drawn = find(".viewer").hidden ? "; the net has no picture"
      : tokens && !find(".token") ? `, in place ${marking[0][0]}, which the picture folds away` : "";
    find(".marking output").value = node || tokens ? counted(tokens, "token") + drawn : "";
  }

  function show() {
    const node = current();
    find(".path").replaceChildren(...[null, ...path].map((step, length) => {
      const button = element("button", "", step ? label(step.outcome) : "Start");
      button.addEventListener("click", () => goBack(length));
      return element("li", "", button);
    }));
    find(".status").replaceChildren(...status(node));
    find(".status").classList.toggle("notice", !node);
    find(".back").disabled = find(".restart").disabled = !path.length;
    find(".forecasts").hidden = find(".any").disabled = !node;
    find(".any").value = "";
    find(".add").hidden = true;
    if (node) showForecasts(node);
    else find(".forecasts tbody").replaceChildren();
    if (netChoice) showMarking(node);
  }

  find(".any").append(...activities.map((activity, outcome) => new Option(activity, outcome)));
  // On a closed list, every arrow key is a change. So keys only browse, and Enter or Add takes.
  let browsing = false;
  const takeChosen = () => find(".any").value && take(Number(find(".any").value));
  find(".any").addEventListener("pointerdown", () => (browsing = false));
  find(".any").addEventListener("keydown", (event) => {
    browsing = event.key !== "Enter";
    if (browsing || !find(".any").value) return;
    event.preventDefault(); // or the key would also press the button that gets the focus
    takeChosen();
  });
  find(".any").addEventListener("change", () => {
    if (browsing) find(".add").hidden = !find(".any").value;
    else takeChosen();
  });
  find(".add").addEventListener("click", takeChosen);
  find(".back").addEventListener("click", () => goBack(path.length - 1));
  find(".restart").addEventListener("click", () => goBack(0));
  find(".all").addEventListener("change", show);
  netChoice?.addEventListener("change", () => {
    showNet();
    show();
  });
  if (netChoice) showNet();
  show();
}

all(document, ".explorer").forEach(setUpExplorer);
