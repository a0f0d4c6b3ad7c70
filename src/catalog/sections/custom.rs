//! `[pieces]`, and the custom pieces that a definition gives its items.

use std::collections::BTreeMap;

use super::Node;
use crate::catalog::custom_values;
use crate::catalog::findings::Section;
use crate::rules::Name;
use crate::rules::catalog::Catalog;
use crate::rules::pieces::custom;

pub fn declaration(node: &Node) -> custom::Declaration {
    let declaration = node.fields(|fields| custom::Declaration {
        fields: fields.get("fields").map(|node| custom_fields(&node, &custom::Fields::new())).unwrap_or_default(),
        hidden: fields.flag("hidden"),
        lasts_millis: fields.get("lasts").map(|node| node.duration_millis()),
        temporary: fields.flag("temporary"),
    });
    if let Err(problem) = declaration.fill(custom::Fields::new(), &declaration.fields) {
        node.error(problem);
    }
    if !node.is_sound() {
        node.spot.mark_incomplete(Section::Pieces);
    }
    declaration
}

/// A cell is read by the type that its field has in `declared`.
fn custom_fields(node: &Node, declared: &custom::Fields) -> custom::Fields {
    let mut fields = custom::Fields::new();
    for (name, node) in node.named_entries() {
        let declared = declared.get(&name);
        let stand_in = declared.cloned().unwrap_or(custom::Value::Integer(0));
        let value =
            node.expect_read(custom_values::read(node.value(), declared), custom_values::expected(declared), stand_in);
        fields.insert(name, value);
    }
    fields
}

pub fn of_definition(node: &Node, catalog: &Catalog) -> BTreeMap<Name, custom::Fields> {
    let no_fields = custom::Fields::new();
    let filled = node.named_entries().into_iter().filter_map(|(name, node)| {
        let declaration = node.refer("custom piece", &name, &catalog.pieces)?;
        // The type of a field whose default is wrong is not known.
        let are_types_known = !node.spot.is_incomplete(Section::Pieces);
        let given = custom_fields(&node, if are_types_known { &declaration.fields } else { &no_fields });
        let fields = declaration.fill(declaration.fields.clone(), &given);
        if let Err(problem) = &fields
            && are_types_known
        {
            node.error(problem);
        }
        Some((name, fields.ok()?))
    });
    filled.collect()
}
