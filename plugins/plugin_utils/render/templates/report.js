"use strict";
// What is shown lives in the address, by name: cause, host, show (a cause, a mark or a workload's state), status and q.
const byId = (id) => document.getElementById(id);
const table = byId("hosts");
const atOnce = Number(table.dataset.atOnce);
const titles = new Map(Object.entries(JSON.parse(byId("titles").textContent)));
const hosts = [...table.tBodies, ...byId("rest").content.children].map((body) => ({
  body,
  name: decodeURIComponent(body.dataset.name),
  views: body.dataset.views.split(" ").map(decodeURIComponent),
  text: searchable(body),
}));
let matching = [];
let limit = atOnce;

const address = () => new URLSearchParams(location.hash.slice(1));
const hostOf = (element) => hosts.find((host) => host.body === element.closest("#hosts > tbody"));

// Without the waived codes: the hosts that a code finds get its fix.
function searchable(body) {
  const [notes, ...cells] = [...body.rows[0].cells].reverse();
  const standing = [...notes.childNodes].filter((node) => node.dataset?.waived === undefined);
  return [...cells, ...standing].map((node) => node.textContent).concat(body.dataset.services).join(" ").toLowerCase();
}

function open({ body }, wanted) {
  if (wanted && !body.rows[1]) {
    Object.assign(body.insertRow(), { className: "details", innerHTML: body.querySelector("script").textContent });
  }
  if (body.rows[1]) body.rows[1].hidden = !wanted;
  body.querySelector("button").setAttribute("aria-expanded", wanted);
}

function notice(state) {
  if (state.has("host") && !hosts.some((host) => host.name === state.get("host"))) {
    return `${state.get("host")} is not in this report.`;
  }
  const view = state.get("show") ?? state.get("cause");
  return view && !titles.has(view) ? `No host of this report has ${view}.` : "";
}

function draw() {
  const state = address();
  const [view, status, words] = [state.get("show"), state.get("status"), (state.get("q") ?? "").toLowerCase().split(/\s+/)];
  matching = hosts.filter(
    (host) =>
      (!view || host.views.includes(view)) &&
      (!status || host.body.dataset.status === status) &&
      words.every((word) => host.text.includes(word)),
  );
  const chosen = hosts.find((host) => host.name === state.get("host"));
  const shown = matching.slice(0, limit);
  if (chosen && !shown.includes(chosen)) shown.unshift(chosen);
  table.replaceChildren(table.tHead, ...shown.map((host) => host.body));
  for (const host of shown) open(host, host === chosen || (!chosen && hosts.length <= 3));
  byId("filter").value = state.get("q") ?? "";
  byId("status").value = status ?? "";
  byId("view").textContent = titles.get(view) ?? "";
  byId("shown").textContent = `${matching.length} of ${hosts.length}`;
  byId("notice").textContent = notice(state);
  byId("all").hidden = !(view || status || state.get("q"));
  byId("copy").disabled = !matching.length; // An empty --limit is every host.
  byId("more").hidden = matching.length <= limit;
  return chosen;
}

function follow() {
  limit = atOnce;
  const chosen = draw();
  const cause = [...document.querySelectorAll(".cause")].find((card) => card.id === address().get("cause"));
  const target = cause ?? chosen?.body.querySelector("button") ?? (location.hash && byId("listing").querySelector("h2"));
  if (!target) return;
  target.focus();
  target.scrollIntoView();
}

// Typing makes one step in the history, not one for each letter.
function remember(key, value) {
  const state = address();
  const typing = key === "q" && state.has("q");
  state.delete("cause");
  if (key !== "host") state.delete("host");
  if (value) state.set(key, value);
  else state.delete(key);
  history[typing ? "replaceState" : "pushState"](null, "", `#${state}`);
}

function sortBy(heading) {
  const sign = heading.getAttribute("aria-sort") === "ascending" ? -1 : 1;
  for (const each of heading.parentNode.cells) each.removeAttribute("aria-sort");
  heading.setAttribute("aria-sort", sign > 0 ? "ascending" : "descending");
  const compare = new Intl.Collator(undefined, { numeric: true }).compare;
  for (const host of hosts) {
    const cell = host.body.rows[0].cells[heading.cellIndex];
    host.key = cell.dataset.key ? Number(cell.dataset.key) : cell.textContent;
  }
  hosts.sort((a, b) => sign * (typeof a.key === "number" ? a.key - b.key : compare(a.key, b.key)));
  draw();
  heading.querySelector("button").focus();
}

function textToCopy(button) {
  if (button.dataset.copy === "fix") return button.previousElementSibling.textContent;
  return button.dataset.hosts ?? matching.map((host) => host.name).join(",");
}

// A page that came over plain HTTP has no clipboard, and shows the text for the reader to copy.
async function copy(button) {
  try {
    await navigator.clipboard.writeText(textToCopy(button));
    button.dataset.result = "copied";
    setTimeout(() => delete button.dataset.result, 2000);
  } catch {
    prompt("Copy this:", textToCopy(button));
  }
}

document.addEventListener("click", (event) => {
  const link = event.target.closest("a");
  if (link && link.hash === location.hash) follow();
  const button = event.target.closest("button");
  if (!button) return;
  if (button.dataset.copy) {
    copy(button);
  } else if (button.id === "more") {
    limit += atOnce;
    draw();
  } else if (button.closest("thead")) {
    sortBy(button.parentNode);
  } else {
    const [host, wanted] = [hostOf(button), button.getAttribute("aria-expanded") === "false"];
    open(host, wanted);
    if (wanted || address().get("host") === host.name) remember("host", wanted ? host.name : "");
  }
});
for (const [id, key] of [["filter", "q"], ["status", "status"]]) {
  byId(id).addEventListener("input", () => {
    remember(key, byId(id).value);
    limit = atOnce;
    draw();
  });
}
window.addEventListener("hashchange", follow);
follow();
