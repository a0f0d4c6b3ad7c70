//! xlsx

use std::io::{self, Cursor, Read};

use calamine::{DataRef, ExcelDateTime, Reader, SheetType, Xlsx};

use super::{CellKind, Sheet, Unreadable, column_letters};

type Workbook<'a> = Xlsx<Cursor<&'a [u8]>>;

fn not_a_workbook(error: impl std::fmt::Display) -> Unreadable {
    Unreadable::new(0, format!("this is no xlsx workbook, or it is damaged or has a password: {error}"))
}

fn too_large(max_bytes: usize) -> Unreadable {
    Unreadable::new(0, format!("this unpacks to more than the limit of {} MiB", max_bytes >> 20))
}

pub fn read(bytes: &[u8], max_bytes: usize) -> Result<Vec<Sheet>, Unreadable> {
    check_unpacked_size(bytes, max_bytes)?;
    let mut workbook = Workbook::new(Cursor::new(bytes)).map_err(not_a_workbook)?;
    let tabs = workbook.sheets_metadata().iter().filter(|tab| tab.typ == SheetType::WorkSheet);
    let mut sheets = Vec::new();
    let mut bytes_left = max_bytes;
    for tab in Vec::from_iter(tabs.map(|tab| tab.name.clone())) {
        let sheet = read_tab(&mut workbook, tab, bytes_left)?.ok_or_else(|| too_large(max_bytes))?;
        bytes_left -= sheet.text.len();
        sheets.push(sheet);
    }
    Ok(sheets)
}

/// An archive's own account of its sizes may be false, so this unpacks it.
fn check_unpacked_size(bytes: &[u8], max_bytes: usize) -> Result<(), Unreadable> {
    let mut archive = zip::ZipArchive::new(Cursor::new(bytes)).map_err(not_a_workbook)?;
    let mut bytes_left = max_bytes as u64;
    for index in 0..archive.len() {
        let mut part = archive.by_index(index).map_err(not_a_workbook)?.take(bytes_left + 1);
        let unpacked = io::copy(&mut part, &mut io::sink()).map_err(not_a_workbook)?;
        bytes_left = bytes_left.checked_sub(unpacked).ok_or_else(|| too_large(max_bytes))?;
    }
    Ok(())
}

/// `None` if its text is more than `max_bytes`. Many cells can share one long text.
fn read_tab(workbook: &mut Workbook, tab: String, max_bytes: usize) -> Result<Option<Sheet>, Unreadable> {
    let merged = workbook.merge_cells_by_sheet_name(&tab).map_err(not_a_workbook)?;
    let merged_down = merged.iter().filter(|range| range.end.0 > range.start.0);
    let merged_down = foldhash::HashMap::from_iter(merged_down.map(|range| (range.start, range.end)));
    let mut cells = workbook.worksheet_cells_reader(&tab).map_err(not_a_workbook)?;
    let mut sheet = Sheet::default();
    while let Some(cell) = cells.next_cell_with_formula_metadata().map_err(not_a_workbook)? {
        let (text, kind) = match (&cell.value, merged_down.get(&cell.pos)) {
            (DataRef::Empty, _) if cell.formula.is_some() => (
                "a formula with no saved result; open the file in a spreadsheet and save it".to_owned(),
                CellKind::Faulty,
            ),
            (DataRef::Empty, _) => continue,
            (_, Some((row, column))) => {
                let last = format!("{}{}", column_letters(*column as usize), u64::from(*row) + 1);
                (format!("merged with the rows below, down to {last}; give each row its own value"), CellKind::Faulty)
            }
            (value, None) => content(value),
        };
        sheet.push(cell.pos.0 as usize + 1, cell.pos.1 as usize, &text, kind)?;
        if sheet.text.len() > max_bytes {
            return Ok(None);
        }
    }
    Ok(Some(Sheet { tab: Some(tab), ..sheet }))
}

fn content(value: &DataRef) -> (String, CellKind) {
    match value {
        DataRef::Empty => (String::new(), CellKind::Typed),
        DataRef::String(text) | DataRef::DurationIso(text) => (text.clone(), CellKind::Typed),
        DataRef::SharedString(text) => ((*text).to_owned(), CellKind::Typed),
        DataRef::Bool(flag) => (flag.to_string(), CellKind::Typed),
        DataRef::Int(number) => (number.to_string(), CellKind::Number),
        DataRef::Float(number) => shown_number(*number),
        DataRef::DateTime(time) => (shown_time(time), CellKind::Date),
        DataRef::DateTimeIso(text) => (text.clone(), CellKind::Date),
        DataRef::Error(error) => (format!("the spreadsheet's error {error}"), CellKind::Faulty),
    }
}

/// A spreadsheet keeps 15 digits. Its sum of 0.1 and 0.2 is 0.3, and the end of a longer id is lost.
fn shown_number(number: f64) -> (String, CellKind) {
    let rounded: f64 = format!("{number:.14e}").parse().unwrap_or(number);
    if rounded.abs() > 1e15 {
        return (
            format!("{number:e}, of which a spreadsheet keeps only 15 digits; format the cell as text"),
            CellKind::Faulty,
        );
    }
    (rounded.to_string(), CellKind::Number)
}

fn shown_time(time: &ExcelDateTime) -> String {
    const LAST_DAY: f64 = 2_958_466.0;
    if !(0.0..LAST_DAY).contains(&time.as_f64()) {
        return time.as_f64().to_string();
    }
    let (year, month, day, hour, minute, second, _) = time.to_ymd_hms_milli();
    let time_of_day = format!("{hour:02}:{minute:02}:{second:02}");
    if time.as_f64() < 1.0 { time_of_day } else { format!("{year:04}-{month:02}-{day:02}T{time_of_day}") }
}
