"use strict";
const byId = (id) => document.getElementById(id);
const percent = (chance) => `${(100 * chance).toFixed(1)}%`;
const days = (value) => `${value.toLocaleString("en", { maximumFractionDigits: 1 })} days`;
const PLACEHOLDERS = { date: "2025-03-01 09:30", number: "a number", category: "" };
const ANSWERS = {
  risk: ["Risk", percent],
  reason: ["Why", String],
  deadline_risk: ["Risk of missing the deadline", percent],
  deadline_reason: ["Why", String],
  due_days: ["Due in", days],
  idle_days: ["Idle for", days],
  remaining_days: ["Remaining, at the median", days],
  remaining_low: ["80% interval, from", days],
  remaining_high: ["to", days],
  finishes: ["Chance that it finishes", percent],
  path: ["Likeliest path", String],
  next_reason: ["The next step rests on", String],
};
let model, pause, latest = 0;

function element(tag, ...texts) {
  const parts = texts.map((textContent) => Object.assign(document.createElement("bdi"), { textContent }));
  const made = document.createElement(tag);
  made.append(...parts);
  return made;
}

function field({ name, kind, title = name }) {
  const label = element("label", title);
  label.append(Object.assign(document.createElement("input"), { name, placeholder: PLACEHOLDERS[kind] }));
  return label;
}

const controls = (root) => [...root.querySelectorAll("[name]")];
const valueOf = (control) => (control.type === "checkbox" ? control.checked : control.value.trim());
const filled = (root) => Object.fromEntries(controls(root).filter(valueOf).map((c) => [c.name, valueOf(c)]));
const definitions = (pairs) => pairs.flatMap(([term, text]) => [element("dt", term), element("dd", text)]);

// Gives { value } or { error }.
async function call(route, body) {
  const headers = { "Content-Type": "application/json" }, token = byId("token").value.trim();
  // A header cannot hold every character, and a server's token is ASCII.
  if (token) headers.Authorization = `Bearer ${token.replace(/[^ -~]/g, "\xff")}`;
  try {
    const reply = await fetch(route, { method: body ? "POST" : "GET", headers, body: JSON.stringify(body) });
    const value = await reply.json();
    byId("login").hidden = reply.status !== 401;
    if (reply.status === 401) return { error: token ? "That token is wrong." : "This server needs its token." };
    return reply.ok ? { value } : { error: value.error };
  } catch (error) {
    return { error: `The server did not answer: ${error.message}` };
  }
}

function addStep(activity) {
  const step = document.createElement("li"), title = model.has_starts ? "End" : "Time";
  const times = [{ name: "start", kind: "date", title: "Start" }, { name: "timestamp", kind: "date", title }];
  const own = model.attributes.filter(({ scope }) => scope === "event");
  step.dataset.activity = activity;
  step.append(element("b", activity), ...[...times.slice(model.has_starts ? 0 : 1), ...own].map(field));
  byId("steps").append(step);
  forecast();
}

function choice([activity, chance]) {
  const button = element("button", activity ?? "End of the case", percent(chance));
  button.style.setProperty("--fraction", chance);
  button.disabled = activity === null;
  button.onclick = ({ detail }) => detail > 1 || addStep(activity); // a double click is one step
  return button;
}

function request() {
  const events = [...byId("steps").children].map((step) => {
    const known = { ...filled(byId("case")), ...filled(step) }, { activity } = step.dataset;
    return Object.keys(known).length ? { ...known, activity } : activity;
  });
  const questions = filled(byId("questions"));
  if (questions.holidays) questions.holidays = questions.holidays.split(/[\s,;]+/).filter(Boolean);
  return { events, ...questions };
}

// What `predict` would read from a log, and this case lacks.
function gaps(events) {
  if (!events.length) return [];
  const times = model.uses_time && events.some((event) => !event.timestamp) ? ["the time of every step"] : [];
  const lacking = [...times, ...model.columns.filter((name) => !events.some((event) => Object.hasOwn(Object(event), name)))];
  return lacking.length ? [`The model also reads ${lacking.join(", ")}. With that, its answer may be very different.`] : [];
}

async function forecast() {
  const body = request(), number = ++latest;
  byId("back").disabled = !body.events.length;
  byId("request").textContent = `POST /predict\n${JSON.stringify(body)}`;
  const { value, error } = await call("predict", body);
  if (number !== latest) return;
  const chances = value ? [...Object.entries(value.next), [null, value.end]].sort((a, b) => b[1] - a[1]) : [];
  const answers = Object.entries(ANSWERS).filter(([key]) => value?.[key] != null);
  const notes = value ? [...gaps(body.events), ...value.notes] : [];
  byId("problem").textContent = error ?? "";
  byId("notes").replaceChildren(...notes.map((note) => element("li", note)));
  byId("answers").replaceChildren(...definitions(answers.map(([key, [term, spell]]) => [term, spell(value[key])])));
  byId("choices").replaceChildren(...chances.map(choice));
  byId("choices").scrollTop = 0;
}

async function start() {
  const { value, error } = await call("model");
  byId("refusal").textContent = error ?? "";
  if (error) return;
  if (!model) {
    const own = value.attributes.filter(({ scope }) => scope === "case");
    byId("case").append(...own.map(field));
    byId("case").hidden = !own.length;
    for (const list of document.querySelectorAll("select")) {
      list.append(...value.activities.map((activity) => new Option(activity, activity)));
    }
  }
  model = value;
  document.querySelector("main").hidden = false;
  byId("about").textContent = `Method ${model.method}, ${model.activities.length} activities.`;
  await forecast();
}

// Not on "change", which comes with the click on a next step, and would replace its button.
for (const id of ["case", "steps", "questions"]) {
  byId(id).oninput = () => {
    clearTimeout(pause);
    pause = setTimeout(forecast, 400);
  };
}
byId("back").onclick = () => {
  byId("steps").lastChild.remove();
  forecast();
};
byId("login").onsubmit = (event) => {
  event.preventDefault();
  start();
};
byId("labelling").onsubmit = async (event) => {
  event.preventDefault();
  const { value, error } = await call("labels", { labels: [byId("label").value] });
  const parts = value ? ["style", "action", "object", "addition", "confidence"] : [];
  byId("label-problem").textContent = error ?? "";
  byId("parts").replaceChildren(...definitions(parts.map((part) => [part, value.results[0][part] ?? "–"])));
};
start();
