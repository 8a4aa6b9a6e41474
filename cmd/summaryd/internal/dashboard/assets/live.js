// Keeps a page up to date, and says so when it cannot.

// The server gives up on a page after 30 s.
const giveUpMs = 40_000;
// It waits 10 s for a peer that hangs.
const slowMs = 15_000;

const away = document.getElementById("away");
const refreshMs = () => Number(document.getElementById("status")?.dataset.refresh);
const sleep = (ms) => new Promise((resolve) => setTimeout(resolve, ms));

// warn takes "" for all is well.
function warn(cause) {
  const text = cause && `${cause} These figures are from ${document.querySelector("#status time").textContent}. Still trying.`;
  if (away.textContent !== text) away.textContent = text; // A screen reader speaks each change.
  away.hidden = !cause;
  document.body.classList.toggle("stale", Boolean(cause));
}

// An update must not take away what the reader has hold of.
let pressed = false;
addEventListener("pointerdown", (event) => (pressed = event.button === 0));
for (const type of ["pointerup", "pointercancel", "blur"]) addEventListener(type, () => (pressed = false));
const isHeld = () => pressed || (!getSelection().isCollapsed && getSelection().anchorNode.parentElement?.closest("[data-live]"));

const sideways = ".scroll, .shortcuts";

// replace keeps the keyboard's focus, and how far each part is scrolled sideways.
function replace(region, newer) {
  const focused = document.activeElement;
  const block = region.contains(focused) && focused.closest("[id]");
  const place = block && [...block.querySelectorAll("a")].indexOf(focused);
  const scrolled = new Map([...region.querySelectorAll(sideways)].map((box) => [box.closest("[id]").id, box.scrollLeft]));
  newer.querySelector("[autofocus]")?.removeAttribute("autofocus");
  region.replaceWith(newer);
  for (const box of newer.querySelectorAll(sideways)) box.scrollLeft = scrolled.get(box.closest("[id]").id) ?? 0;
  if (!block) return;
  const links = [...(document.getElementById(block.id)?.querySelectorAll("a") ?? [])];
  const same = links.find((link) => link.href === focused.href && link.text === focused.text);
  (same ?? links[place])?.focus({ preventScroll: true });
}

async function update() {
  const response = await fetch(location.href, { signal: AbortSignal.timeout(giveUpMs) });
  const page = new DOMParser().parseFromString(await response.text(), "text/html");
  if (!page.getElementById("status")) {
    const problem = page.getElementById("problem")?.firstChild.textContent.trim() ?? `status ${response.status}`;
    return warn(`The server gives no answer: ${problem}.`);
  }
  if (!isHeld()) {
    for (const region of document.querySelectorAll("[data-live]")) replace(region, page.getElementById(region.id));
  }
  warn("");
}

async function keepLive() {
  for (let tookMs = 0; refreshMs() > 0; ) {
    // A costly page keeps the server busy for at most half of the time.
    await sleep(Math.max(refreshMs(), tookMs));
    while (document.hidden) await new Promise((resolve) => document.addEventListener("visibilitychange", resolve, { once: true }));
    const start = performance.now();
    const slow = setTimeout(() => away.hidden && warn("The server has not answered yet."), slowMs);
    await update().catch(() => warn("The server is away."));
    clearTimeout(slow);
    tookMs = performance.now() - start;
  }
}

keepLive();
