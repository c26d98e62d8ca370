// The page for one run: its stages, and the delay that waiting added.

import { isId } from "./address.js";
import { watch } from "./api.js";
import { el } from "./dom.js";
import { between, count, duration, moment, percent, plural, runTimeOf, waitOf } from "./format.js";
import { notAnId, notOnRecord } from "./job.js";
import { reasonCell } from "./jobs.js";
import {
  awaited,
  card,
  empty,
  fed,
  figure,
  jobLink,
  outcome,
  outsideLink,
  poolLink,
  table,
  title,
} from "./parts.js";

export function runPage({ at }, { run: id }) {
  if (!isId(id)) return notAnId();
  const feed = watch(`v1/runs/${id}`, { has: "stages" });
  if (feed.error?.status === 404) return notOnRecord(`Run ${id}`);
  if (!feed.data) return awaited(`Run ${id}`, feed);
  return fed(feed, (run) => {
    const jobs = [...run.stages.flatMap((stage) => stage.jobs), ...run.skipped];
    const length = between(run.queued_at, run.completed_at ?? at);
    const url = jobs[0].url.replace(/\/job\/[0-9]+$/, "");
    const where = [run.repository, run.branch, `run ${run.id}`, `attempt ${run.attempt}`];
    const left = jobs.filter((job) => job.status !== "completed").length;
    return [
      title(
        run.workflow || `Run ${run.id}`,
        el("span.quiet", where.filter(Boolean).join(" · ")),
        el("span.actions", outsideLink("Open on GitHub", url)),
      ),
      el(
        "div.figures",
        { "data-key": "figures" },
        figure(
          run.completed_at ? "Took" : "So far",
          duration(length),
          `from ${moment(run.queued_at)}`,
        ),
        figure(
          "Added by waiting",
          duration(run.delay_seconds),
          `about ${percent(run.delay_seconds, length || 1)} of that`,
        ),
        figure(
          "Jobs",
          count(jobs.length) + (run.truncated ? "+" : ""),
          left ? `${count(left)} not yet ended` : "all have ended",
        ),
      ),
      el("p.legend", el("span.key.warn", "waiting"), el("span.key.busy", "running")),
      run.stages.map(({ jobs }, number) =>
        card(`Stage ${number + 1}`, plural(jobs.length, "job"), stageTable(jobs, run, length, at)),
      ),
      run.skipped.length > 0 && card("Skipped", null, el("p.badges", run.skipped.map(jobLink))),
      empty(
        "GitHub does not tell which job needs which, so the stages and the delay are inferred from when each was queued.",
      ),
    ];
  });
}

function stageTable(jobs, run, length, now) {
  const share = (from, until) => `${(100 * between(from, until)) / (length || 1)}%`;
  const piece = (tone, from, until) => {
    const element = el(`span.${tone}`);
    Object.assign(element.style, { left: share(run.queued_at, from), width: share(from, until) });
    return element;
  };
  const track = ({ queued_at, started_at, completed_at }) =>
    el(
      "span.track",
      piece("warn", queued_at, started_at ?? completed_at ?? now),
      started_at && piece("busy", started_at, completed_at ?? now),
    );
  const columns = [
    ["Job", (job) => [jobLink(job), job.reason && el("small", reasonCell(job))], "name"],
    ["Status", outcome],
    ["Pool", (job) => poolLink(job.pool)],
    ["Waited", (job) => waitOf(job, now), "number"],
    ["Ran", (job) => runTimeOf(job, now), "number"],
    ["When", track, "when.wide.bare"],
  ];
  return el("div.stage", table(columns, jobs));
}
