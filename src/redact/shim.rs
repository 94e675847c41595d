//! SHIM: the process-wide redactor, until every caller is handed its own.

use std::borrow::Cow;
use std::sync::{PoisonError, RwLock};

use super::Redactor;

static IN_FORCE: RwLock<Option<Redactor>> = RwLock::new(None);

pub fn set_in_force(redactor: Redactor) {
    *IN_FORCE.write().unwrap_or_else(PoisonError::into_inner) = Some(redactor);
}

pub fn in_force() -> Redactor {
    IN_FORCE.read().unwrap_or_else(PoisonError::into_inner).clone().unwrap_or_default()
}

pub fn redact(text: &str) -> Cow<'_, str> {
    Cow::Owned(in_force().redact(text).into())
}

pub fn preview(text: &str, limit: usize) -> String {
    in_force().preview(text, limit).into()
}

pub fn json(value: serde_json::Value) -> serde_json::Value {
    in_force().json(value)
}
