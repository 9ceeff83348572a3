// The gateway renders every page. This script fetches them with the token, refreshes the parts
// marked data-live, and posts the forms.
"use strict";

const REFRESH_MS = 1000;
const byId = (id) => document.getElementById(id);
const page = byId("page");
const sources = new WeakMap(); // the HTML that each live part came from
let token = localStorage.getItem("nbswarm-token");
let visit = new AbortController();
let timer;

function keepToken(value) {
  token = /^[!-~]+$/.test(value ?? "") ? value : null;
  if (token) localStorage.setItem("nbswarm-token", token);
  else localStorage.removeItem("nbswarm-token");
}

const sentence = (text) => text.replace(/^[a-z](?=[a-z']*( |$))/, (first) => first.toUpperCase());

function trouble(text) {
  if (byId("trouble").textContent !== text) byId("trouble").textContent = text;
  byId("trouble").hidden = !text;
}

function parsed(html) {
  const holder = document.createElement("template");
  holder.innerHTML = html;
  for (const time of holder.content.querySelectorAll("time[datetime]")) {
    const date = new Date(time.dateTime);
    const today = date.toDateString() === new Date().toDateString();
    time.textContent = today ? date.toLocaleTimeString() : date.toLocaleString();
  }
  for (const part of holder.content.querySelectorAll("[data-live]")) {
    sources.set(part, part.innerHTML);
  }
  return holder.content;
}

async function call(url, options) {
  const headers = { Authorization: `Bearer ${token}` };
  const response = await fetch(url, { ...options, headers }).catch((error) => {
    throw error.name === "AbortError" ? error : new Error("the gateway does not answer");
  });
  if (response.ok) return response;
  if (response.status === 401) {
    keepToken(null);
    show();
    trouble("That token is not this swarm's.");
    throw new DOMException("signed out", "AbortError");
  }
  const { error } = await response.json().catch(() => ({ error: response.statusText }));
  throw Object.assign(new Error(error), { final: response.status < 500 });
}

// Pages

function show() {
  if (location.hash.startsWith("#token=")) {
    keepToken(location.hash.slice("#token=".length));
    history.replaceState(null, "", "#/agents");
  }
  visit.abort();
  visit = new AbortController();
  clearTimeout(timer);
  trouble("");
  byId("sign-out").hidden = !token;
  const [, name, query = ""] = location.hash.match(/^#\/([a-z]+)(\?.*)?$/) ?? [, "agents"];
  for (const link of document.querySelectorAll("#top nav a")) {
    link.ariaCurrent = token && link.hash === `#/${name}` ? "page" : null;
  }
  if (token) {
    page.ariaBusy = "true";
    load(`ui/${name}${query}`, visit.signal, true);
  } else {
    open(byId("sign-in").content.cloneNode(true));
  }
}

function open(content) {
  // Arrow keys change a list's choice at each press, so a list that navigates keeps the focus.
  const chooser = document.activeElement.closest("[data-go]") && document.activeElement.id;
  page.replaceChildren(content);
  page.ariaBusy = null;
  document.title = `${page.querySelector("h1")?.textContent ?? "Error"} · nbswarm`;
  scrollTo(0, 0);
  ((chooser && byId(chooser)) || page).focus({ preventScroll: true });
}

async function load(url, signal, whole) {
  try {
    if (whole || !document.hidden) {
      const content = parsed(await (await call(url, { signal })).text());
      (whole ? open : refresh)(content);
      trouble("");
      page.classList.remove("stale");
      whole = false;
    }
    if (!page.querySelector("[data-live]")) return;
  } catch (error) {
    if (signal.aborted) return;
    if (whole && page.ariaBusy) open("");
    page.classList.add("stale");
    trouble(sentence(error.message) + (error.final ? "" : ". Trying again…"));
    if (error.final) return;
  }
  timer = setTimeout(load, REFRESH_MS, url, signal, whole);
}

// Replace what has changed, and keep the reader's focus and scrolling.
function refresh(content) {
  const identity = (element) => element.getAttribute("href") ?? element.ariaLabel;
  const scrollers = (part) => [...part.querySelectorAll(".scroll, .menu, figure")];
  for (const part of content.querySelectorAll("[data-live]")) {
    const old = byId(part.id);
    if (sources.get(old) === sources.get(part)) continue;
    const focused = old.contains(document.activeElement) && identity(document.activeElement);
    const places = scrollers(old).map((each) => [each.scrollLeft, each.scrollTop]);
    old.replaceWith(part);
    scrollers(part).forEach((each, at) => each.scrollTo(...(places[at] ?? [0, 0])));
    [...part.querySelectorAll("a, button, [tabindex]")]
      .find((each) => identity(each) === focused)
      ?.focus({ preventScroll: true });
  }
}

// Forms

async function* lines(response) {
  const reader = response.body.pipeThrough(new TextDecoderStream()).getReader();
  let rest = "";
  for (let read; !(read = await reader.read()).done; ) {
    const whole = (rest + read.value).split("\n");
    rest = whole.pop();
    yield* whole.map((line) => JSON.parse(line));
  }
}

async function post(url, fields, working) {
  const cancel = new AbortController();
  working.querySelector("button").onclick = () => cancel.abort();
  let body = JSON.stringify(fields);
  if (fields.file instanceof File) {
    body = fields.file;
    url += `?${new URLSearchParams({ ...fields, file: body.name })}`;
  }
  const response = await call(url, { method: "POST", body, signal: cancel.signal });
  const bar = working.querySelector("progress");
  for await (const line of lines(response)) {
    if ("html" in line) return parsed(line.html);
    if ("error" in line) throw new Error(line.error);
    const share = line.total ? ` (${Math.floor((100 * line.done) / line.total)}%)` : "";
    working.querySelector("span").textContent = sentence(line.stage) + share;
    if (line.total) bar.value = line.done / line.total;
    else bar.removeAttribute("value");
  }
  throw new Error("the gateway stopped before it answered");
}

async function submit(form, button) {
  const fields = Object.fromEntries(new FormData(form));
  const { then, ask } = form.dataset;
  if (form.ariaBusy || (ask && !confirm(ask))) return;
  const result = (!then && byId("result")) || byId("news");
  const working = byId("working").content.firstElementChild.cloneNode(true);
  result.replaceChildren(working);
  form.ariaBusy = "true";
  let outcome;
  try {
    const url = button?.getAttribute("formaction") ?? form.getAttribute("action");
    outcome = await post(url, fields, working);
    if (then) {
      history.pushState(null, "", then);
      show();
    }
  } catch (error) {
    outcome = Object.assign(document.createElement("p"), { className: "note bad" });
    outcome.textContent = error.name === "AbortError" ? "Cancelled." : sentence(error.message);
  }
  form.ariaBusy = null;
  // A job goes on while its owner looks at other pages, and then reports above them.
  (result.isConnected ? result : byId("news")).replaceChildren(outcome);
  result.firstElementChild?.scrollIntoView({ block: "nearest" });
}

document.addEventListener("submit", (event) => {
  event.preventDefault();
  if ("signIn" in event.target.dataset) {
    keepToken(byId("token").value.trim().split("#token=").pop());
    show();
  } else if (event.target.hasAttribute("action")) {
    submit(event.target, event.submitter);
  }
});

document.addEventListener("change", ({ target }) => {
  const go = target.form?.dataset.go;
  if (go) location.hash = `${go}?${new URLSearchParams(new FormData(target.form))}`;
  if (target.dataset.fills) byId(target.dataset.fills).value = target.value;
});

addEventListener("hashchange", () => {
  byId("news").replaceChildren();
  show();
});
byId("skip").onclick = () => page.focus();
byId("sign-out").onclick = () => {
  keepToken(null);
  show();
};
show();
