
// Every level is laid out beforehand. The switch only changes texts, colours and widths.
function setUpMap(section) {
  const data = section.querySelector(":scope > script");
  if (!data) return;
  const levels = JSON.parse(data.textContent), slider = section.querySelector("[type=range]");
  const viewer = section.querySelector(".viewer");

  function paint() {
    const level = levels[slider.value], measure = section.querySelector(":checked").value;
    level.looks[measure].forEach(([text, colour, width], number) => {
      const part = viewer.querySelector(`#map-${number}`);
      const label = all(part, "text").at(-1), [line, head] = all(part, "path, polygon");
      if (label) label.textContent = text;
      if (part.classList.contains("node")) return line.setAttribute("fill", colour);
      Object.assign(line.style, { stroke: colour, strokeWidth: width });
      if (head) Object.assign(head.style, { stroke: colour, fill: colour });
    });
    section.querySelector("[role=status]").textContent = level.captions[measure];
  }

  slider.value = levels.findIndex((level) => level.usual);
  slider.addEventListener("input", () => {
    viewer.querySelector("svg").outerHTML = levels[slider.value].svg;
    paint();
    viewer.dispatchEvent(new Event("redraw"));
  });
  all(section, "[type=radio]").forEach((radio) => radio.addEventListener("change", paint));
  paint();
}

all(document, "section.map").forEach(setUpMap);
