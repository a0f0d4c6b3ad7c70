//! The conformance suite of the client libraries.
//!
//! It tests the Rust client or, with `CLIENT_DRIVER` set, the one in that program. `scripts/check-cpp` sets it.

mod driver;
mod mirrors;
mod rust_driver;
mod wire;
mod writes;

use crate::support::*;
use wire::MARK;

/// An `Execute` that the wire can pick out.
fn marked(operations: impl IntoIterator<Item = Value>) -> Value {
    json!({"operations": Value::from_iter(operations), "reason": MARK})
}

fn earn(gold: i64) -> Value {
    marked([operation("adjust_balance", "ada", json!({"currency_id": "gold", "amount": gold}))])
}

fn with_id(mut request: Value, request_id: &str) -> Value {
    request["request_id"] = request_id.into();
    request
}
