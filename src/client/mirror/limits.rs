//! What time does to a limit between frames.

use crate::v1;

/// A limit at a time after the frame that had it.
pub fn usage_at(usage: &v1::Usage, now_millis: i64) -> v1::Usage {
    let mut usage = usage.clone();
    if usage.refill_every_millis > 0 && (1..=now_millis).contains(&usage.next_refill_unix_millis) {
        count_refills(&mut usage, now_millis);
    }
    // No frame is sent when the window of an unused limit ends, so the end of the next is not known.
    if usage.used_count == 0 && usage.next_reset_unix_seconds <= now_millis / 1000 {
        usage.next_reset_unix_seconds = 0;
    }
    usage
}

fn count_refills(usage: &mut v1::Usage, now_millis: i64) {
    let refills = ((now_millis - usage.next_refill_unix_millis) / usage.refill_every_millis).saturating_add(1);
    usage.used_count = usage.used_count.saturating_sub(refills.saturating_mul(usage.refill_amount)).max(0);
    usage.remaining = usage.max_uses.saturating_sub(usage.used_count).max(0);
    usage.display_text = format!("{} / {} remaining", usage.remaining, usage.max_uses);
    if usage.used_count == 0 {
        usage.next_refill_unix_millis = 0;
        usage.full_unix_millis = 0;
        usage.next_reset_unix_seconds = 0;
    } else {
        let passed_millis = refills.saturating_mul(usage.refill_every_millis);
        usage.next_refill_unix_millis = usage.next_refill_unix_millis.saturating_add(passed_millis);
    }
}
