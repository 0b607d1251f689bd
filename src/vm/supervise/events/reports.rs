//! The operations that report: `Report` and `Arrive`.

use std::cell::Cell;

use super::Audience;
use super::interest::Interest;
use crate::bytecode::Opcode;
use crate::cpython::{Attention, Event, Fallible, Monitoring, version};
use crate::runtime::{Generator, GeneratorKind, Source};
use crate::vm::dispatch::{Flow, Machine};
use crate::vm::program::{Action, Edge, Target};

impl Machine<'_> {
    #[inline(always)]
    pub(in crate::vm) fn audience(&self) -> Option<Audience> {
        Audience::of(self.frame, self.thread)
    }

    #[inline(always)]
    pub(in crate::vm) fn report(&mut self, event: Event, quiet: &Cell<Attention>) -> Flow {
        if quiet.get() == self.thread.attention() {
            return Ok(());
        }
        self.on_copy(move |machine| machine.report_aloud(event, quiet))
    }

    #[inline(always)]
    pub(in crate::vm) fn arrive(
        &mut self,
        edge: &Edge,
        from: u32,
        target: Target,
        quiet: &Cell<Attention>,
    ) -> Fallible {
        if quiet.get() == self.thread.attention() {
            self.jump(target);
            return Ok(());
        }
        self.on_copy(move |machine| machine.arrive_aloud(*edge, from, target, quiet))
    }

    #[inline(never)]
    fn report_aloud(&mut self, event: Event, quiet: &Cell<Attention>) -> Flow {
        self.hush(quiet);
        match (event, self.audience()) {
            (Event::Start | Event::Resume, audience) => {
                audience.map_or(Ok(()), |audience| audience.entered(event))?;
                // After a yield that is passed on, only the innermost frame polls.
                if self.frame.decode().argument < 2 {
                    self.thread.poll()?;
                }
                self.reconsider();
            }
            (_, None) => {}
            (Event::Return | Event::Yield, Some(audience)) => self.leave_aloud(event, audience)?,
            (Event::Call, Some(audience)) => self.call_aloud(audience)?,
            (Event::StopIteration, Some(audience)) => self.end_delegation_aloud(audience)?,
            (_, Some(audience)) => audience.before_instruction()?,
        }
        Ok(())
    }

    #[inline(never)]
    fn arrive_aloud(
        &mut self,
        edge: Edge,
        from: u32,
        target: Target,
        quiet: &Cell<Attention>,
    ) -> Fallible {
        self.hush(quiet);
        let frame = self.frame;
        if self.thread.has_pending_work()
            && frame.code().parts.body.instructions[from as usize].opcode == Opcode::JumpBackward
        {
            self.poll_at(from)?;
        }
        self.audience().map_or(Ok(()), |audience| audience.arrived(edge, from))?;
        self.jump(target);
        self.reconsider();
        Ok(())
    }

    /// Lets the running operation be passed over from now on, if tools are about and none wants it.
    /// Hooks can come and go unnoticed once one thread has any, so then none is passed over.
    #[inline(always)]
    fn hush(&self, quiet: &Cell<Attention>) {
        let code = self.frame.code();
        if let Some(monitoring) = self.thread.may_have_tools().then(Monitoring::get).flatten()
            && !monitoring.has_hooks()
            && let Some(interest) = Interest::of(code, self.thread)
            && !interest.wants(monitoring, code, self.at.operation())
        {
            quiet.set(self.thread.attention().idle());
        }
    }

    /// Also runs the next operation, so that the frame that is returned to takes notice of the tools.
    #[inline(always)]
    fn leave_aloud(&mut self, event: Event, audience: Audience) -> Flow {
        self.at = self.at.following();
        let action = &self.at.operation().action;
        if let Action::Return { value } | Action::Finish { value } | Action::Yield { value, .. } =
            *action
        {
            audience.leaving(event, self.frame.read(value))?;
        }
        match *action {
            Action::Return { value } => self.return_value(value),
            Action::Finish { value } => self.finish(value),
            Action::Yield { ref link, value, ref target } => self.yield_value(link, value, target),
            _ => unreachable!("a frame is left straight after the report of that"),
        }?;
        Ok(self.notice_tools()?)
    }

    /// The end of a generator or coroutine in `yield from` or `await`. That of any other iterator
    /// is an exception like any other.
    fn end_delegation_aloud(&self, audience: Audience) -> Fallible {
        let Action::Store { to, from } = self.at.following().operation().action else {
            unreachable!("`END_SEND` stores the result over the iterator")
        };
        let (delegate, result) = (self.frame.read(Source::kept(to)), self.frame.read(from));
        let is_own = |kind| Generator::of_kind(delegate, kind).is_some();
        if is_own(GeneratorKind::Coroutine) || delegate.is_host_coroutine() {
            audience.stopped(result, true)
        } else if is_own(GeneratorKind::Generator) || delegate.is_host_generator() {
            audience.stopped(result, version::REPORTS_EVERY_DELEGATES_END || !result.is_none())
        } else {
            Ok(())
        }
    }
}
