//! The pages for designers.

pub mod browse;
pub mod changes;
pub mod edit;
pub mod entry;
pub mod files;
mod findings;
mod odds;
pub mod suggestions;
pub mod upload;
pub mod versions;
