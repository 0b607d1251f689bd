// What is happening, in words: the instruction, and what it does in this run.
"use strict";

const EXITS = ["RETURN_VALUE", "RETURN_CONST", "YIELD_VALUE", "RETURN_GENERATOR"];

const runSummary = `The run ${record.summary}.`;

/** A call as it was made, such as `add(x=1, y=2)`. */
function callText({ name, block, binding }) {
  if (!block.is_function) return name;
  const given = binding?.[1].map(([parameter, value]) => `${text(parameter)}=${text(value)}`);
  return `${name}(${given?.join(", ") ?? "…"})`;
}

/** Names an exception, as a link to where it was raised. */
function exceptionLink(exception, isShort = false) {
  return stepLink(exception.step, isShort ? exception.text.split(":")[0] : exception.text);
}

function placeOf({ call, step }) {
  const line = instructionAt(call, step)?.line;
  return line ? `${call.name}, at line ${line}` : call.name;
}

/** The turn that the current instruction sets off, if there is one. */
function startedTurn() {
  const { turn } = steps[timeline.now + 1] ?? {};
  return turn?.first === timeline.now + 1 && turn.parent === steps[timeline.now].turn ? turn : undefined;
}

function aboutStarting({ call, entry, outcome }) {
  if (entry !== "call") return `This ${entry} the ${call.block.makes} ${call.name}.`;
  const caller = call.isCallback ? "The host's code will call back" : "This calls";
  return `${caller} ${callText(call)}, ${outcome.startsWith("makes") ? `which only ${outcome}` : "in a new frame"}.`;
}

function aboutEntering({ call, entry }) {
  const { makes, is_function: isFunction } = call.block;
  if (entry === "starts") return `The ${makes} ${callText(call)} starts.`;
  if (entry === "resumes") return `${call.name} goes on from where it was suspended.`;
  if (makes) return `${callText(call)} gets a frame ready for its ${makes}.`;
  return isFunction ? `${callText(call)} starts.` : "";
}

function aboutLeaving({ call, entry, outcome, value }) {
  if (entry === "call" && call.block.makes) return `${callText(call)} ${outcome}. Its body has not started yet.`;
  return call.block.is_function ? `${`${call.name} ${outcome} ${value}`.trim()}.` : "";
}

function aboutHostCall({ call, instruction }) {
  const operands = timeline.row(call.row + 1).slice(-instruction.argument - 2);
  const callable = text(Math.min(operands[0] || operands[1], 0));
  return callable.startsWith("<host function") ? `${callable} runs in CPython, so its steps are not shown.` : "";
}

/** What a step does, apart from anything that it raises. */
function aboutStep(step) {
  const [{ call, turn, instruction, value, caught }, started] = [step, startedTurn()];
  if (caught) return [exceptionLink(caught), ` has reached a handler in ${call.name}.`];
  if (EXITS.includes(instruction.name)) return aboutLeaving(turn);
  if (instruction.name.startsWith("STORE_") && value) return `${instruction.operand} becomes ${value}.`;
  if (started) return aboutStarting(started);
  if (turn.first === timeline.now) return aboutEntering(turn);
  return instruction.name === "CALL" ? aboutHostCall(step) : "";
}

/** A step also has to tell of what is raised after it and before the next, as by a callback's caller. */
function remark(step) {
  if (!step.raised) return aboutStep(step);
  const { exception, call } = step.raised;
  const isOwn = call === step.call && !EXITS.includes(step.instruction.name);
  const isNew = exception.step === timeline.now;
  const [link, fate] = [exceptionLink(exception), element("span.fate", `It ${exception.fate}.`)];
  if (isOwn) return isNew ? ["This raises ", link, " ", fate] : [link, " goes on."];
  const place = call ? ` in ${placeOf({ call, step: timeline.now })}` : "";
  return [aboutStep(step), " Then ", link, isNew ? ` is raised${place}. ` : ` goes on${place}. `, fate].flat();
}

function aboutEnding() {
  const { ending } = timeline;
  return ending?.call ? [exceptionLink(ending, true), ` was raised in ${placeOf(ending)}.`] : "";
}

/** An instruction's meaning, with a number in the place of "n values". */
function withArgument(meaning, argument) {
  return meaning.replace(/\bn (?!is\b)(\w+s(?: and values)?)\b/g, (_, things) => (
    `${argument} ${argument === 1 ? things.replace(/s\b/g, "") : things}`
  ));
}

function showNarration() {
  const step = steps[timeline.now];
  const { name = "End", argument = null, operand = "" } = step.instruction ?? {};
  byId("instruction").textContent = `${name} ${operand || (argument ?? "")}`.trim();
  byId("meaning").textContent = step.call ? withArgument(record.meanings[name], argument) : runSummary;
  byId("remark").replaceChildren(element("span", step.call ? remark(step) : aboutEnding()));
  byId("now").className = (timeline.ending ?? step.raised?.exception)?.kind ?? "";
}
