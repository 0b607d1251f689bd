// The record as objects that refer to each other: calls, steps, turns and exceptions.
"use strict";

const text = (token) => (token ? record.texts[-1 - token] : "");

/** How many items at the front of a sorted list pass a test. */
function countWhile(list, passes) {
  let [low, high] = [0, list.length];
  while (low < high) {
    const middle = (low + high) >> 1;
    if (passes(list[middle])) low = middle + 1;
    else high = middle;
  }
  return low;
}

/** `runs` has the steps of each instruction. */
const blocks = record.blocks.map((block, number) => ({ ...block, number, runs: [] }));

/** One of a block's instructions. */
function instructionOf(block, index) {
  const [name, argument, operand, [line, endLine, column, endColumn]] = block.instructions[index];
  return { index, name, argument, operand, line, endLine, column, endColumn };
}

const calls = record.calls.map(([row, block, isCallback, binding], number) => {
  const name = binding ? text(binding[0]) : blocks[block].name;
  return { number, name, row, block: blocks[block], isCallback, binding, steps: [] };
});

/** For each source, the steps at which each line starts to run. */
const lineRuns = record.sources.map(() => []);

const steps = record.steps.map(([number, index, depth, ...numbers], step) => {
  const splices = [];
  for (let at = 0; at < numbers.length; at += 4 + numbers[at + 3]) {
    const [row, start, count, length] = numbers.slice(at, at + 4);
    splices.push({ row, start, count, added: numbers.slice(at + 4, at + 4 + length) });
  }
  const call = calls[number];
  if (!call) return { depth, splices };
  const instruction = instructionOf(call.block, index);
  const { line } = instruction;
  const startsLine = Boolean(line) && (line !== call.latest?.line || index < call.latest.index);
  if (line) call.latest = instruction;
  if (startsLine) (lineRuns[call.block.source][line] ??= []).push(step);
  (call.block.runs[index] ??= []).push(step);
  call.steps.push(step);
  return { call, instruction, depth, splices, startsLine };
});
const lastStep = steps.length - 1;

/** The instruction that a call is at during a step, or last ran before it. */
function instructionAt(call, step) {
  return steps[call.steps[countWhile(call.steps, (own) => own <= step) - 1]]?.instruction;
}

/** turns.py says what a turn is. */
const turns = record.turns.map(([call, depth, entry, first, last, , outcome, value], number) => (
  { number, call: calls[call], depth, entry, first, last, outcome, value: text(value), children: [] }
));

{
  const [atDepth, beginning] = [[], new Map(turns.map((turn) => [turn.first, turn]))];
  for (const [number, step] of steps.entries()) {
    const turn = beginning.get(number);
    if (turn) {
      atDepth[turn.depth] = turn;
      turn.parent = atDepth[turn.depth - 1];
      turn.parent?.children.push(turn);
    }
    step.turn = atDepth[step.depth];
  }
}

/** A turn and those that it is inside, from the outermost. */
function pathTo(turn) {
  const path = [];
  for (let inner = turn; inner; inner = inner.parent) path.push(inner);
  return path.reverse();
}

/** fates.py says what these parts are. */
const exceptions = record.exceptions.map(([words, step, call, kind, fate]) => (
  { text: text(words), step, call: calls[call], kind, fate }
));

const endingException = ["raised", "exited"].includes(record.ending[0])
  ? exceptions[record.sightings.at(-1)[1]]
  : undefined;

for (const [step, value] of record.values) steps[step].value = text(value);
for (const [step, binding, rejected] of record.refusals) {
  if (steps[step]) steps[step].refusal = { binding, rejected };
}
for (const [step, exception, call, isCaught] of record.sightings) {
  if (isCaught) steps[step].caught = exceptions[exception];
  else if (steps[step]) steps[step].raised ??= { exception: exceptions[exception], call: calls[call] };
}
