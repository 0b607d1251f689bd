//! Both ends of `funcvm.suspend`: the code that asks, and whoever answers.

use pyo3::prelude::*;

use super::{ExecutionState, Status};
use crate::cpython::{Fallible, Object, Plain, Raised, Ref, none, raise};
use crate::vm::{Mail, Mailbox, Meter};

/// Saved state holds these names.
const NAMES: [(Mail, &str); 4] = [
    (Mail::Nothing, "nothing"),
    (Mail::Request, "request"),
    (Mail::Value, "value"),
    (Mail::Error, "error"),
];

fn nearest<'a>() -> Fallible<(&'a Meter<'a>, &'a Mailbox)> {
    Meter::nearest_mailbox()?.ok_or_else(|| {
        raise!(RuntimeError, "suspend() was called outside an execution: see funcvm.start")
    })
}

/// Makes the running execution pause before its next step, and wait for an answer.
#[pyfunction]
pub fn post_request(request: &Bound<'_, PyAny>) -> PyResult<()> {
    let (meter, mailbox) = nearest()?;
    if mailbox.mail.get() != Mail::Nothing {
        return Err(raise!(RuntimeError, "suspend() was called during another call of it").into());
    }
    mailbox.put(Mail::Request, Some(Object::from_bound(request).owned()));
    meter.interrupt();
    Ok(())
}

/// Returns or raises the answer that the running execution has been given.
#[pyfunction]
pub fn collect_answer() -> PyResult<Ref> {
    let (_, mailbox) = nearest()?;
    let answer = mailbox.content.take().unwrap_or_else(|| none().owned());
    match mailbox.mail.take() {
        Mail::Error => Err(Raised::instance(&answer).into()),
        _ => Ok(answer),
    }
}

/// What kind of mail an execution has, and its content.
pub fn mail(state: &ExecutionState) -> Fallible<Ref> {
    let Mailbox { mail, content } = state.mailbox();
    (NAMES[mail.get() as usize].1, content.get_or_none()).into_object()
}

#[pyfunction]
pub fn set_mail(state: &Bound<'_, PyAny>, name: &str, content: &Bound<'_, PyAny>) -> PyResult<()> {
    let (this, content) = (ExecutionState::of(state)?, Object::from_bound(content));
    let mail = NAMES.iter().find(|(_, known)| *known == name).map(|&(mail, _)| mail);
    let fits = |&mail: &Mail| {
        this.status.get() == Status::Paused && (mail != Mail::Error || content.is_exception())
    };
    let mail = mail.filter(fits).ok_or_else(|| raise!(ValueError, "the mail does not fit"))?;
    this.mailbox().put(mail, Some(content.owned()));
    Ok(())
}
