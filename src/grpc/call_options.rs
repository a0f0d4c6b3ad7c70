//! What a caller asks for in headers.

use http::HeaderMap;

use crate::proto::metadata::{CallOption, HEARTBEAT_AT_ONCE, OMIT_STATIC_DATA, REASON_IN_MESSAGE};
use crate::rules::{Mistake, quoted};

#[derive(Clone, Copy, Debug, Default)]
pub struct CallOptions {
    pub omits_static_data: bool,
    pub wants_heartbeat_at_once: bool,
}

impl CallOptions {
    pub fn of(headers: &HeaderMap) -> Result<Self, Mistake> {
        // A layer acts on this one. Here it is only checked.
        is_asked_for(&REASON_IN_MESSAGE, headers)?;
        Ok(Self {
            omits_static_data: is_asked_for(&OMIT_STATIC_DATA, headers)?,
            wants_heartbeat_at_once: is_asked_for(&HEARTBEAT_AT_ONCE, headers)?,
        })
    }
}

fn is_asked_for(option: &CallOption, headers: &HeaderMap) -> Result<bool, Mistake> {
    match headers.get(option.name) {
        None => Ok(false),
        Some(value) if value == option.value => Ok(true),
        Some(value) => {
            let found = quoted(&String::from_utf8_lossy(value.as_bytes()));
            Err(Mistake::invalid(option.name, format!("must be {:?} or left out, not {found}", option.value)))
        }
    }
}
