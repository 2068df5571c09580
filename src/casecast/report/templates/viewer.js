
// The viewer of every diagram. A page that replaces its <svg> sends it the event "redraw".
const LEGIBLE_PIXELS = 9, OPENING_PIXELS = 11, LEGIBLE_POINTS = 6;
// Room for a diagram on both A4 and Letter, in points, less the margins, heading and legend.
const LANDSCAPE = { width: 728, height: 440 }, PORTRAIT = { width: 532, height: 620 };
const OVERLAP = 140; // in the picture's units: enough for each box to be whole on some sheet
const MAX_SHEETS = 12;

// In the units of the picture's viewBox.
function smallestFont(svg) {
  const scale = svg.querySelector(".graph")?.transform.baseVal.consolidate()?.matrix.a ?? 1;
  return scale * Math.min(14, ...all(svg, "text[font-size]").map((text) => +text.getAttribute("font-size")));
}

function inSight(part, canvas) {
  const { x, y } = part.getBoundingClientRect(), box = canvas.getBoundingClientRect();
  return box.left < x && x < box.right && box.top < y && y < box.bottom;
}

// The picture grows inside a scrolling box, so touch and the arrow keys pan it natively.
function setUpViewer(viewer) {
  const canvas = viewer.querySelector(".canvas"), fullScreen = viewer.querySelector(".full-screen");
  const picture = () => canvas.querySelector("svg");
  let fitted = 0, openedAt = 0;

  function scale() {
    const shown = picture().getBoundingClientRect(), natural = picture().viewBox.baseVal;
    return Math.min(shown.width / natural.width, shown.height / natural.height);
  }

  function resize(wanted) {
    if (!canvas.classList.contains("zoomed")) fitted = scale();
    canvas.style.setProperty("--width", `${Math.min(wanted, 4) * picture().viewBox.baseVal.width}px`);
    canvas.classList.toggle("zoomed", wanted > fitted * 1.01);
  }

  function goToStart() {
    const start = canvas.querySelector(".start")?.getBoundingClientRect(), box = canvas.getBoundingClientRect();
    if (!start) return canvas.scrollTo(0, 0);
    canvas.scrollBy(start.x + start.width / 2 - box.x - box.width / 2, start.y + start.height / 2 - box.y - box.height / 2);
  }

  // The whole diagram if that can be read, and otherwise its start.
  function open() {
    canvas.classList.remove("zoomed");
    if (!picture() || !canvas.clientWidth) return; // a hidden tab has no width
    openedAt = viewer.offsetWidth;
    const font = smallestFont(picture()), across = (canvas.clientWidth - 36) / picture().viewBox.baseVal.width;
    if (scale() * font >= LEGIBLE_PIXELS) return;
    resize(Math.min(OPENING_PIXELS / font, across * font >= LEGIBLE_PIXELS ? across : Infinity));
    goToStart();
  }

  // Keeps the spot under (x, y) where it is.
  function zoom(factor, x, y) {
    const before = picture().getBoundingClientRect(), old = scale();
    resize(old * factor);
    const after = picture().getBoundingClientRect(), growth = scale() / old;
    const drift = (at, start, size) =>
      after[start] + after[size] / 2 + (at - before[start] - before[size] / 2) * growth - at;
    canvas.scrollBy(drift(x, "left", "width"), drift(y, "top", "height"));
  }

  // The class alone fills the window, where a browser has no full screen.
  function fill(on) {
    if (on === viewer.classList.contains("full")) return;
    viewer.classList.toggle("full", on);
    fullScreen.textContent = on ? "Close" : "Full screen";
    if (on) viewer.requestFullscreen?.().catch(() => {});
    else if (document.fullscreenElement) document.exitFullscreen();
    open();
  }

  for (const button of all(viewer, "[data-zoom]")) {
    button.addEventListener("click", () => {
      const box = canvas.getBoundingClientRect(), start = canvas.querySelector(".start");
      const fromStart = !canvas.classList.contains("zoomed") || (start && inSight(start, canvas));
      zoom({ in: 1.6, out: 1 / 1.6, fit: 0 }[button.dataset.zoom], box.x + box.width / 2, box.y + box.height / 2);
      if (fromStart) goToStart();
    });
  }
  fullScreen.addEventListener("click", () => fill(!viewer.classList.contains("full")));
  viewer.addEventListener("fullscreenchange", () => fill(Boolean(document.fullscreenElement)));
  viewer.addEventListener("keydown", ({ key }) => key === "Escape" && fill(false));
  viewer.addEventListener("redraw", open);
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
  new ResizeObserver(() => {
    if (viewer.offsetWidth && viewer.offsetWidth !== openedAt) requestAnimationFrame(open);
  }).observe(viewer);
  open();
}

// How a picture is cut into sheets of that room, with no text below the legible size.
function cut(svg, room) {
  const { width, height } = svg.viewBox.baseVal, least = LEGIBLE_POINTS / smallestFont(svg);
  const pieces = (length, side) => Math.max(1, Math.ceil((length - OVERLAP) / (side / least - OVERLAP)));
  const columns = pieces(width, room.width), rows = pieces(height, room.height);
  const piece = (length, count) => (length - OVERLAP) / count + OVERLAP;
  const part = { width: piece(width, columns), height: piece(height, rows) };
  const scale = Math.min(1, room.width / part.width, room.height / part.height);
  return { room, columns, rows, part, scale, sheets: columns * rows };
}

// Paper gets copies of the whole diagram, however the reader has zoomed it.
function makeSheets(viewer) {
  const svg = viewer.querySelector(".canvas svg");
  if (!svg) return [];
  const whole = svg.viewBox.baseVal, title = viewer.querySelector(".canvas").ariaLabel ?? "";
  const rooms = whole.height > whole.width ? [PORTRAIT, LANDSCAPE] : [LANDSCAPE, PORTRAIT];
  const [{ room, columns, rows, part, scale, sheets }] = rooms.map((each) => cut(svg, each)).sort((a, b) => a.sheets - b.sheets);
  viewer.classList.toggle("tall", room === PORTRAIT);

  function sheet(caption, { x, y, width, height }, size) {
    const copy = svg.cloneNode(true);
    copy.setAttribute("viewBox", `${x} ${y} ${width} ${height}`);
    copy.setAttribute("width", `${width * size}pt`);
    copy.setAttribute("height", `${height * size}pt`);
    return element("div", "sheet drawing", element("h3", "", caption), copy);
  }

  if (sheets === 1) return [sheet(title, whole, scale)];
  if (sheets > MAX_SHEETS) {
    const caption = `${title}, in outline: its names would need ${sheets} sheets. Read them on screen.`;
    const outline = sheet(caption, whole, Math.min(room.width / whole.width, room.height / whole.height));
    all(outline, "text").forEach((text) => text.remove());
    return [outline];
  }
  return Array.from({ length: sheets }, (_, number) => {
    const column = number % columns, row = Math.floor(number / columns);
    const x = whole.x + column * (part.width - OVERLAP), y = whole.y + row * (part.height - OVERLAP);
    const where = rows === 1 ? "from the left" : columns === 1 ? "from the top" : `(row ${row + 1}, column ${column + 1})`;
    return sheet(`${title}, part ${number + 1} of ${sheets} ${where}`, { x, y, ...part }, scale);
  });
}

all(document, ".viewer").forEach(setUpViewer);
whilePrinting(() => {
  const sheets = all(document, ".viewer").flatMap((viewer) => {
    const own = makeSheets(viewer);
    viewer.querySelector(".canvas").after(...own);
    return own;
  });
  return () => sheets.forEach((sheet) => sheet.remove());
});
