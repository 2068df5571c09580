"use strict";
const byId = (id) => document.getElementById(id);
let events = [];

function element(tag, ...texts) {
  const parts = texts.map((textContent) => Object.assign(document.createElement("bdi"), { textContent }));
  const made = document.createElement(tag);
  made.append(...parts);
  return made;
}

// The reply's JSON, or null after showing what went wrong.
async function call(route, body) {
  const headers = { "Content-Type": "application/json" };
  if (byId("token").value) headers.Authorization = `Bearer ${byId("token").value}`;
  try {
    const reply = await fetch(route, { method: body ? "POST" : "GET", headers, body: JSON.stringify(body) });
    const value = await reply.json();
    byId("login").hidden = reply.status !== 401;
    byId("problem").textContent = reply.ok ? "" : value.error;
    return reply.ok ? value : null;
  } catch (error) {
    byId("problem").textContent = `The server did not answer: ${error.message}`;
    return null;
  }
}

function choice([activity, chance]) {
  const button = element("button", activity ?? "End of the case", `${(100 * chance).toFixed(1)}%`);
  button.style.setProperty("--fraction", chance);
  button.disabled = activity === null;
  button.onclick = () => forecast([...events, activity]);
  return button;
}

async function forecast(steps) {
  const answer = await call("predict", { events: steps });
  if (!answer) return;
  events = steps;
  const chances = [...Object.entries(answer.next), [null, answer.end]].sort((a, b) => b[1] - a[1]);
  byId("choices").replaceChildren(...chances.map(choice));
  byId("choices").scrollTop = 0;
  byId("steps").replaceChildren(...events.map((activity) => element("li", activity)));
  byId("back").disabled = !events.length;
  byId("request").textContent = `POST /predict\n${JSON.stringify({ events })}`;
}

async function start() {
  const model = await call("model");
  if (!model) return;
  byId("about").textContent = `Method ${model.method}, ${model.activities.length} activities.`;
  await forecast([]);
}

byId("back").onclick = () => forecast(events.slice(0, -1));
byId("login").onsubmit = (event) => {
  event.preventDefault();
  start();
};
byId("labelling").onsubmit = async (event) => {
  event.preventDefault();
  const answer = await call("labels", { labels: [byId("label").value] });
  if (!answer) return;
  const rows = ["style", "action", "object", "addition", "confidence"].flatMap((part) => [
    element("dt", part),
    element("dd", answer.results[0][part] ?? "–"),
  ]);
  byId("parts").replaceChildren(...rows);
};
start();
