// What is happening, in words: the instruction, the binding of a call's arguments, and the output.
"use strict";

/** How many pieces of output are in the document at once. */
const OUTPUT_PIECES = 200;

const runSummary = `The run ${record.summary}.`;

/** A call as it was made, such as `add(x=1, y=2)`. */
function callText({ block, binding }) {
  if (!block.is_function) return block.name;
  const given = binding?.[1].map(([name, value]) => `${text(name)}=${text(value)}`);
  return `${block.name}(${given?.join(", ") ?? "…"})`;
}

/** The call that the current instruction starts, if it starts one. */
function startedCall() {
  const [now, next] = [steps[timeline.now], steps[timeline.now + 1]];
  return next?.instruction?.index === 0 && next.depth > now.depth ? next.call : null;
}

/** What the current instruction does in this run, where there is something to add. */
function remark() {
  const { call, instruction, depth, value, exception } = steps[timeline.now];
  const [before, started, { name }] = [steps[timeline.now - 1], startedCall(), call.block];
  if (exception) {
    return exception.isAgain ? `${exception.text} goes on.` : `This raises ${exception.text}`;
  }
  if (started) {
    const caller = started.isCallback ? "The host's code will call back" : "This calls";
    return `${caller} ${callText(started)}, in a new frame.`;
  }
  if (instruction.name in EXITS && call.block.is_function) {
    return `${name} ${EXITS[instruction.name]} ${value}.`;
  }
  if (instruction.name.startsWith("STORE_") && value) {
    return `${instruction.operand} becomes ${value}.`;
  }
  if (before?.exception) return `${before.exception.text} has reached a handler in ${name}.`;
  if (instruction.name === "CALL") {
    const operands = timeline.row(call.row + 1).slice(-instruction.argument - 2);
    const callable = text(Math.min(operands[0] || operands[1], 0));
    if (callable.startsWith("<host function")) {
      return `${callable} runs in CPython, out of sight. funcvm.adopt would bring it into the VM.`;
    }
  }
  if (instruction.index === 0 && call.block.is_function) return `${callText(call)} starts.`;
  if (before && call !== before.call && depth >= before.depth && instruction.index > 0) {
    return `${name} goes on from where it was suspended.`;
  }
  return "";
}

/** An instruction's meaning, with a number in the place of "n values". */
function withArgument(meaning, argument) {
  return meaning.replace(/\bn (?!is\b)(\w+s(?: and values)?)\b/g, (_, things) => (
    `${argument} ${argument === 1 ? things.replace(/s\b/g, "") : things}`
  ));
}

function showInstruction() {
  const { instruction, exception } = steps[timeline.now];
  const { name = "End", argument = null, operand = "" } = instruction ?? {};
  const meaning = instruction ? withArgument(record.meanings[name], argument) : runSummary;
  byId("instruction").textContent = `${name} ${operand || (argument ?? "")}`.trim();
  byId("meaning").textContent = meaning;
  byId("remark").title = byId("remark").textContent = instruction ? remark() : "";
  const fails = instruction ? Boolean(exception) : record.ending[0] === "raised";
  byId("now").classList.toggle("fails", fails);
}

function showBinding() {
  const { call, refusal, exception } = steps[timeline.now];
  const started = startedCall();
  const binding = refusal ?? [started, call].find((one) => one?.block.is_function)?.binding;
  byId("callee").textContent = binding ? `${text(binding[0])}()` : "";
  const rows = binding?.[1].map((cells) => element(
    cells[1] ? "tr" : "tr.error",
    cells.map((cell) => element("td", text(cell))),
  ));
  const headings = element("tr", ["parameter", "value", "from"].map((one) => element("th", one)));
  const nothing = binding ? "It has no parameters." : "A call's arguments will be shown here.";
  byId("binding").replaceChildren(element(
    "div",
    rows?.length ? element("table", headings, rows) : element("p.quiet", nothing),
    refusal && exception && element("p.error", exception.text),
  ));
}

/** Output and exceptions as [step, kind, text], in order. */
const log = [
  ...record.output,
  ...record.exceptions
    .filter(([, , isAgain]) => !isAgain)
    .map(([step, exception]) => [step, "exception", text(exception)]),
].sort(([one], [other]) => one - other);
let shownPieces = 0;

function showOutput() {
  const isLast = timeline.now === steps.length - 1;
  const count = isLast ? log.length : countWhile(log, ([step]) => step < timeline.now);
  if (count === shownPieces) return;
  shownPieces = count;
  const pieces = log.slice(Math.max(0, count - OUTPUT_PIECES), count);
  const pane = byId("output");
  pane.replaceChildren(...pieces.map(([, kind, words]) => element(`span.${kind}`, words)));
  if (count > OUTPUT_PIECES) pane.prepend(element("span.quiet", "… step back for earlier output\n"));
  pane.scrollTop = pane.scrollHeight;
}
