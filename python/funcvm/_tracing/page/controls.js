// The buttons, keys and slider, and showing the step that they choose.
"use strict";

const lastStep = steps.length - 1;

function show(step) {
  timeline.moveTo(Math.max(0, Math.min(step, lastStep)));
  const count = (lastStep + (record.ending[0] === "stopped")).toLocaleString("en");
  const position = steps[timeline.now].call ? `Step ${(timeline.now + 1).toLocaleString("en")}` : "End";
  byId("counter").value = `${position} of ${count}`;
  byId("slider").value = timeline.now;
  showInstruction();
  showListings();
  showBinding();
  showOutput();
  showMemory();
  showArrows();
}

/** Each move's button, its keys, and the step that it leads to. */
const MOVES = [
  ["first", ["Home"], () => 0],
  ["previous-call", ["PageUp", "Shift+ArrowLeft"], () => neighbour("call", -1)],
  ["previous-line", ["ArrowUp"], () => neighbour("line", -1)],
  ["previous-instruction", ["ArrowLeft"], () => neighbour("instruction", -1)],
  ["next-instruction", ["ArrowRight"], () => neighbour("instruction", 1)],
  ["next-line", ["ArrowDown"], () => neighbour("line", 1)],
  ["next-call", ["PageDown", "Shift+ArrowRight"], () => neighbour("call", 1)],
  ["last", ["End"], () => lastStep],
];

for (const [id, , destination] of MOVES) {
  byId(id).addEventListener("click", () => show(destination()));
}

addEventListener("keydown", (event) => {
  const pressed = `${event.shiftKey ? "Shift+" : ""}${event.key}`;
  const move = MOVES.find(([, keys]) => keys.includes(pressed));
  if (!move || event.altKey || event.ctrlKey || event.metaKey) return;
  event.preventDefault();
  show(move[2]());
});

byId("slider").max = lastStep;
byId("slider").addEventListener("input", ({ target }) => show(target.valueAsNumber));
byId("memory").addEventListener("click", (event) => {
  if (!event.target.dataset.step) return;
  event.preventDefault();
  show(Number(event.target.dataset.step));
});

if (sources.length) document.title = `${sources[0].name} · funcvm trace`;
byId("limit").hidden = record.ending[0] !== "stopped";
byId("limit").textContent = byId("limit").hidden ? "" : runSummary;
show(0);
