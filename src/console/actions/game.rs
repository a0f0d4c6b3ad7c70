//! Changes to the live catalog that need no files.

use strum::VariantArray;

use super::action::{Action, Caution};
use super::plan::Plan;
use crate::console::addresses::{SWITCHES, VERSIONS};
use crate::console::problem::Problem;
use crate::rules::stops::Switch;

pub const SWITCH: Action = Action {
    name: "switch",
    title: "Set the switch",
    explanation: "Publishes the live catalog with this one switch changed. Make the same change in your own copy of \
                  its files, or your next publish will undo it.",
    done: "The switch was set.",
    rpc: "PublishCatalog",
    caution: Caution::Usual,
    home: Some((SWITCHES, "Switches")),
    inputs: &[],
    plan: |_, query| {
        let switch = Switch::VARIANTS.iter().find(|switch| switch.key() == query.text("switch"));
        let switch = *switch.ok_or_else(|| Problem::not_found("There is no such switch."))?;
        Ok(Plan::Switch { switch, on: query.has("on") })
    },
};

pub const ROLL_BACK: Action = Action {
    name: "roll-back",
    title: "Roll back",
    explanation: "Publishes an earlier version again, as a new one. Items that were added since are kept, but no more \
                  can be made.",
    done: "The catalog was rolled back.",
    rpc: "RollbackCatalog",
    caution: Caution::Usual,
    home: Some((VERSIONS, "Versions")),
    inputs: &[],
    plan: |_, query| Ok(Plan::RollBack { version: query.required_number("version")? }),
};
