// The buttons, keys, slider and links, and showing the step that they choose.
"use strict";

function show(step) {
  const focusedPane = document.activeElement.closest(".scrolls");
  timeline.moveTo(Math.max(0, Math.min(step, lastStep)));
  byId("step").value = nameOfStep(timeline.now);
  byId("slider").value = timeline.now;
  byId("slider").setAttribute("aria-valuetext", `step ${nameOfStep(timeline.now)}`);
  showNarration();
  showBinding();
  showOutput();
  showCode();
  callTree.show();
  showMemory();
  showArrows();
  // What had the focus may have been drawn anew.
  if (focusedPane && !focusedPane.contains(document.activeElement)) focusedPane.focus({ preventScroll: true });
}

/** Goes to a step nearby. */
function walk(step) {
  show(step);
  address.update();
}

/** Goes to a step from which the browser's Back returns. */
function jump(step) {
  address.remembering(() => show(step));
}

/** Each move's button if it has one, its keys, and what it does. */
const MOVES = [
  ["first", ["Home"], () => jump(0)],
  ["previous-call", ["PageUp", "Shift+ArrowLeft"], () => walk(neighbour("call", -1))],
  ["previous-line", ["ArrowUp"], () => walk(neighbour("line", -1))],
  ["previous-instruction", ["ArrowLeft"], () => walk(neighbour("instruction", -1))],
  ["next-instruction", ["ArrowRight"], () => walk(neighbour("instruction", 1))],
  ["next-line", ["ArrowDown"], () => walk(neighbour("line", 1))],
  ["next-call", ["PageDown", "Shift+ArrowRight"], () => walk(neighbour("call", 1))],
  ["last", ["End"], () => jump(lastStep)],
  ["over", ["O"], () => walk(neighbour("over", 1))],
  ["out", ["U"], () => walk(neighbour("out", 1))],
  [null, ["Shift+O"], () => walk(neighbour("over", -1))],
  [null, ["Shift+U"], () => walk(neighbour("out", -1))],
  [null, ["G"], () => byId("step").focus()],
  [null, ["Escape"], () => byId("next-instruction").focus()],
];

/** A pane that has the focus keeps these, to scroll with. */
const PANE_KEYS = ["ArrowUp", "ArrowDown", "PageUp", "PageDown", "Home", "End"];

for (const [id, , move] of MOVES) byId(id)?.addEventListener("click", move);

addEventListener("keydown", (event) => {
  const { key, target, shiftKey } = event;
  if (event.defaultPrevented || event.altKey || event.ctrlKey || event.metaKey) return;
  if (target === byId("step") || byId("help").matches(":popover-open")) return;
  if (target.closest(".scrolls") && PANE_KEYS.includes(key)) return;
  const pressed = `${shiftKey ? "Shift+" : ""}${key.length === 1 ? key.toUpperCase() : key}`;
  const [, , move] = MOVES.find(([, keys]) => keys.includes(pressed)) ?? [];
  if (!move) return;
  event.preventDefault();
  move();
});

// After a click in a pane, the keys go on moving through the run.
addEventListener("pointerup", () => {
  if (document.activeElement.closest(".scrolls")) document.activeElement.blur();
});

addEventListener("click", (event) => {
  const link = event.target.closest("[data-step], button");
  const opensTab = event.ctrlKey || event.metaKey;
  const isSelecting = !link?.matches("a") && !getSelection().isCollapsed;
  if (!link?.dataset.step || opensTab || isSelecting) return;
  event.preventDefault();
  jump(Number(link.dataset.step));
});

byId("step").addEventListener("focus", ({ target }) => target.select());
byId("step").addEventListener("change", ({ target }) => jump(stepNamed(target.value) ?? timeline.now));
byId("step").addEventListener("keydown", (event) => {
  if (!["Enter", "Escape"].includes(event.key)) return;
  event.preventDefault();
  jump((event.key === "Enter" ? stepNamed(event.target.value) : undefined) ?? timeline.now);
  byId("slider").focus();
});

/** A whole drag is one jump. */
let isDragging = false;
byId("slider").max = lastStep;
byId("slider").addEventListener("change", () => (isDragging = false));
byId("slider").addEventListener("input", ({ target }) => {
  (isDragging ? walk : jump)(target.valueAsNumber);
  isDragging = true;
});

addEventListener("popstate", () => show(address.step()));

if (sources.length) document.title = `${sources[0].name} · funcvm trace`;
byId("count").textContent = (lastStep + (record.ending[0] === "stopped")).toLocaleString("en");
byId("limit").hidden = record.ending[0] !== "stopped";
byId("limit").textContent = byId("limit").hidden ? "" : runSummary;
walk(address.step());
