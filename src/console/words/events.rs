//! Names for kinds of event, and for who caused them.

use super::capitalised;
use crate::v1::ItemCause;

/// An operation's name alone.
pub fn operation(name: &str) -> String {
    match name {
        "try_consume_action" => "Use of a limit",
        "create_item" => "Item granted",
        "adjust_balance" => "Balance changed by the game",
        "redeem_offer" => "Offer",
        "draw_loot" => "Loot",
        "sell_item" => "Sale to a vendor",
        "repair_item" => "Repair",
        "enhance_item" => "Enhancement",
        "reforge_item" => "Reforging",
        "claim_mail" => "Letter claimed",
        "grant_by_mail" => "Gift by mail",
        "publish_catalog" => "Catalog published",
        "rollback_catalog" => "Catalog rolled back",
        "sweep" => "Expiry",
        "require" => "Check of requirements",
        "claim_character" => "Login",
        "reset_usage" => "Reset a limit",
        "set_limit_override" => "Change a maximum",
        other => return capitalised(&other.replace('_', " ")),
    }
    .to_owned()
}

/// Why a stack changed.
pub fn cause(cause: ItemCause) -> &'static str {
    match cause {
        ItemCause::Unspecified => "",
        ItemCause::Updated => "changed",
        ItemCause::Created => "new",
        ItemCause::Split => "split off",
        ItemCause::Merged => "merged",
        ItemCause::Moved => "moved",
        ItemCause::Transferred => "traded",
        ItemCause::Sold => "sold",
        ItemCause::BoughtBack => "bought back",
        ItemCause::Used => "used",
        ItemCause::Taken => "handed in",
        ItemCause::Spent => "spent",
        ItemCause::Destroyed => "destroyed",
        ItemCause::Expired => "expired",
        ItemCause::Shattered => "shattered",
        ItemCause::BuybackLapsed => "kept by the vendor",
        ItemCause::Restored => "restored",
        ItemCause::Refunded => "refunded",
        ItemCause::CharacterDeleted => "deleted with the character",
        ItemCause::Socketed => "put into a socket",
        ItemCause::Unsocketed => "out of its socket",
        ItemCause::Mailed => "mailed",
        ItemCause::Claimed => "from a letter",
        ItemCause::Reversed => "taken back",
        ItemCause::GrantedAgain => "granted again",
    }
}

/// Who the journal says made a call. `None` if that tells staff nothing.
pub fn caller(name: &str) -> Option<&str> {
    (!["anonymous", "sweeper"].contains(&name)).then_some(name)
}

/// Who published a catalog, or did something else that the staff log has.
pub fn staff_member(name: &str) -> &str {
    if name == "--catalog" { "The server, at its start" } else { name }
}
