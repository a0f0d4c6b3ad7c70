use std::io::{Cursor, Read, Write};

use jiff::tz::TimeZone;
use proptest::prelude::*;
use proptest::sample::Index;
use rust_xlsxwriter::{ExcelDateTime, Format as Style, Formula, Workbook};

use super::*;
use crate::rules::testing::{at, fuzz_cases, seeded};

fn csv(text: &str) -> Sheet {
    read(text.as_bytes(), Format::Delimited, "id", MAX_BYTES).unwrap().remove(0)
}

/// The body's cells, as `B2=text`.
fn listing(sheet: &Sheet) -> String {
    let cells = sheet.body().flat_map(|row| row.cells().map(move |cell| (row.number(), cell)));
    Vec::from_iter(cells.map(|(row, cell)| format!("{}{row}={}", column_letters(cell.column()), cell.raw()))).join(" ")
}

/// What `read` makes of the cell B2.
fn second_cell<T: ToString>(sheet: &Sheet, read: impl Fn(Cell) -> Result<T, Misread>) -> String {
    match read(sheet.body().next().unwrap().cell(1).unwrap()) {
        Ok(value) => value.to_string(),
        Err(Misread::Other) => "other".to_owned(),
        Err(Misread::Fault(fault)) => fault,
    }
}

/// A workbook whose cells are all text, from tabs that are written as CSV without quotes.
pub fn workbook(tabs: &[(&str, &str)]) -> Vec<u8> {
    let mut workbook = Workbook::new();
    for (name, text) in tabs {
        let tab = workbook.add_worksheet().set_name(*name).unwrap();
        for (row, line) in (0..).zip(text.lines()) {
            tab.write_row(row, 0, line.split(',')).unwrap();
        }
    }
    workbook.save_to_buffer().unwrap()
}

#[test]
fn rows_and_columns_are_those_that_a_spreadsheet_shows() {
    for (text, expected) in [
        ("id,n\na,1", "A2=a B2=1"),
        ("\u{feff}ID ;n\r\n\r\n a ;\"1;\r\n2\"\r\n;;\r\nb;\r\n", "A3=a B3=1;\r\n2 A5=b"),
        ("sep=;\nOur items, by id\n\nid;n\na;1,5", "A5=a B5=1,5"),
        ("n\tid\r\r1,5\ta\r", "A3=1,5 B3=a"),
        ("id\n\n\na", "A4=a"),
        ("id,n,m\n\"a \"\"b\"\" \" ,9\" nail,\"\"\"\"", "A2=a \"b\" B2=9\" nail C2=\""),
        ("name\na", ""),
    ] {
        assert_eq!(listing(&csv(text)), expected, "{text:?}");
    }
    let utf16 = Vec::from_iter("\u{feff}id\tn\né\t1".encode_utf16().flat_map(u16::to_le_bytes));
    assert_eq!(listing(&read(&utf16, Format::Delimited, "id", MAX_BYTES).unwrap()[0]), "A2=é B2=1");
    assert_eq!([0, 25, 26, 701, 702].map(column_letters), ["A", "Z", "AA", "ZZ", "AAA"]);
}

#[test]
fn what_would_lose_or_shift_cells_is_reported() {
    for (bytes, row, problem) in [
        (&b"id,n\na,\"big\nb,2\n"[..], 2, "never closed"),
        (b"id,n\na,caf\xe9", 2, "not UTF-8"),
        (b"id\tn\na\t\"Fear\nb\tx\nc\tthe end\"\n", 2, "joins this row with the next"),
        (b"id\tn\na\tx\nb\t\"Sting\" of old", 3, "text follows a closing quote"),
        (b"i\0d\0", 1, "NUL bytes"),
    ] {
        let found = read(bytes, Format::Delimited, "id", MAX_BYTES).err().unwrap();
        assert!(found.row == row && found.problem.contains(problem), "{found:?}");
    }
    let sheet = csv("id,n,note\na,1,234,\nb,1");
    assert_eq!(Vec::from_iter(sheet.body().map(|row| row.misfit().map(|it| it.is_short()))), [Some(false), Some(true)]);
}

#[test]
fn numbers_are_read_as_any_country_writes_them_or_not_at_all() {
    let doubt = "which may mean";
    for (separator, cell, below, whole, decimal) in [
        (',', "1,234.5", "", "other", "1234.5"),
        (';', "1.234,5", "", "other", "1234.5"),
        (';', "1\u{202f}234,0", "", "1234", "1234"),
        (';', "1'234.5", "", "other", "1234.5"),
        (',', "12,34,567", "", "1234567", "1234567"),
        (',', "−0,125", "", "other", "-0.125"),
        (';', "12,5 %", "", "other", "0.125"),
        (',', "1E+12", "", "1000000000000", "1000000000000"),
        (',', "1.23457E+11", "", "has rounded", "123457000000"),
        (',', "1,234", "", "1234", doubt),
        (',', "1.000", "", doubt, "1"),
        (';', "1.234", "", "1234", doubt),
        (';', "1,234", "", doubt, "1.234"),
        ('\t', "1.234", "", doubt, doubt),
        ('\t', "1.234", "0.5", "other", "1.234"),
        (',', "1.234", "0,5", "1234", "1234"),
        (',', "100%", "", "other", "1"),
        (',', "1,23,4", "", "other", "other"),
        (',', "5 gold", "", "other", "other"),
        (',', "-", "", "other", "other"),
        (',', "#DIV/0!", "", "error #DIV/0!", "error #DIV/0!"),
    ] {
        let sheet = csv(&format!("id{separator}n\na{separator}\"{cell}\"\nb{separator}\"{below}\""));
        let found = [second_cell(&sheet, |it| it.whole()), second_cell(&sheet, |it| it.decimal())];
        for (found, expected) in found.iter().zip([whole, decimal]) {
            assert!(found == expected || (expected.contains(' ') && found.contains(expected)), "{cell}: {found}");
        }
    }
}

#[test]
fn a_file_that_shows_another_mark_than_its_separator_suggests_gets_no_guess() {
    assert!(second_cell(&csv("id;n;m\na;12.000;0.500"), |it| it.whole()).contains("may mean 12 or 12000"));
    assert!(second_cell(&csv("id,n\na,1.2E+11"), |it| it.exact_whole()).contains("has rounded"));
}

#[test]
fn instants_need_an_offset_or_a_zone() {
    let noon = at("2027-03-01T12:00:00Z").to_string();
    let berlin = TimeZone::get("Europe/Berlin").unwrap();
    for (cell, zone, expected) in [
        ("2027-03-01 12:00:00+00", None, noon.as_str()),
        ("2027-03-01 17:30:00.000 +05:30", None, &noon),
        ("2027-03-01 12:00:00 UTC", None, &noon),
        (&noon, None, &noon),
        (&noon[..10], None, &noon),
        ("2027-03-01 13:00", Some(&berlin), &noon),
        ("2027-03-01 13:00", None, "names no time zone"),
        ("2027-10-31 02:30", Some(&berlin), "skips or repeats"),
        ("01/03/2027", Some(&berlin), "other"),
        ("1700000000000000", None, "other"),
        ("20270301100000", None, "other"),
        ("46447", Some(&berlin), "other"),
    ] {
        let found = second_cell(&csv(&format!("id,at\na,{cell}")), |it| it.instant(zone, "name one"));
        assert!(found.contains(expected), "{cell}: {found}");
    }
}

#[test]
fn a_workbooks_cells_are_read_as_they_show() {
    let mut workbook = Workbook::new();
    let tab = workbook.add_worksheet();
    let date = Style::new().set_num_format("yyyy-mm-dd hh:mm");
    tab.write(1, 0, "id")
        .unwrap()
        .write(2, 0, 0.1 + 0.2)
        .unwrap()
        .write(2, 1, 1.234)
        .unwrap()
        .write(2, 2, true)
        .unwrap();
    tab.write(2, 3, Formula::new("=1+1").set_result("2")).unwrap();
    tab.write_with_format(2, 4, ExcelDateTime::from_hms(4, 30, 0).unwrap(), &date).unwrap();
    tab.write_with_format(3, 0, ExcelDateTime::from_ymd(2027, 1, 2).unwrap(), &date).unwrap();
    tab.write(3, 1, 76_561_198_000_000_001_f64).unwrap();
    tab.write(3, 2, Formula::new("=1/0").set_result("#DIV/0!")).unwrap();
    tab.merge_range(3, 3, 5, 3, "weapon", &Style::new()).unwrap();
    let sheet = read(&workbook.save_to_buffer().unwrap(), Format::Workbook, "id", MAX_BYTES).unwrap().remove(0);
    let [sound, faulty] = [1, 2].map(|index| Vec::from_iter(sheet.row(index).cells().map(Cell::text)));
    assert_eq!(sound, ["0.3", "1.234", "true", "2", "04:30:00"].map(Ok));
    assert_eq!(second_cell(&sheet, |it| it.decimal()), "1.234");
    assert_eq!(faulty.len(), 4);
    for (found, expected) in faulty.iter().zip(["is the date 2027-01-02", "only 15 digits", "#DIV/0!", "down to D6"]) {
        assert!(matches!(found, Err(Misread::Fault(fault)) if fault.contains(expected)), "{found:?}");
    }
}

#[test]
fn a_workbook_that_unpacks_to_too_much_is_refused() {
    let row = format!("{}\n", "x".repeat(30_000));
    for text in [String::from_iter((0..50).map(|number| format!("{number}{row}"))), row.repeat(50)] {
        let bytes = workbook(&[("items", &text)]);
        assert!(bytes.len() < 20_000 && read(&bytes, Format::Workbook, "id", 2 << 20).is_ok());
        assert!(read(&bytes, Format::Workbook, "id", 1 << 20).err().unwrap().problem.contains("limit of 1 MiB"));
    }
}

/// A workbook with a stretch of one part's XML replaced.
fn damaged_workbook(part: Index, at: Index, length: usize, replacement: &str) -> Vec<u8> {
    let sound = workbook(&[("items", "id,n\na,1\nb,2")]);
    let mut archive = zip::ZipArchive::new(Cursor::new(sound)).unwrap();
    let mut damaged = zip::ZipWriter::new(Cursor::new(Vec::new()));
    let victim = *part.get(&["xl/worksheets/sheet1.xml", "xl/sharedStrings.xml", "xl/workbook.xml", "xl/styles.xml"]);
    for index in 0..archive.len() {
        let mut part = archive.by_index(index).unwrap();
        let (name, mut xml) = (part.name().unwrap().to_string(), Vec::new());
        part.read_to_end(&mut xml).unwrap();
        if name == victim {
            let at = at.index(xml.len());
            xml.splice(at..xml.len().min(at + length), replacement.bytes());
        }
        let stored = zip::write::SimpleFileOptions::default().compression_method(zip::CompressionMethod::Stored);
        damaged.start_file(name, stored).unwrap();
        damaged.write_all(&xml).unwrap();
    }
    damaged.finish().unwrap().into_inner()
}

proptest! {
    #![proptest_config(seeded(fuzz_cases(200)))]

    #[test]
    fn a_damaged_workbook_gives_an_error_or_cells_with_text(
        part: Index,
        at: Index,
        length in 0..4usize,
        replacement in "|[<>\"/:]|[0-9]{1,12}|[A-Z]{1,9}",
    ) {
        match read(&damaged_workbook(part, at, length, &replacement), Format::Workbook, "id", MAX_BYTES) {
            Ok(sheets) => prop_assert!(sheets.iter().flat_map(Sheet::body).flat_map(Row::cells).all(|it| !it.raw().is_empty())),
            Err(unreadable) => prop_assert!(!unreadable.problem.is_empty()),
        }
    }
}

proptest! {
    #![proptest_config(seeded(500))]

    #[test]
    fn a_number_reads_back_from_every_notation(whole in 0..10_000_000_000i64, cents in 1..100i64, notation in 0..4usize) {
        let (gap, mark) = [(",", '.'), (".", ','), ("\u{a0}", ','), ("'", '.')][notation];
        let digits = whole.to_string();
        let groups = Vec::from_iter(digits.as_bytes().rchunks(3).rev().map(String::from_utf8_lossy));
        let sheet = csv(&format!("id\tn\na\t{}{mark}{cents:02}", groups.join(gap)));
        let expected = crate::rules::Decimal::new(whole * 100 + cents, 2);
        prop_assert_eq!(second_cell(&sheet, |it| it.decimal()), expected.to_string());
    }
}
