// The page for one job: why it waits, its timeline and its details.

import {
  badge, between, card, concernItem, duration, el, facts, outcome, outsideLink, table, waitOf,
  words,
} from "./parts.js";

export function jobPage(job, now) {
  return [
    el(
      "section.title",
      el("h1", job.name || `Job ${job.id}`),
      outcome(job),
      outsideLink("Open on GitHub", job.url),
    ),
    el(
      "section.card.reason",
      job.reason && [
        el("h2", "Why it waits", badge(job.cause, "warn")),
        el("p", job.reason),
        el("p.quiet", job.next),
      ],
    ),
    el(
      "section.card",
      job.concerns.length > 0 && [
        el("h2", "May be holding it up"),
        el("ul.attention", job.concerns.map(concernItem)),
      ],
    ),
    el("div.story", card("Timeline", null, timeline(job.timeline)), details(job, now)),
  ];
}

function timeline(entries) {
  const columns = [
    ["Time", (entry) => new Date(entry.at).toLocaleTimeString("en-GB"), "time"],
    ["After", (entry) => duration(between(entries[0].at, entry.at)), "number"],
    ["From", (entry) => badge(entry.origin, entry.origin === "scaler" ? "plain" : "busy")],
    ["What happened", (entry) => entry.text, "wide"],
  ];
  return table(columns, entries);
}

function details(job, now) {
  const pairs = [
    ["Id", String(job.id)],
    ["Repository", job.repository],
    ["Workflow", job.workflow],
    ["Branch", job.branch],
    ["Run", `${job.run_id}, attempt ${job.run_attempt}`],
    ["Labels", job.labels.join(", ")],
    ["Pool", job.pool],
    ["Queued", new Date(job.queued_at).toLocaleString("en-GB")],
    ["Heard by", words(job.origin)],
    ["Wait", waitOf(job, now)],
    ["Run time", job.started_at && duration(between(job.started_at, job.completed_at ?? now))],
    ["Runner", job.runner],
    ["Machine", job.instance_id],
    ["Source", job.started_ahead ? `${job.source}, started ahead` : job.source],
  ];
  return card("Job", null, facts(pairs));
}
