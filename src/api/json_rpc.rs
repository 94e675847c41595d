//! The envelope of a request and of a response. What is inside stays text until a method asks for it.

use std::sync::Arc;

use serde::de::IgnoredAny;
use serde::{Deserialize, Deserializer};
use serde_json::json;
use serde_json::value::RawValue;

use crate::protocol::framing::Line;
use crate::protocol::{MAX_REQUEST_BYTES, RpcError};

const DEEPEST_NESTING: usize = 128;

pub struct Request {
    /// `None` for a notification, which is not answered.
    pub id: Option<Box<RawValue>>,
    pub method: String,
    pub params: Option<Box<RawValue>>,
}

/// A line that is no request. It is answered all the same, with its id if it has one.
pub struct BadRequest {
    pub id: Box<RawValue>,
    pub error: RpcError,
}

impl BadRequest {
    fn without_id(code: i64, message: String) -> Self {
        Self { id: RawValue::NULL.to_owned(), error: RpcError::new(code, message) }
    }

    fn misshapen(id: Option<Box<RawValue>>) -> Self {
        let message = "a request is one object with a `method`; batches are not taken";
        Self {
            id: id.unwrap_or_default(),
            error: RpcError::new(RpcError::INVALID_REQUEST, message),
        }
    }
}

#[derive(Deserialize)]
struct Envelope {
    #[serde(default, deserialize_with = "even_if_null")]
    id: Option<Box<RawValue>>,
    method: Option<Box<RawValue>>,
    params: Option<Box<RawValue>>,
}

/// A request whose id is null is answered, unlike one that has none.
fn even_if_null<'de, D: Deserializer<'de>>(
    deserializer: D,
) -> Result<Option<Box<RawValue>>, D::Error> {
    Box::deserialize(deserializer).map(Some)
}

impl Request {
    pub fn parse(line: Line) -> Result<Self, BadRequest> {
        let Line::Whole(bytes) = line else {
            let message = format!("the request is longer than {} MiB", MAX_REQUEST_BYTES >> 20);
            return Err(BadRequest::without_id(RpcError::INVALID_REQUEST, message));
        };
        let not_json = |error| {
            BadRequest::without_id(RpcError::PARSE_ERROR, format!("the line is not JSON: {error}"))
        };
        if depth_of(&bytes) > DEEPEST_NESTING {
            let message = format!("the request is nested more than {DEEPEST_NESTING} deep");
            return Err(BadRequest::without_id(RpcError::PARSE_ERROR, message));
        }
        if !bytes.trim_ascii_start().starts_with(b"{") {
            serde_json::from_slice::<IgnoredAny>(&bytes).map_err(not_json)?;
            return Err(BadRequest::misshapen(None));
        }
        let Envelope { id, method, params } = serde_json::from_slice(&bytes).map_err(not_json)?;
        match method.and_then(|raw| serde_json::from_str(raw.get()).ok()) {
            Some(method) => Ok(Self { id, method, params }),
            None => Err(BadRequest::misshapen(id)),
        }
    }
}

/// serde_json counts the depth only of what it parses, and most of a request may be passed over.
fn depth_of(json: &[u8]) -> usize {
    let mut deepest = 0;
    let mut depth: usize = 0;
    let mut is_in_string = false;
    let mut bytes = json.iter();
    while let Some(byte) = bytes.next() {
        match byte {
            b'"' => is_in_string = !is_in_string,
            b'\\' => {
                bytes.next();
            }
            b'[' | b'{' if !is_in_string => depth += 1,
            b']' | b'}' if !is_in_string => depth = depth.saturating_sub(1),
            _ => {}
        }
        deepest = deepest.max(depth);
    }
    deepest
}

/// `result` is JSON.
pub fn response(id: &RawValue, result: Result<String, RpcError>) -> Arc<str> {
    match result {
        Ok(result) => format!(r#"{{"jsonrpc":"2.0","id":{id},"result":{result}}}"#).into(),
        Err(error) => format!(r#"{{"jsonrpc":"2.0","id":{id},"error":{}}}"#, json!(error)).into(),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn brackets_in_strings_are_not_nesting() {
        for (json, expected) in [("1", 0), ("[[],{}]", 2), (r#"["[[", "\"[", "\\", []]"#, 2)] {
            assert_eq!(depth_of(json.as_bytes()), expected, "{json}");
        }
    }
}
