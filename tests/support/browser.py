"""Chromium, and what is asked of every page that it shows."""

import os
from contextlib import contextmanager
from functools import cache
from pathlib import Path

import pytest
from playwright.sync_api import sync_playwright

from tests.support.fixtures import require

QUIET = [
    *("--disable-gpu", "--disable-quic", "--no-first-run", "--disable-sync"),
    *("--disable-background-networking", "--disable-component-update"),
]
DESKTOP, PHONE = {"width": 1280, "height": 800}, {"width": 390, "height": 800}
SMALLEST_TEXT_PX = 11

# Text that is beyond the screen's edge, is cut off by a box around it, or is tiny.
_UNREADABLE = """(smallest) => {
  const found = [], range = document.createRange();
  const walker = document.createTreeWalker(document.body, NodeFilter.SHOW_TEXT);
  while (walker.nextNode()) {
    const node = walker.currentNode, parent = node.parentElement;
    if (!node.data.trim() || !parent.checkVisibility()) continue;
    if (parent.closest(".unseen, option")) continue;
    range.selectNode(node);
    const box = range.getBoundingClientRect();
    if (!box.width) continue;
    let [left, right] = [0, document.documentElement.clientWidth];
    for (let around = parent; around; around = around.parentElement) {
      if (getComputedStyle(around).overflowX === "visible") continue;
      const edges = around.getBoundingClientRect();
      [left, right] = [Math.max(left, edges.left), Math.min(right, edges.right)];
    }
    const matrix = parent.getScreenCTM?.();
    const scale = matrix ? Math.hypot(matrix.a, matrix.b) : 1;
    const size = parseFloat(getComputedStyle(parent).fontSize) * scale;
    if (box.left < left - 1 || box.right > right + 1 || size < smallest) found.push(node.data);
  }
  return found;
}"""


@contextmanager
def chromium():
    program = require("chromium")
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=program, args=QUIET)
        try:
            yield browser
        finally:
            browser.close()


def unreadable_text(page):
    return page.evaluate(_UNREADABLE, SMALLEST_TEXT_PX)


def serious_findings(page, only=None):
    """What axe-core finds, by all its rules or some. AXE_CORE_DIR names its npm package."""
    if not page.evaluate("() => 'axe' in window"):
        page.evaluate(_axe_source())
    options = {"resultTypes": ["violations"]} | ({"runOnly": only} if only else {})
    found = page.evaluate("async (options) => (await axe.run(options)).violations", options)
    return [
        f"{each['id']}: {node['html'][:120]}: {node['failureSummary']}"
        for each in found
        if each["impact"] in ("serious", "critical")
        for node in each["nodes"]
    ]


@cache
def _axe_source():
    if not (folder := os.environ.get("AXE_CORE_DIR")):
        pytest.skip("AXE_CORE_DIR is not set")
    return (Path(folder) / "axe.min.js").read_text()
