// The reader's place on a page: kept through an update, and found again after Back.

import { $ } from "./dom.js";

const places = new Map(); // By entry in the history.
let entry = null;
let toRestore = null;

history.scrollRestoration = "manual";

const focusedLink = () => $("main a:focus")?.getAttribute("href");

function focusLink(href) {
  const link = href && $(`main a[href="${CSS.escape(href)}"]`);
  (link || $("main")).focus({ preventScroll: true });
}

/** Call it when the address has changed, while the page before is still on show. */
export function leave() {
  const isFirst = entry === null;
  if (!toRestore) places.set(entry, { top: scrollY, link: focusedLink() });
  if (!history.state?.entry) history.replaceState({ entry: Math.random() }, "");
  entry = history.state.entry;
  toRestore = places.get(entry) ?? null;
  if (toRestore || isFirst) return;
  scrollTo(0, 0);
  focusLink(null);
}

/** Run `draw`. A link that it moves, as when a job starts, keeps the focus. */
export function keepingPlace(draw, isComplete) {
  const [focused, link] = [$("main :focus"), focusedLink()];
  draw();
  if (toRestore && isComplete()) {
    scrollTo(0, toRestore.top);
    focusLink(toRestore.link);
    toRestore = null;
  } else if (focused && (document.activeElement !== focused || focusedLink() !== link)) {
    if (focused.isConnected && !link) focused.focus({ preventScroll: true });
    else focusLink(link);
  }
}
