//! Unreal's text form of structs, arrays and maps: `(Name=value, (nested), "quoted")`.

use std::fmt;

use crate::catalog::MAX_DEPTH;

pub struct Value<'a> {
    pub line: usize,
    pub name: Option<&'a str>,
    pub body: Body<'a>,
}

pub enum Body<'a> {
    Word(&'a str),
    Group(Vec<Value<'a>>),
}

/// A spelling without the differences that Unreal ignores: spaces, quotes and letter case.
impl fmt::Display for Value<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}=", self.name.unwrap_or_default().to_lowercase())?;
        match &self.body {
            Body::Word(word) => write!(f, "{:?}", word.to_lowercase()),
            Body::Group(values) => {
                f.write_str("(")?;
                values.iter().try_for_each(|value| write!(f, "{value},"))?;
                f.write_str(")")
            }
        }
    }
}

/// A line and what is wrong on it.
pub type Problem = (usize, String);

pub fn parse(text: &str, line: usize) -> Result<Value<'_>, Problem> {
    let mut parser = Parser { rest: text, line };
    let value = parser.value(0)?;
    match parser.peek() {
        None => Ok(value),
        Some(')') => Err((parser.line, "a closing parenthesis has no opening one".to_owned())),
        Some(other) => Err((parser.line, format!("unexpected {other:?} after the value"))),
    }
}

struct Parser<'a> {
    rest: &'a str,
    line: usize,
}

impl<'a> Parser<'a> {
    fn take_until(&mut self, stop: impl Fn(char) -> bool) -> &'a str {
        let (taken, rest) = self.rest.split_at(self.rest.find(stop).unwrap_or(self.rest.len()));
        self.line += taken.matches('\n').count();
        self.rest = rest;
        taken
    }

    fn peek(&mut self) -> Option<char> {
        self.take_until(|c| !c.is_whitespace());
        self.rest.chars().next()
    }

    fn eat(&mut self, mark: char) -> bool {
        self.peek();
        self.rest.strip_prefix(mark).map(|rest| self.rest = rest).is_some()
    }

    fn value(&mut self, depth: usize) -> Result<Value<'a>, Problem> {
        self.peek();
        let line = self.line;
        Ok(match self.body(depth)? {
            Body::Word(name) if self.eat('=') => Value { line, name: Some(name), body: self.body(depth)? },
            body => Value { line, name: None, body },
        })
    }

    fn body(&mut self, depth: usize) -> Result<Body<'a>, Problem> {
        if self.eat('(') {
            return self.group(depth + 1).map(Body::Group);
        }
        if !self.eat('"') {
            return Ok(Body::Word(self.take_until(|c| "(),=\"\n".contains(c)).trim()));
        }
        let word = self.take_until(|c| c == '"' || c == '\n');
        self.rest = self.rest.strip_prefix('"').ok_or((self.line, "unclosed quotation mark".to_owned()))?;
        Ok(Body::Word(word))
    }

    fn group(&mut self, depth: usize) -> Result<Vec<Value<'a>>, Problem> {
        let opened = self.line;
        if depth > MAX_DEPTH {
            return Err((opened, format!("parentheses are nested more than {MAX_DEPTH} deep")));
        }
        let mut values = Vec::new();
        while !self.eat(')') {
            values.push(self.value(depth)?);
            match self.peek() {
                None => return Err((opened, "unclosed parenthesis".to_owned())),
                Some(',' | ')') => drop(self.eat(',')),
                Some(other) => {
                    return Err((self.line, format!("expected a comma or a closing parenthesis, found {other:?}")));
                }
            }
        }
        Ok(values)
    }
}
