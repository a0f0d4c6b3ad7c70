//! CSV and TSV.

use std::io::Read;

use csv::{Reader, ReaderBuilder, StringRecord};

use super::number::Mark;
use super::{CellKind, MAX_BYTES, MAX_ROWS_ABOVE_HEADER, Sheet, Unreadable, is_blank, plain_name};

const SEPARATORS: [u8; 4] = [b',', b';', b'\t', b'|'];
/// Is read after the file. An unclosed quote swallows it, along with all the rows between.
const LAST_ROW: &str = "\0";

pub fn read(bytes: &[u8], key: &str) -> Result<Sheet, Unreadable> {
    if bytes.len() > MAX_BYTES {
        return Err(Unreadable::new(0, format!("this is larger than the limit of {} MiB", MAX_BYTES >> 20)));
    }
    let (text, _, is_malformed) = encoding_rs::UTF_8.decode(bytes);
    let line_of = |mark: char| 1 + text.chars().take_while(|c| *c != mark).filter(|c| *c == '\n').count();
    if text.contains('\0') {
        let problem = "this holds NUL bytes; save it as \"CSV UTF-8\", or as xlsx under a name that says so";
        return Err(Unreadable::new(line_of('\0'), problem));
    }
    if is_malformed {
        return Err(Unreadable::new(
            line_of(char::REPLACEMENT_CHARACTER),
            "this is not UTF-8; save it as \"CSV UTF-8\"",
        ));
    }
    let separator = separator(&text, key);
    let usual_mark = match separator {
        b',' => Some(Mark::Point),
        b';' => Some(Mark::Comma),
        _ => None,
    };
    let mut sheet = Sheet { usual_mark, ..Sheet::default() };
    let mut reader = reader(text.as_bytes().chain("\n".as_bytes()).chain(LAST_ROW.as_bytes()), separator);
    let (mut record, mut row) = (StringRecord::new(), 0);
    while reader.read_record(&mut record).map_err(|error| Unreadable::new(row + 1, error.to_string()))? {
        let start = record.position().map_or(0, |position| position.byte() as usize);
        row += 1 + empty_lines_at(&text, start);
        if record.len() == 1 && &record[0] == LAST_ROW {
            return Ok(sheet);
        }
        if let Some(written) = written_row(&text, start, reader.position().byte() as usize) {
            check_quotes(written, &record, char::from(separator)).map_err(|problem| Unreadable::new(row, problem))?;
        }
        for (column, field) in record.iter().enumerate() {
            sheet.push(row, column, field, CellKind::Typed)?;
        }
        if let Some(stored) = sheet.rows.last_mut().filter(|stored| stored.number as usize == row) {
            stored.fields = record.len() as u32;
        }
    }
    Err(Unreadable::new(row, "a quote opens in this row and is never closed"))
}

fn reader<R: Read>(bytes: R, separator: u8) -> Reader<R> {
    ReaderBuilder::new().delimiter(separator).has_headers(false).flexible(true).from_reader(bytes)
}

/// A row as the file has it, without line ends. `None` if an unclosed quote has carried it past the file's end.
fn written_row(text: &str, start: usize, end: usize) -> Option<&str> {
    let ends_at_added_newline = end == text.len() + 1;
    let end = if ends_at_added_newline { text.len() } else { end };
    Some(text.get(start..end)?.trim_matches(['\r', '\n']))
}

/// A program that quotes nothing may write a text that begins with a quote. The reader would take that for quoting.
fn check_quotes(written: &str, record: &StringRecord, separator: char) -> Result<(), &'static str> {
    if !written.contains('"') {
        return Ok(());
    }
    let looks_like_a_row = |line: &str| line.split(separator).count() == record.len();
    if record.len() > 1 && written.contains('\n') && written.lines().all(looks_like_a_row) {
        return Err(
            "a quote joins this row with the next, though each looks like a row; save the file as CSV, with quoting",
        );
    }
    let mut rest = written;
    for field in record {
        let mut length = field.len();
        if let Some(quoted) = rest.strip_prefix('"') {
            // Spaces after the closing quote have become part of the field.
            let text = field.trim_end_matches(' ').replace('"', "\"\"");
            let is_closed = quoted.strip_prefix(&text).is_some_and(|end| end.trim_start_matches(' ').starts_with('"'));
            if !is_closed {
                return Err("text follows a closing quote in this row; save the file as CSV, with quoting");
            }
            length += 2 + field.matches('"').count();
        }
        rest = rest.get(length + 1..).unwrap_or_default();
    }
    Ok(())
}

/// The reader passes over empty lines, and a spreadsheet counts them as rows.
fn empty_lines_at(text: &str, offset: usize) -> usize {
    let (before, mut rest) = text.as_bytes().split_at(offset.min(text.len()));
    if before.ends_with(b"\r") {
        rest = rest.strip_prefix(b"\n").unwrap_or(rest);
    }
    let mut lines = 0;
    while let Some(after) = [&b"\r\n"[..], b"\n", b"\r"].into_iter().find_map(|end| rest.strip_prefix(end)) {
        rest = after;
        lines += 1;
    }
    lines
}

/// The one under which some early row has `key` as a cell.
fn separator(text: &str, key: &str) -> u8 {
    let has_header = |separator: &u8| {
        let mut rows =
            reader(text.as_bytes(), *separator).into_records().map_while(Result::ok).take(MAX_ROWS_ABOVE_HEADER);
        rows.any(|row| row.len() > 1 && row.iter().any(|field| plain_name(field.trim_matches(is_blank)) == key))
    };
    SEPARATORS.into_iter().find(has_header).unwrap_or(b',')
}
