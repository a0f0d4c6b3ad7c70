//! Picks one key's assignments out of an Unreal ini file. All else is skipped, whatever it holds.

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Operator {
    /// `Key=`
    Replace,
    /// `+Key=`
    AddIfAbsent,
    /// `.Key=`
    Add,
    /// `-Key=`
    Remove,
    /// `!Key=`
    Clear,
}

pub struct UnclosedBrace;

pub struct Assignment {
    pub line: usize,
    pub operator: Operator,
    /// Without comments, braces or continuation marks, but with its line breaks.
    pub value: Result<String, UnclosedBrace>,
}

/// The assignments to `key` in every `section` of that name, or `None` if there is no such section.
pub fn assignments(text: &str, section: &str, key: &str) -> Option<Vec<Assignment>> {
    let mut lines = (1..).zip(text.lines().map(str::trim));
    let (mut found, mut inside) = (None, false);
    while let Some((line, text)) = lines.next() {
        if let Some((name, _)) = text.strip_prefix('[').and_then(|rest| rest.split_once(']')) {
            inside = name.trim().eq_ignore_ascii_case(section);
            if inside {
                found.get_or_insert_with(Vec::new);
            }
            continue;
        }
        let (name, value) = text.split_once('=').unwrap_or((text, ""));
        let (operator, name) = match name.split_at_checked(1) {
            Some(("+", name)) => (Operator::AddIfAbsent, name),
            Some((".", name)) => (Operator::Add, name),
            Some(("-", name)) => (Operator::Remove, name),
            Some(("!", name)) => (Operator::Clear, name),
            _ => (Operator::Replace, name),
        };
        if let Some(found) = found.as_mut().filter(|_| inside && name.trim().eq_ignore_ascii_case(key)) {
            let value = join(value, lines.by_ref().map(|(_, text)| text));
            found.push(Assignment { line, operator, value });
        }
    }
    found
}

/// Follows a value over as many lines as its backslashes and braces carry it.
fn join<'a>(first: &'a str, rest: impl Iterator<Item = &'a str>) -> Result<String, UnclosedBrace> {
    let (mut value, mut braces) = (String::new(), 0usize);
    for line in std::iter::once(first).chain(rest) {
        let is_comment = line.starts_with(';');
        let (mut chars, mut quoted) = (line.chars().take_while(|_| !is_comment).peekable(), false);
        let mut kept = String::new();
        while let Some(c) = chars.next() {
            quoted ^= c == '"';
            match c {
                '/' if !quoted && chars.peek() == Some(&'/') => break,
                '{' if !quoted => braces += 1,
                '}' if !quoted && braces > 0 => braces -= 1,
                _ => kept.push(c),
            }
        }
        let continued = kept.trim_end().strip_suffix('\\');
        value += continued.unwrap_or(&kept);
        if continued.is_none() && braces == 0 && !is_comment {
            break;
        }
        value.push('\n');
    }
    if braces > 0 { Err(UnclosedBrace) } else { Ok(value) }
}
