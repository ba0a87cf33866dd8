// @ts-check
// Comforts only: every screen works without this file.
"use strict";

/** @param {ParentNode} root */
function enhance(root) {
  for (const time of root.querySelectorAll("time")) {
    if (time.textContent?.endsWith(" UTC")) {
      time.textContent = new Date(time.dateTime).toLocaleString("en-GB", { dateStyle: "medium", timeStyle: "short" });
    }
  }
}

/** @type {Map<string, string>} What the box last sent for each live element. */
const sent = new Map();

/**
 * Swaps what has changed, unless somebody is using it.
 * @param {Document} fresh
 * @returns {boolean} false if the screen has become another
 */
function swap(fresh) {
  for (const old of document.querySelectorAll("[data-live]")) {
    const next = fresh.getElementById(old.id);
    if (!next) return false;
    const inUse = old.contains(document.activeElement) && document.activeElement?.matches("input, textarea, select, :focus-visible");
    if (next.innerHTML === sent.get(old.id) || inUse) continue;
    sent.set(old.id, next.innerHTML);
    enhance(next);
    old.className = next.className;
    old.replaceChildren(...next.childNodes);
  }
  return true;
}

// While the next page loads, this one must not send the browser elsewhere.
let leaving = false;

/**
 * A download never leaves the page, so leaving wears off.
 * @param {() => void} settle
 */
function onStaying(settle) {
  setTimeout(settle, 30000);
  addEventListener("pageshow", settle, { once: true });
}

function leave() {
  leaving = true;
  onStaying(() => (leaving = false));
}

addEventListener("beforeunload", leave);

/** @param {number} seconds */
function refreshIn(seconds) {
  if (seconds > 0) setTimeout(() => refresh(seconds), seconds * 1000);
}

/** @param {number} seconds */
async function refresh(seconds) {
  if (document.hidden || leaving) return refreshIn(seconds);
  const unreachable = document.getElementById("unreachable");
  try {
    const here = location.href.split("#")[0];
    const response = await fetch(here, { headers: { "X-Live": "1" }, signal: AbortSignal.timeout(30000) });
    const fresh = new DOMParser().parseFromString(await response.text(), "text/html");
    if (leaving) return refreshIn(seconds);
    if (response.redirected || !swap(fresh)) return location.replace(response.url);
    unreachable?.toggleAttribute("hidden", true);
    seconds = Number(fresh.body.dataset.every ?? 0);
  } catch {
    unreachable?.toggleAttribute("hidden", leaving);
  }
  refreshIn(seconds);
}

// A slow form, such as one that runs Argon2, shows that it was sent.
document.addEventListener("submit", (event) => {
  const button = event.submitter;
  if (button?.getAttribute("aria-busy")) return event.preventDefault();
  leave();
  button?.setAttribute("aria-busy", "true");
  onStaying(() => button?.removeAttribute("aria-busy"));
});

// What is on a stick leaves the screen when that locks. Typing counts as using it.
let typed = false;
document.addEventListener("input", () => (typed = true));

async function watchStick() {
  const headers = new Headers(typed ? {} : { "X-Live": "1" });
  typed = false;
  const response = await fetch("/me/open", { headers, redirect: "manual" }).catch(() => undefined);
  if (response?.type === "opaqueredirect" && !leaving) return location.replace("/sticks");
  setTimeout(watchStick, 3000);
}

if ("stick" in document.body.dataset) setTimeout(watchStick, 3000);
for (const element of document.querySelectorAll("[data-live]")) sent.set(element.id, element.innerHTML);
enhance(document);
refreshIn(Number(document.body.dataset.every ?? 0));
