// The overview page: concerns, pools, jobs and services.

import {
  NONE, badge, bar, between, card, concernItem, count, dollars, duration, el, empty, facts,
  jobLink, outcome, table, waitOf, words,
} from "./parts.js";

const SERVICE_TONES = { up: "good", unready: "warn", down: "bad", unknown: "plain" };
const STATE_TONES = { leased: "busy", attached: "busy", ready: "good", stopped: "good" };
const ORDINARY_CAUSES = ["planning", "launching", "runner_starting", "runner_online", "approval"];
const LOW_BUDGET = 0.2;

const sum = (numbers) => numbers.reduce((total, each) => total + each, 0);

export function overview(status) {
  const period = `last ${duration(between(status.recent.since, status.at))}`;
  return [
    attention(status),
    headlines(status, period),
    pools(status, period),
    outlooks(status.pools.filter((pool) => pool.outlook)),
    el("div.halves", waitingJobs(status), recentJobs(status)),
    el("div.thirds", sources(status.recent, period), github(status), services(status.services)),
  ];
}

function attention({ concerns, overrides }) {
  const overrideItem = ({ pool, text }) => el("li", badge("by hand", "warn"), el("b", pool), text);
  return el("ul.card.attention", concerns.map(concernItem), overrides.map(overrideItem));
}

const atLeast = (usd, partial) => dollars(usd) + (partial ? "+" : "");

function headlines({ pools, recent, spend }, period) {
  const figure = (name, value, remark) =>
    el("div.card.figure", el("h2", name), el("strong", value), el("span.quiet", remark));
  const runners = (state) => count(sum(pools.map((pool) => pool.runners[state])));
  const queued = sum(pools.map((pool) => pool.queued));
  const oldest = Math.max(...pools.map((pool) => pool.oldest_queued_seconds ?? 0));
  const { waits } = recent;
  const spendRemark = spend?.partial ? `partial: ${spend.unpriced[0]}` : "since midnight UTC";
  return el(
    "section.figures",
    figure("Queued", count(queued), queued ? `oldest for ${duration(oldest)}` : "nothing waits"),
    figure("Running", runners("busy"), `${runners("idle")} idle, ${runners("starting")} starting`),
    figure("Median wait", duration(waits?.p50), `p95 ${duration(waits?.p95)}, ${period}`),
    figure(
      "Recovered",
      count(sum(Object.values(recent.recovered))),
      `lost webhooks, of ${count(recent.jobs)} jobs`,
    ),
    figure("Spend today", atLeast(spend?.total_usd, spend?.partial), spendRemark),
  );
}

function pools(status, period) {
  const states = (kind) => ({ inventory }) => {
    if (!inventory) return el("span.quiet", "unknown");
    const present = Object.entries(inventory[kind]).filter(([, number]) => number);
    const badges = present.map(([state, n]) => badge(`${count(n)} ${state}`, STATE_TONES[state]));
    return badges.length ? el("span.badges", badges) : NONE;
  };
  const name = ({ name, inventory }) =>
    el(
      "span.badges",
      el("b", name),
      inventory && inventory.mode !== "active" && badge(inventory.mode, "warn"),
      inventory?.unhealthy && badge("unhealthy", "bad"),
    );
  const columns = [
    ["Pool", name],
    ["Queued", (pool) => count(pool.queued), "number"],
    ["Oldest", (pool) => duration(pool.oldest_queued_seconds), "number"],
    ["Wait p50", (pool) => duration(pool.waits?.p50), "number"],
    ["p95", (pool) => duration(pool.waits?.p95), "number"],
    ["Machines", states("machines"), "wide"],
    ["Max", (pool) => pool.inventory?.max ?? NONE, "number"],
    ["Volumes", states("volumes")],
    ["Today", (pool) => atLeast(pool.spend_usd, pool.spend_is_partial), "number"],
  ];
  return card("Pools", `waits of the ${period}`, table(columns, status.pools));
}

function outlooks(pools) {
  const foreseen = ({ jobs, foreseen }) => (jobs ? `${Math.round((100 * foreseen) / jobs)}%` : NONE);
  const reasons = ({ outlook }) => outlook.choice.reasons.map((reason) => el("div", reason));
  const columns = [
    ["Pool", (pool) => el("b", pool.name)],
    ["Target", ({ outlook }) => duration(outlook.target_wait), "number"],
    ["Expected", ({ outlook }) => count(outlook.expected), "number"],
    ["Foreseen", ({ outlook }) => foreseen(outlook.today), "number"],
    ["Spent", ({ outlook }) => dollars(outlook.today.spent_usd), "number"],
    ["Wrong guesses", ({ outlook }) => dollars(outlook.today.wrong_guess_usd), "number"],
    ["Chosen", reasons, "wide"],
  ];
  return pools.length > 0 && card("Target wait", "since midnight UTC", table(columns, pools));
}

const jobCell = (job) => [jobLink(job), el("small", job.repository)];

function waitingJobs({ waiting_jobs: jobs, pools, at }) {
  const reason = (job) => el(ORDINARY_CAUSES.includes(job.cause) ? "span" : "span.held", job.reason);
  const columns = [
    ["Job", jobCell, "name"],
    ["Why", reason, "wide"],
    ["For", (job) => waitOf(job, at), "number"],
  ];
  const listed = jobs.filter((job) => job.pool && job.status === "queued").length;
  const more = sum(pools.map((pool) => pool.queued)) - listed;
  const body = jobs.length ? table(columns, jobs) : empty("No job is waiting.");
  return card("Waiting", more > 0 && `and ${count(more)} more`, body);
}

function recentJobs({ recent_jobs: jobs, at }) {
  const columns = [
    ["Job", jobCell, "name"],
    ["Pool", (job) => job.pool],
    ["Source", (job) => job.source ?? NONE],
    ["Waited", (job) => waitOf(job, at), "number"],
    ["Status", outcome],
  ];
  return card("Recent", null, jobs.length ? table(columns, jobs) : empty("No job has started."));
}

function sources({ sources }, period) {
  const total = sum(Object.values(sources));
  const lines = Object.entries(sources).map(([source, jobs]) => [
    el("span", source),
    bar(total && jobs / total, source === "cold" ? "plain" : "good"),
    el("span.number", count(jobs)),
  ]);
  return card("Served from", period, el("div.bars", lines));
}

function github({ budgets, reconciler, recent, at }) {
  const budget = ({ account, bucket, remaining, limit, resets_at }) => [
    el(
      "p.spread",
      el("span", `${account} ${words(bucket)}`),
      el(
        "span.quiet",
        `${count(remaining)} of ${count(limit)} left for ${duration(between(at, resets_at))}`,
      ),
    ),
    bar(remaining / limit, remaining / limit > LOW_BUDGET ? "good" : "bad"),
  ];
  const found = Object.entries(recent.recovered).map(([by, n]) => `${count(n)} by ${words(by)}`);
  const polling = reconciler && [
    ["Polling", `${count(reconciler.spent)} calls in the last hour`],
    ["Repositories", count(reconciler.repositories)],
    ["Oldest check", `${duration(reconciler.oldest_check_seconds)} ago`],
  ];
  return card(
    "GitHub API",
    null,
    budgets.length ? budgets.map(budget) : empty("GitHub has reported no limit."),
    facts([...(polling ?? []), ["Recovered", found.join(", ")]]),
  );
}

function services(list) {
  const state = ({ state, problem }) =>
    Object.assign(badge(state, SERVICE_TONES[state]), { title: problem ?? "" });
  const columns = [
    ["Service", (each) => each.name],
    ["State", state],
    ["Release", (each) => each.release ?? NONE],
    ["Config", (each) => el("code", each.config_hash ?? NONE)],
  ];
  return card("Services", null, table(columns, list));
}
