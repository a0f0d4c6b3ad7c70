// What makes the pages live. Each of them works without it.
// biome-ignore lint/suspicious/noRedundantUseStrict: it is no module, since a module would run after the page is drawn
"use strict";

/** The least time between two fetches of a page that keeps changing. */
const REFRESH_PAUSE_MILLIS = 500;
const RECONNECT_MILLIS = 3000;
const MONTHS = ["Jan", "Feb", "Mar", "Apr", "May", "Jun", "Jul", "Aug", "Sep", "Oct", "Nov", "Dec"];

// Light or dark. This runs before the page is drawn, so that it does not flash.

function useTheme(theme) {
  if (theme) document.documentElement.dataset.theme = theme;
}

function switchTheme() {
  const usual = matchMedia("(prefers-color-scheme: dark)").matches ? "dark" : "light";
  const theme = (document.documentElement.dataset.theme ?? usual) === "dark" ? "light" : "dark";
  localStorage.setItem("theme", theme);
  useTheme(theme);
}

useTheme(localStorage.getItem("theme"));

// Countdowns go by the game's time, never by this machine's.

let loadedAt = performance.now();
/** The deadlines that the page has been fetched again for. */
const passed = new Set();

function gameTime() {
  const { now, frozen } = document.querySelector("main").dataset;
  return Number(now) + (frozen === undefined ? performance.now() - loadedAt : 0);
}

function span(millis) {
  const seconds = Math.ceil(Math.max(millis, 0) / 1000);
  const counts = [seconds / 86400, (seconds / 3600) % 24, (seconds / 60) % 60, seconds % 60].map(Math.floor);
  const largest = counts.findIndex((count) => count > 0);
  const units = counts.map((count, index) => count > 0 && `${count}${"dhms"[index]}`);
  return units.slice(largest, largest + 2).filter(Boolean).join(" ") || "0s";
}

function instant(millis) {
  const time = new Date(millis);
  const date = `${time.getUTCDate()} ${MONTHS[time.getUTCMonth()]} ${time.getUTCFullYear()}`;
  return `${date}, ${time.toISOString().slice(11, 16)}`;
}

function tick() {
  const now = gameTime();
  for (const clock of document.querySelectorAll("[data-clock]")) clock.textContent = instant(now);
  for (const countdown of document.querySelectorAll("[data-until]")) {
    const left = Number(countdown.dataset.until) - now;
    countdown.textContent = `in ${span(left)}`;
    // A refill is told by no event.
    if (left <= 0 && watch && !passed.has(countdown.dataset.until)) {
      passed.add(countdown.dataset.until);
      refresh();
    }
  }
}

// A page with data-changes is fetched again whenever the server says that it has changed.

let watch = null;
let isRefreshing = false;
let isStale = false;
let lastContent = null;

async function refresh() {
  isStale = true;
  if (isRefreshing) return;
  isRefreshing = true;
  while (isStale) {
    isStale = false;
    const start = performance.now();
    await fetchAgain().catch(() => showConnection("lost"));
    // A page that is slow to make is made less often.
    const pause = Math.max(REFRESH_PAUSE_MILLIS, 2 * (performance.now() - start));
    await new Promise((resume) => setTimeout(resume, pause));
  }
  isRefreshing = false;
}

async function fetchAgain() {
  const response = await fetch(location.href);
  // The session has ended.
  if (response.redirected) return location.reload();
  if (!response.ok) throw new Error(response.statusText);
  const fresh = new DOMParser().parseFromString(await response.text(), "text/html").querySelector("main");
  const shown = document.querySelector("main");
  shown.dataset.now = fresh.dataset.now;
  shown.toggleAttribute("data-frozen", fresh.hasAttribute("data-frozen"));
  loadedAt = performance.now();
  if (contentOf(fresh) !== lastContent) {
    lastContent = contentOf(fresh);
    replaceContent(shown, fresh);
  }
  if (watch?.readyState === EventSource.OPEN) showConnection("open");
}

/** Without the text of its countdowns, which differs each second. */
function contentOf(main) {
  const copy = main.cloneNode(true);
  for (const countdown of copy.querySelectorAll("[data-until]")) countdown.textContent = "";
  return copy.innerHTML;
}

/** Keeps the keyboard's place, what is being typed, and an open menu. */
function replaceContent(shown, fresh) {
  const focused = shown.contains(document.activeElement) ? document.activeElement : null;
  const href = focused?.getAttribute("href");
  if (shown.querySelector(".menu[open]")) fresh.querySelector(".menu")?.setAttribute("open", "");
  if (focused?.form) fresh.querySelector("form")?.replaceWith(focused.form);
  shown.replaceChildren(...fresh.childNodes);
  (href ? shown.querySelector(`[href="${CSS.escape(href)}"]`) : focused)?.focus({ preventScroll: true });
}

function showConnection(state) {
  const mark = document.querySelector("[data-connection]");
  if (!mark) return;
  mark.dataset.connection = state;
  mark.textContent = state === "open" ? "Up to date" : "Reconnecting…";
}

/** Only while the tab can be seen, since a browser has few connections for each server. */
function followChanges() {
  watch?.close();
  const address = document.querySelector("main").dataset.changes;
  watch = address && !document.hidden ? new EventSource(address) : null;
  if (!watch) return;
  watch.onmessage = refresh;
  watch.onerror = () => {
    watch.close();
    showConnection("lost");
    refresh();
    setTimeout(followChanges, RECONNECT_MILLIS);
  };
}

// Forms

async function suggest(input) {
  const typed = input.value;
  const response = await fetch(`${input.dataset.suggest}&q=${encodeURIComponent(typed)}`);
  if (!response.ok || response.redirected) return;
  const options = new DOMParser().parseFromString(await response.text(), "text/html").querySelectorAll("option");
  if (input.value === typed) input.list.replaceChildren(...options);
}

document.addEventListener("input", ({ target }) => {
  if (target.dataset.suggest) suggest(target);
  // The preview is of what the inputs were.
  if (target.closest("[data-inputs]")) document.querySelector("#preview").hidden = true;
});

document.addEventListener("submit", (event) => {
  if (event.target.method !== "post") return;
  if (event.target.hasAttribute("data-sent")) event.preventDefault();
  event.target.toggleAttribute("data-sent", true);
  // In case the person stops the browser, or the answer never comes.
  setTimeout(() => event.target.removeAttribute("data-sent"), 5000);
});

// The keyboard and the menu

function closeMenu() {
  document.querySelector(".menu[open]")?.removeAttribute("open");
}

document.addEventListener("keydown", (event) => {
  if (event.key === "Escape") closeMenu();
  const search = document.querySelector("#find");
  if (event.key === "/" && search && !event.target.closest("input, textarea, select")) {
    event.preventDefault();
    search.focus();
  }
});

document.addEventListener("click", ({ target }) => {
  if (!target.closest(".menu")) closeMenu();
  if (target.closest("[data-theme-switch]")) switchTheme();
});

/** So that whoever is sent this address is not told that they have just done something. */
function forgetWhatWasDone() {
  const address = new URL(location.href);
  if (!address.searchParams.has("done")) return;
  for (const name of ["done", "request"]) address.searchParams.delete(name);
  history.replaceState(null, "", address);
}

document.addEventListener("DOMContentLoaded", () => {
  forgetWhatWasDone();
  const main = document.querySelector("main");
  if (!main.dataset.now) return;
  lastContent = contentOf(main);
  setInterval(tick, 1000);
  followChanges();
  document.addEventListener("visibilitychange", followChanges);
});
