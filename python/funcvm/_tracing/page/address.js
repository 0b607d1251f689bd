// Steps by name, as they are typed and as the address keeps them: `#step=120`.
"use strict";

/** Browsers refuse a page that rewrites its address much more often than this, in milliseconds. */
const ADDRESS_INTERVAL = 120;

const nameOfStep = (step) => (steps[step].call ? `${step + 1}` : "end");
const addressOf = (step) => `#step=${nameOfStep(step)}`;

/** The step of that name, or nothing. A number may have commas, and may be too large. */
function stepNamed(name) {
  const plain = name.replace(/[\s,]/g, "").toLowerCase();
  if (plain === "end") return lastStep;
  return /^\d+$/.test(plain) ? Number(plain) - 1 : undefined;
}

function stepLink(step, ...children) {
  return withAttributes(element("a.link", ...children), { href: addressOf(step), "data-step": step });
}

const address = {
  /** In a notebook's frame the page has no address of its own. */
  exists: location.protocol !== "about:",
  isResting: false,

  step() {
    return stepNamed(new URLSearchParams(location.hash.slice(1)).get("step") ?? "") ?? 0;
  },

  /** Keeps the current step in place of the last, so that Back is not a thousand steps long. */
  update() {
    if (this.isResting || !this.write("replaceState")) return;
    this.isResting = true;
    setTimeout(() => {
      this.isResting = false;
      this.update();
    }, ADDRESS_INTERVAL);
  },

  /** Makes a move that Back undoes. */
  remembering(move) {
    this.write("replaceState");
    move();
    this.write("pushState");
  },

  write(method) {
    const isNeeded = this.exists && this.step() !== timeline.now;
    if (isNeeded) history[method](null, "", addressOf(timeline.now));
    return isNeeded;
  },
};
