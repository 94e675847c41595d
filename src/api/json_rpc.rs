//! The envelope of a request and of a response.

use std::sync::Arc;

use serde_json::{Value, json};

use super::framing::Line;
use crate::protocol::{MAX_REQUEST_BYTES, RpcError};

pub struct Request {
    /// `None` for a notification, which is not answered.
    pub id: Option<Value>,
    pub method: String,
    pub params: Value,
}

/// A line that is no request. It is answered all the same, with its id if it has one.
pub struct BadRequest {
    pub id: Value,
    pub error: RpcError,
}

impl BadRequest {
    fn without_id(code: i64, message: String) -> Self {
        Self { id: Value::Null, error: RpcError::new(code, message) }
    }

    fn misshapen(id: Value) -> Self {
        let message = "a request is one object with a `method`; batches are not taken";
        Self { id, error: RpcError::new(RpcError::INVALID_REQUEST, message) }
    }
}

impl Request {
    pub fn parse(line: Line) -> Result<Self, BadRequest> {
        let Line::Whole(bytes) = line else {
            let message = format!("the request is longer than {} MiB", MAX_REQUEST_BYTES >> 20);
            return Err(BadRequest::without_id(RpcError::INVALID_REQUEST, message));
        };
        let value = serde_json::from_slice(&bytes).map_err(|error| {
            BadRequest::without_id(RpcError::PARSE_ERROR, format!("the line is not JSON: {error}"))
        })?;
        let Value::Object(mut fields) = value else {
            return Err(BadRequest::misshapen(Value::Null));
        };
        let id = fields.remove("id");
        let Some(Value::String(method)) = fields.remove("method") else {
            return Err(BadRequest::misshapen(id.unwrap_or_default()));
        };
        Ok(Self { id, method, params: fields.remove("params").unwrap_or_default() })
    }
}

pub fn response(id: &Value, result: Result<Value, RpcError>) -> Arc<str> {
    let response = match result {
        Ok(result) => json!({"jsonrpc": "2.0", "id": id, "result": result}),
        Err(error) => json!({"jsonrpc": "2.0", "id": id, "error": error}),
    };
    response.to_string().into()
}
