// Building blocks for both pages. A string always becomes a text node, never markup.

export const NONE = "–";

/** `el("td.number", "3")`. Children that are null or false are left out. */
export function el(kind, ...children) {
  const [tag, ...classes] = kind.split(".");
  const element = document.createElement(tag);
  if (classes.length) element.classList.add(...classes);
  element.append(...children.flat(Infinity).filter((child) => child != null && child !== false));
  return element;
}

export const card = (title, aside, ...body) =>
  el("section.card", el("h2", title, aside && el("span.quiet", aside)), body);

export const badge = (text, tone = "plain") => el(`span.badge.${tone}`, words(text));

export const concernItem = ({ cause, subject, text, remedy }) =>
  el("li", badge(cause, "bad"), el("b", subject), text, remedy && el("p.quiet", remedy));

export const empty = (text) => el("p.quiet", text);

/** Each column is `[heading, row => cell, class]`. */
export function table(columns, rows) {
  const cell = (tag, style, content) => el(style ? `${tag}.${style}` : tag, content);
  const head = el("tr", columns.map(([heading, , style]) => cell("th", style, heading)));
  const line = (row) => el("tr", columns.map(([, read, style]) => cell("td", style, read(row))));
  return el("div.scroll", el("table", el("thead", head), el("tbody", rows.map(line))));
}

export const facts = (pairs) =>
  el("dl", pairs.map(([name, value]) => [el("dt", name), el("dd", value || NONE)]));

export function bar(share, tone = "good") {
  const filled = el(`span.${tone}`);
  filled.style.width = `${Math.round(100 * share)}%`;
  return el("span.bar", filled);
}

export const jobLink = (job) =>
  Object.assign(el("a", job.name || `job ${job.id}`), { href: `#job=${job.id}` });

export const outsideLink = (text, url) =>
  /^https?:\/\//i.test(url) && Object.assign(el("a", text), { href: url, rel: "noreferrer" });

export function outcome(job) {
  if (job.status === "in_progress") return badge("running", "busy");
  if (job.status !== "completed") return badge(job.status, "warn");
  return badge(job.conclusion ?? "completed", job.conclusion === "success" ? "good" : "plain");
}

export const words = (name) => name.replaceAll("_", " ");

export const count = (number) => number.toLocaleString("en");

export const dollars = (usd) =>
  usd?.toLocaleString("en", { style: "currency", currency: "USD" }) ?? NONE;

export const between = (from, to) => Math.max(0, Date.parse(to) - Date.parse(from)) / 1000;

export const waitOf = (job, now) =>
  duration(between(job.queued_at, job.started_at ?? job.completed_at ?? now));

export function duration(seconds) {
  if (seconds == null) return NONE;
  const whole = Math.round(seconds);
  const [hours, minutes] = [Math.floor(whole / 3600), Math.floor(whole / 60) % 60];
  if (hours) return minutes ? `${hours}h ${minutes}m` : `${hours}h`;
  return minutes ? `${minutes}m ${whole % 60}s` : `${whole}s`;
}
