//! Writes to action limits.

use super::written::Written;
use crate::messages::parse::{self, Parsed};
use crate::rules::verb::Verb;
use crate::rules::{Amount, Mistake};
use crate::v1;

pub fn try_consume_action(request: &v1::TryConsumeActionRequest) -> Parsed<Verb> {
    Ok(Verb::Consume { tag: parse::tag(&request.action_tag)?, amount: Amount::parse("amount", request.amount)? })
}

impl From<Written> for v1::TryConsumeActionResponse {
    fn from(mut written: Written) -> Self {
        let usage = written.take_usage();
        let Written { allowed, refusals, request_id, replayed, sequence, omitted, .. } = written;
        Self { allowed, refusals, request_id, replayed, sequence, omitted, usage }
    }
}

pub fn grant_uses(request: &v1::GrantUsesRequest) -> Parsed<Verb> {
    Ok(Verb::GrantUses {
        tag: parse::tag(&request.action_tag)?,
        amount: Amount::parse("amount", request.amount)?,
        at_cap: parse::at_cap(request.up_to_cap),
    })
}

impl From<Written> for v1::GrantUsesResponse {
    fn from(mut written: Written) -> Self {
        let (usage, ungranted_count) = (written.take_usage(), written.result.ungranted_count);
        let Written { allowed, refusals, request_id, replayed, sequence, omitted, .. } = written;
        Self { allowed, refusals, request_id, replayed, sequence, omitted, usage, ungranted_count }
    }
}

pub fn reset_usage(request: &v1::ResetUsageRequest) -> Parsed<Verb> {
    Ok(Verb::ResetUsage { tag: parse::tag(&request.action_tag)? })
}

impl From<Written> for v1::ResetUsageResponse {
    fn from(mut written: Written) -> Self {
        let usage = written.take_usage();
        let Written { allowed, refusals, request_id, replayed, sequence, omitted, .. } = written;
        Self { allowed, refusals, request_id, replayed, sequence, omitted, usage }
    }
}

pub fn set_limit_override(request: &v1::SetLimitOverrideRequest) -> Parsed<Verb> {
    let max_uses = parse::up_to("max_uses", request.max_uses, i64::MAX)?;
    let until_millis = parse::instant("expires_unix_millis", request.expires_unix_millis)?;
    if request.clear && max_uses.or(until_millis).is_some() {
        return Err(Mistake::invalid("clear", "cannot go with max_uses or expires_unix_millis"));
    }
    Ok(Verb::OverrideLimit {
        tag: parse::tag(&request.action_tag)?,
        max_uses: (!request.clear).then_some(request.max_uses),
        until_millis,
    })
}

impl From<Written> for v1::SetLimitOverrideResponse {
    fn from(mut written: Written) -> Self {
        let usage = written.take_usage();
        let Written { allowed, refusals, request_id, replayed, sequence, omitted, .. } = written;
        Self { allowed, refusals, request_id, replayed, sequence, omitted, usage }
    }
}
