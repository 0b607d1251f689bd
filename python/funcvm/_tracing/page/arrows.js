// Arrows: always to cells, and to another object while it or a reference to it is pointed at or has focus.
"use strict";

const ARROW_HEAD = 7;

/** The row of the object that is picked out. */
let pointedAt;

function path(commands, ...classes) {
  const made = document.createElementNS("http://www.w3.org/2000/svg", "path");
  made.setAttribute("d", commands);
  made.classList.add(...classes);
  return made;
}

/** The height of a part's middle, or nothing if its pane has scrolled that out of view. */
function visibleMiddle(part) {
  const [box, pane] = [part, part.closest(".scrolls")].map((one) => one.getBoundingClientRect());
  const middle = box.top + box.height / 2;
  return pane.top < middle && middle < pane.bottom ? middle : null;
}

function arrow(reference, card, origin) {
  const [startY, endY] = [reference, card.firstChild].map(visibleMiddle);
  if (startY === null || endY === null) return [];
  const [from, to] = [reference.closest(".card"), card].map((one) => one.getBoundingClientRect());
  // Within one column, an arrow leaves to the left and comes back.
  const leavesRight = to.left > from.right;
  const arrivesRight = to.right < from.left;
  const [leaving, arriving] = [leavesRight ? 1 : -1, arrivesRight ? 1 : -1];
  const [x1, y1] = [(leavesRight ? from.right : from.left) - origin.x, startY - origin.y];
  const [x2, y2] = [(arrivesRight ? to.right : to.left) - origin.x, endY - origin.y];
  const neck = x2 + arriving * ARROW_HEAD;
  const bend = Math.max(16, Math.abs(x2 - x1) / 2);
  const tint = [...card.classList].find((name) => name.startsWith("tint-")) ?? "plain";
  const curve = `C ${x1 + leaving * bend} ${y1} ${neck + arriving * bend} ${y2} ${neck} ${y2}`;
  const line = path(`M ${x1} ${y1} ${curve}`, "arrow", tint);
  line.dataset.to = card.dataset.row;
  const dot = `M ${x1 - 3} ${y1} a 3 3 0 1 0 6 0 a 3 3 0 1 0 -6 0`;
  return [line, path(`${dot} M ${x2} ${y2} L ${neck} ${y2 - 4} v 8 z`, "ends", tint)];
}

function showArrows() {
  const [memory, origin] = [byId("memory"), byId("arrows").getBoundingClientRect()];
  const cards = new Map([...memory.querySelectorAll("[data-row]")].map((card) => [card.dataset.row, card]));
  const references = [...memory.querySelectorAll("[data-to].reference")];
  const drawn = references.filter((one) => one.matches(".cell") || one.dataset.to === pointedAt);
  byId("arrows").replaceChildren(...drawn.flatMap((one) => arrow(one, cards.get(one.dataset.to), origin)));
  for (const [row, card] of cards) card.classList.toggle("picked", row === pointedAt);
}

byId("memory").addEventListener("scroll", showArrows, { capture: true });
addEventListener("resize", showArrows);
for (const type of ["pointerover", "focusin"]) {
  byId("memory").addEventListener(type, ({ target }) => {
    const { to, row } = target.closest("[data-to], [data-row]")?.dataset ?? {};
    if (pointedAt === (to ?? row)) return;
    pointedAt = to ?? row;
    showArrows();
  });
}
byId("memory").addEventListener("click", ({ target }) => {
  const card = document.querySelector(`[data-row="${target.closest("[data-to]")?.dataset.to}"]`);
  if (!card) return;
  reveal(card.parentElement, card, 8);
  // Where the panes are stacked, the pane itself may be out of sight.
  if (document.documentElement.scrollHeight > innerHeight) card.scrollIntoView({ block: "nearest" });
});
