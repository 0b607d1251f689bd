// The record as a state that moves back and forth. src/trace/journal.rs describes its rows.
"use strict";

const [CALL_STACK, GLOBALS, GENERATORS] = [0, 1, 2];
const EXITS = { RETURN_VALUE: "returns", RETURN_CONST: "returns", YIELD_VALUE: "yields" };

const text = (token) => (token ? record.texts[-1 - token] : "");

const calls = record.calls.map(([row, block, isCallback, binding], number) => (
  { number, row, block: record.blocks[block], isCallback, binding, steps: [] }
));

/** One of a block's instructions. */
function instructionOf(block, index) {
  const [name, argument, operand, [line, endLine, column, endColumn]] = block.instructions[index];
  return { index, name, argument, operand, line, endLine, column, endColumn };
}

const steps = record.steps.map(([number, index, depth, ...numbers], step) => {
  const splices = [];
  for (let at = 0; at < numbers.length; at += 4 + numbers[at + 3]) {
    const [row, start, count, length] = numbers.slice(at, at + 4);
    splices.push({ row, start, count, added: numbers.slice(at + 4, at + 4 + length) });
  }
  const call = calls[number];
  call?.steps.push(step);
  return { call, instruction: call && instructionOf(call.block, index), depth, splices };
});
for (const [step, value] of record.values) steps[step].value = text(value);
for (const [step, binding] of record.refusals) if (steps[step]) steps[step].refusal = binding;
for (const [step, exception, isAgain] of record.exceptions) {
  if (steps[step]) steps[step].exception ??= { text: text(exception), isAgain };
}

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

const timeline = {
  now: -1,
  rows: [],

  row(number) {
    return (this.rows[number] ??= []);
  },

  moveTo(step) {
    while (this.now < step) {
      for (const splice of steps[++this.now].splices) {
        splice.removed = this.row(splice.row).splice(splice.start, splice.count, ...splice.added);
      }
    }
    while (this.now > step) {
      for (const { row, start, added, removed } of steps[this.now--].splices.toReversed()) {
        this.rows[row].splice(start, added.length, ...removed);
      }
    }
  },

  /** Whether the step before this one changed an item of a row. */
  isChanged(row, index) {
    return steps[this.now].splices.some((splice) => (
      splice.row === row && splice.start <= index && index < splice.start + splice.added.length
    ));
  },

  /** The instruction that a call is at, or last ran. */
  instructionOf(call) {
    return steps[call.steps[countWhile(call.steps, (step) => step <= this.now) - 1]]?.instruction;
  },
};

/** For each size of move, whether it stops at a step, given the steps before and after. */
const stopsAt = {
  instruction: () => true,
  line: ({ call, instruction }, before) => (
    call !== before.call ||
    (instruction.line && instruction.line !== before.instruction.line) ||
    instruction.index < before.instruction.index
  ),
  call: ({ call, depth, instruction }, before, after) => (
    (call !== before.call && depth >= before.depth) ||
    instruction.name in EXITS ||
    after.depth < depth
  ),
};

function neighbour(size, direction) {
  let step = timeline.now + direction;
  while (step > 0 && step < steps.length - 1) {
    if (stopsAt[size](steps[step], steps[step - 1], steps[step + 1])) break;
    step += direction;
  }
  return step;
}
