//! Characters that show as nothing, or as a space. Editors, secret stores and chat programs add them to what people copy.

pub fn is_invisible(c: char) -> bool {
    c.is_whitespace()
        || c.is_control()
        || matches!(c, '\u{ad}' | '\u{200b}'..='\u{200f}' | '\u{202a}'..='\u{202e}' | '\u{2060}'..='\u{2069}' | '\u{feff}')
}

pub fn trimmed(text: &str) -> &str {
    text.trim_matches(is_invisible)
}

/// Names the first such character other than a plain space. It does not quote `text`, which may be a secret.
pub fn check_visible(what: &str, text: &str) -> anyhow::Result<()> {
    match text.chars().enumerate().find(|(_, c)| *c != ' ' && is_invisible(*c)) {
        Some((before, c)) => {
            anyhow::bail!("{what} holds the invisible character U+{:04X}, after {before} others", u32::from(c))
        }
        None => Ok(()),
    }
}

/// `text` on one line, with whatever could steer a terminal or reorder the line spelt out.
pub fn inert(text: &str) -> String {
    let steers = |c: char| {
        c.is_control() || matches!(c, '\u{202a}'..='\u{202e}' | '\u{2066}'..='\u{2069}' | '\u{2028}' | '\u{2029}')
    };
    text.chars().map(|c| if steers(c) { c.escape_default().to_string() } else { c.to_string() }).collect()
}
