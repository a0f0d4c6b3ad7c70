//! `[templates]`, from which an entry starts with `like`.

use std::cell::Cell;
use std::collections::BTreeMap;

use super::node::{LIKE, Node};
use crate::rules::Name;

/// How many templates may be like one another in a row.
const MAX_CHAIN: usize = 16;
/// What all entries together may take from templates. It bounds the catalog that small files can make.
const MAX_INHERITED_BYTES: usize = 128 << 20;

struct Template<'a> {
    node: Node<'a>,
    like: Option<Node<'a>>,
    bytes: usize,
    is_used: Cell<bool>,
}

pub struct Templates<'a> {
    all: BTreeMap<Name, Template<'a>>,
    inherited_bytes: Cell<usize>,
}

impl<'a> Templates<'a> {
    pub fn new(declared: BTreeMap<Name, Node<'a>>) -> Self {
        let template = |node: Node<'a>| Template {
            like: node.field(LIKE),
            bytes: node.value().bytes(),
            node,
            is_used: Cell::new(false),
        };
        Self {
            all: declared.into_iter().map(|(id, node)| (id, template(node))).collect(),
            inherited_bytes: Cell::new(0),
        }
    }

    /// The entry, with its templates beneath it.
    pub fn apply(&self, mut entry: Node<'a>) -> Node<'a> {
        let own_like = entry.field(LIKE);
        let mut like = own_like.as_ref();
        let mut chain_length = 0;
        while let Some(reference) = like {
            chain_length += 1;
            let Some((id, template)) = self.follow(reference, chain_length) else {
                entry.mark_partial();
                break;
            };
            entry.inherit(id, &template.node);
            like = template.like.as_ref();
        }
        entry
    }

    /// `None` after an error, which has been reported here or before.
    fn follow(&self, reference: &Node, chain_length: usize) -> Option<(&Name, &Template<'a>)> {
        let id = reference.name();
        reference.refer("template", &id, &self.all)?;
        let (id, template) = self.all.get_key_value(&id).filter(|(_, template)| template.node.is_sound())?;
        template.is_used.set(true);
        if chain_length > MAX_CHAIN {
            reference.error(format!("leads in a circle, or through more than {MAX_CHAIN} templates"));
            return None;
        }
        let before = self.inherited_bytes.replace(self.inherited_bytes.get().saturating_add(template.bytes));
        if self.inherited_bytes.get() > MAX_INHERITED_BYTES {
            if before <= MAX_INHERITED_BYTES {
                reference.error(format!(
                    "passes the limit: entries may take {} MiB from templates",
                    MAX_INHERITED_BYTES >> 20
                ));
            }
            return None;
        }
        Some((id, template))
    }

    /// A template is checked only as part of an entry.
    pub fn warn_of_unused(&self) {
        for template in self.all.values().filter(|template| !template.is_used.get()) {
            match template.node.field("sheets") {
                Some(misplaced) => misplaced.error("belongs at the top of its file, before any [section]"),
                None => template.node.warn("is not used, and so not checked"),
            }
        }
    }
}
