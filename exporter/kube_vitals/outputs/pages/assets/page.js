// The pages work without this. It adds the Copy buttons, and refreshes a page without moving what is being read.
"use strict";
const REFRESH_MS = 10000;
const FOCUSABLE = "a, button, summary";
const all = (selector, within = document) => [...within.querySelectorAll(selector)];
const byId = (id) => document.getElementById(id);
const pause = byId("pause");
let paused = false;

function showButtons() {
  for (const button of all("button[hidden]")) button.hidden = false;
}

async function copy(button) {
  const code = button.previousElementSibling;
  getSelection().selectAllChildren(code);
  // Over plain HTTP there is no navigator.clipboard, and a browser may refuse it.
  const written = await navigator.clipboard?.writeText(code.textContent).then(() => true, () => false);
  const copied = written || document.execCommand("copy");
  if (copied) getSelection().removeAllRanges();
  button.textContent = copied ? "Copied" : "Press Ctrl-C";
  setTimeout(() => (button.textContent = "Copy"), 2000);
}

// Each of these notes something about the page, and returns a function that restores it.
function rememberScroll() {
  const visible = all("details, article[id], tr[id], section, figure").filter((each) => {
    const box = each.getBoundingClientRect();
    return box.bottom > 0 && box.top < innerHeight;
  });
  // At the top of the page, new incidents should come into view.
  const anchors = [...visible.filter((each) => each.open), ...(scrollY ? visible : [])];
  const tops = scrollY ? anchors.map((each) => [each.id, each.getBoundingClientRect().top]) : [];
  return () => {
    const [id, top] = tops.find(([id]) => byId(id)) ?? [];
    if (id) scrollBy(0, byId(id).getBoundingClientRect().top - top);
  };
}

function rememberFocus() {
  const focused = document.activeElement;
  const holder = focused.closest("[data-live]") && focused.closest("[id]");
  const place = holder && all(FOCUSABLE, holder).indexOf(focused);
  return () => holder && byId(holder.id) && all(FOCUSABLE, byId(holder.id))[place]?.focus({ preventScroll: true });
}

function rememberOpenRows() {
  const open = all("details[open]").map((row) => [row, all("details").indexOf(row)]);
  return () => {
    for (const [row, place] of open) {
      if (!byId(row.id)) {
        row.classList.add("gone");
        row.classList.remove("edge-critical", "edge-warning", "edge-info");
        for (const badge of all(".badge", row)) Object.assign(badge, { className: "badge muted", textContent: "unlisted" });
        byId("rows").insertBefore(row, byId("rows").children[place] ?? null);
      }
      byId(row.id).open = true;
    }
  };
}

// The same words are selected again, if they are still there.
function rememberSelection() {
  const selection = getSelection();
  const start = selection.isCollapsed ? null : selection.getRangeAt(0).commonAncestorContainer;
  const holder = (start instanceof Element ? start : start?.parentElement)?.closest("[data-live] [id], [data-live]");
  const words = holder && selection.getRangeAt(0).toString();
  return () => {
    const fresh = words && byId(holder.id);
    const from = fresh ? fresh.textContent.indexOf(words) : -1;
    if (from >= 0) selection.setBaseAndExtent(...textAt(fresh, from), ...textAt(fresh, from + words.length));
  };
}

function textAt(holder, offset) {
  const texts = document.createTreeWalker(holder, NodeFilter.SHOW_TEXT);
  while (texts.nextNode().length < offset) offset -= texts.currentNode.length;
  return [texts.currentNode, offset];
}

function show(fresh) {
  const restorers = [rememberOpenRows(), showButtons, rememberFocus(), rememberSelection(), rememberScroll()];
  for (const region of all("[data-live]")) region.replaceWith(fresh.getElementById(region.id));
  document.title = fresh.title;
  for (const restore of restorers) restore();
}

function warn(message) {
  byId("stale").textContent = message;
  byId("stale").hidden = !message;
  document.body.classList.toggle("stale", Boolean(message));
}

async function refresh() {
  if (paused || document.hidden) return;
  try {
    const answer = await fetch(location.href, { signal: AbortSignal.timeout(REFRESH_MS) });
    const fresh = new DOMParser().parseFromString(await answer.text(), "text/html");
    if (!all("[data-live]").every((region) => fresh.getElementById(region.id))) throw new Error(`HTTP ${answer.status}`);
    // The next refresh will do, if the reader is just now dragging out a selection.
    if (document.querySelector("[data-live]:active")) return;
    show(fresh);
    warn("");
  } catch (error) {
    warn(`The exporter does not answer (${error.message}). This page is from ${byId("time").textContent}.`);
    document.title = "Out of date · kube-vitals";
  }
}

document.addEventListener("click", ({ target }) => {
  if (target.matches(".command button")) copy(target);
});
document.addEventListener("keydown", (event) => {
  if (event.key === "/" && byId("search") && !event.target.matches("input, select")) {
    event.preventDefault();
    byId("search").focus();
  }
});
// Going back restores what was typed, although the list is that of the earlier address.
addEventListener("pageshow", () => document.forms[0]?.reset());
showButtons();
if (pause) {
  pause.addEventListener("click", () => {
    paused = !paused;
    pause.textContent = paused ? "Paused: resume" : "Pause";
    refresh();
  });
  document.addEventListener("visibilitychange", refresh);
  setInterval(refresh, REFRESH_MS);
}
