// The record as a state that moves back and forth. src/trace/journal.rs describes its rows.
"use strict";

const [CALL_STACK, GLOBALS, GENERATORS] = [0, 1, 2];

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

  /** The exception that has ended the run, once the end is reached. */
  get ending() {
    return this.now === lastStep ? endingException : undefined;
  },

  /** The calls to show, from the outermost. At an exception's end they are those that it ended. */
  stack() {
    if (!this.ending) return this.row(CALL_STACK).map((number) => calls[number]);
    const all = pathTo(steps[this.ending.step].turn).map(({ call }) => call);
    return all.slice(0, all.indexOf(this.ending.call) + 1 || all.length);
  },

  /** The instruction that a call is at, or was at when the run's last exception was raised. */
  instructionOf(call) {
    return instructionAt(call, this.ending?.step ?? this.now);
  },

  /** The call and the instruction to mark. */
  place() {
    const call = this.ending ? this.stack().at(-1) : steps[this.now].call;
    return { call, instruction: call && this.instructionOf(call) };
  },
};
