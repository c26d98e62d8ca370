// Keeps the token, follows the address bar, and polls the API.

import { jobPage } from "./job.js";
import { overview } from "./overview.js";

const REFRESH_MS = 2000;
const ANSWER_MS = 15000;

const $ = (selector) => document.querySelector(selector);
const fragment = () => new URLSearchParams(location.hash.slice(1));

class Refused extends Error {
  constructor(status, detail) {
    super(detail);
    this.status = status;
  }
}

async function get(path, signal) {
  const reply = await fetch(path, {
    headers: { Authorization: `Bearer ${sessionStorage.token}` },
    cache: "no-store",
    signal: AbortSignal.any([signal, AbortSignal.timeout(ANSWER_MS)]),
  });
  const answer = await reply.json();
  if (!reply.ok) throw new Refused(reply.status, answer.detail);
  return answer;
}

function say(selector, text) {
  $(selector).textContent = text ?? "";
  $(selector).hidden = !text;
}

// Only what has changed is replaced, so that focus, selection and scrolling survive an update.
function update(parent, wanted) {
  const present = [...parent.childNodes];
  if (present.length !== wanted.length) return parent.replaceChildren(...wanted);
  wanted.forEach((node, index) => {
    const alike = node.cloneNode().isEqualNode(present[index].cloneNode());
    if (alike) update(present[index], [...node.childNodes]);
    else present[index].replaceWith(node);
  });
}

const show = (sections) => update($("main"), sections.filter(Boolean));

async function refresh(signal) {
  const job = fragment().get("job");
  try {
    const status = await get("v1/status", signal);
    say("#deployment", status.name);
    say("#notice", status.notice);
    document.title = `${job ? `Job ${job}` : status.name} · Hostler`;
    show(
      job
        ? jobPage(await get(`v1/jobs/${encodeURIComponent(job)}`, signal), status.at)
        : overview(status),
    );
    say("#problem", null);
  } catch (error) {
    if (signal.aborted) return;
    if (error.status === 401) return forgetToken("That token is wrong.");
    const unreachable = "Hostler cannot be reached, so this may be out of date. Trying again.";
    say("#problem", error instanceof Refused ? error.message : unreachable);
  }
}

let following = new AbortController();

async function follow() {
  following.abort();
  following = new AbortController();
  const { signal } = following;
  const known = Boolean(sessionStorage.token);
  $("#ask").hidden = known;
  $("#find").hidden = $("#forget").hidden = !known;
  show([]);
  if (!known) return $("#ask input").focus();
  while (!signal.aborted) {
    if (!document.hidden) await refresh(signal);
    await new Promise((resolve) => setTimeout(resolve, REFRESH_MS));
  }
}

function forgetToken(why) {
  sessionStorage.removeItem("token");
  say("#problem", why);
  follow();
}

// A browser never sends the fragment. The token is taken out so that it is not copied with a link.
function navigate() {
  const given = location.hash.match(/^#token=([^&]*)&?(.*)/);
  if (given) {
    history.replaceState(null, "", location.pathname + (given[2] && `#${given[2]}`));
    sessionStorage.token = new URLSearchParams(`t=${given[1].replaceAll("+", "%2B")}`).get("t");
  }
  follow();
}

function onSubmit(selector, take) {
  $(selector).addEventListener("submit", (event) => {
    event.preventDefault();
    take(event.target.querySelector("input").value.trim());
    event.target.reset();
  });
}

onSubmit("#ask", (token) => {
  sessionStorage.token = token;
  follow();
});
onSubmit("#find", (id) => (location.hash = `job=${id}`));
$("#forget").addEventListener("click", () => forgetToken(null));
addEventListener("hashchange", navigate);
navigate();
