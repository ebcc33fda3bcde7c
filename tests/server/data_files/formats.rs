//! What is particular to each format.

use std::sync::Arc;

use parquet::data_type::{ByteArrayType, Int32Type, Int64Type};
use parquet::file::writer::SerializedFileWriter;
use rust_xlsxwriter::{ExcelDateTime, Format, Workbook};
use serde_json::json;

use super::{read, refusal, table_names, write};
use crate::support::client::Client;
use crate::support::{Folder, assert_has};

#[test]
fn dialects_and_encodings_of_text_give_the_same_rows() {
    let rows = json!([["name", "n"], ["Zoë, Jr", 1], ["Bo", 2]]);
    let utf16: Vec<u8> =
        "\u{feff}name\tn\r\nZoë, Jr\t1\r\nBo\t2\r\n".encode_utf16().flat_map(u16::to_le_bytes).collect();
    for (name, content) in [
        ("t.csv", "\u{feff}name,n\r\n\"Zoë, Jr\",1\r\nBo,2".as_bytes()),
        ("t.csv", "name, n\r \"Zoë, Jr\", 1\r\rBo , 2\r".as_bytes()),
        ("t.CSV", "name;n\nZoë, Jr;1\n;\nBo;2\n".as_bytes()),
        ("t.csv", "name|n\nZoë, Jr|1\nBo|2\n".as_bytes()),
        ("t.tsv", &utf16),
        ("t.xls", &utf16),
    ] {
        assert_eq!(read(name, content).0, rows, "{name}: {}", String::from_utf8_lossy(content));
    }
    assert_eq!(
        read("t.tsv", "a\tb\n\"Al\" Y\t1\n\"x\t2\n").0,
        json!([["a", "b"], ["\"Al\" Y", 1], ["\"x", 2]])
    );
    assert_eq!(read("t.csv", "a,b\n\"Al \\\"Y\\\"\",1\n").0[1], json!(["Al \"Y\"", 1]));
    assert_eq!(read("t.csv", "a,b\n\"C:\\\",1\n").0[1], json!(["C:\\", 1]));

    let late = [&b"name,n\n"[..], &b"plain,1\n".repeat(20_000), b"M\xfcller aus K\xf6ln,2\n"].concat();
    assert_eq!(read("t.csv", late).0[20_001], json!(["Müller aus Köln", 2]));
}

#[test]
fn a_comma_in_the_values_is_not_taken_for_the_delimiter() {
    for (name, text, first_rows) in [
        (
            "t.csv",
            "Umsatz, 2026\nStadt;Betrag\nKöln;1.200,5\nBonn;80,25\nUlm;8,5\n",
            json!([["Stadt", "Betrag"], ["Köln", 1200.5]]),
        ),
        ("t.csv", "Name;Betrag, EUR\nA;1,5\nB;2,5\n", json!([["Name", "Betrag, EUR"], ["A", 1.5]])),
        ("t.csv", "id,tags\n1,a;b\n2,c;d\n", json!([["id", "tags"], [1, "a;b"]])),
        ("t.csv", "Betrag\n12,5\n13,75\n", json!([["Betrag"], [12.5]])),
        ("t.csv", "name\nDoe, Jane\nLee, Ann\n", json!([["name"], ["Doe, Jane"]])),
        ("t.tsv", "a\tb, c\nx\ty, z\n", json!([["a", "b, c"], ["x", "y, z"]])),
        ("t.tsv", "a\tb\n1\t\"x\n2\t5\"\n", json!([["a", "b"], [1, "\"x"]])),
    ] {
        assert_eq!(json!(read(name, text).0.as_array().unwrap()[..2]), first_rows, "{text}");
    }
}

#[test]
fn a_legacy_encoding_is_told_from_the_text() {
    for (bytes, value) in [
        (&b"\xa35.50"[..], json!(5.5)),
        (
            b"\xcc\xee\xf1\xea\xe2\xe0 \xe8 \xcd\xee\xe2\xee\xf1\xe8\xe1\xe8\xf0\xf1\xea",
            json!("Москва и Новосибирск"),
        ),
        (b"\x93\x8c\x8b\x9e\x82\xcc\x82\xb7\x82\xb5", json!("東京のすし")),
        (b"\xa3\xf3d\x9f i Bia\xb3ystok, Gda\xf1sk", json!("Łódź i Białystok, Gdańsk")),
    ] {
        let (rows, notes) = read("t.csv", [b"a,b\nx,\"", bytes, b"\"\n"].concat());
        assert_eq!(rows[1][1], value);
        assert_has(&notes, "the encoding was taken to be");
    }
}

#[test]
fn a_file_that_cannot_be_read_whole_is_refused_with_its_cause() {
    let wide = (0..2001).map(|number| format!("c{number}")).collect::<Vec<_>>().join(",");
    for (name, content, cause) in [
        ("t.csv", b"a,b\n1,\"x\n2,y\n3,z\n".to_vec(), "line 2 has a quote that does not close"),
        ("t.csv", b"a,b\n1,x\n2,\"y\n3,\"z\n".to_vec(), "line 3 has a quote that does not close"),
        (
            "t.csv",
            ["a,b\n", &"é,1\n".repeat(50_000)].concat().bytes().chain(*b"\xfc,2\n").collect(),
            "line 50002 is not UTF-8",
        ),
        ("t.csv", format!("a,b\n1,{}\n", "x".repeat(17 << 20)).into(), "line 2 has over 16 MiB"),
        ("t.csv", wide.into(), "over 2000 columns"),
        ("t.csv", b"".to_vec(), "it is empty"),
        ("t.csv", b"\x1f\x8b\x08\0".to_vec(), "gunzip"),
        ("t.jsonl", b"{\"a\": 1}\n{\"a\": NaN}\n".to_vec(), "line 2 column 7"),
        ("t.json", b"[{\"a\": 1, \"a\": 2}]".to_vec(), "the key \"a\" twice"),
        ("t.json", b"[{\"a\": 1}".to_vec(), "not valid JSON"),
        ("t.xlsx", b"PK\x03\x04 cut".to_vec(), "spreadsheet program"),
        ("t.xls", b"<html><table>".to_vec(), "web page"),
        ("t.parquet", b"PAR1 cut short".to_vec(), "write the file again"),
    ] {
        let message = refusal(name, content);
        assert!(message.contains(name) && message.contains(cause), "{message}");
    }

    let folder = Folder::new();
    #[cfg(unix)]
    {
        std::fs::File::create(folder.join("t.csv")).unwrap().set_len(3 << 30).unwrap();
        assert_has(&Client::start(&folder, &["t.csv"]).query_error("SELECT * FROM t"), "over 2 GiB");
    }
    write(&folder, "t.csv", format!("a,b\n1,{}\n", "x".repeat(1 << 20)));
    assert_eq!(
        Client::start(&folder, &["t.csv"]).query("SELECT length(b) FROM t")["rows"],
        json!([[1 << 20]])
    );
}

#[test]
fn json_keeps_every_key_and_every_digit() {
    let records = [
        r#"{"id": 1, "tags": ["a"], "ok": true}"#,
        r#"{"Id": 18446744073709551616, "id": 2, "ok": false, "zip": "00601"}"#,
    ];
    let rows = json!([
        ["id", "tags", "ok", "Id_2", "zip"],
        [1, "[\"a\"]", 1, null, null],
        [2, null, 0, "18446744073709551616", "00601"]
    ]);
    let array = format!("[{}]", records.join(","));
    for (name, content) in [
        ("t.jsonl", records.join("\r\n\n")),
        ("t.json", records.join("\n")),
        ("t.json", format!("\u{feff}{array}")),
        ("t.jsonl", array.clone()),
        ("t.json", format!(r#"{{"page": 1, "links": [], "data": {array}}}"#)),
    ] {
        assert_eq!(read(name, &content).0, rows, "{content}");
    }
    assert_has(&read("t.json", r#"{"page": 1, "data": [{"a": 1}]}"#).1, "were left out: page");
    assert_eq!(read("t.json", r#"{"a": 1, "b": {"c": 2}}"#).0, json!([["a", "b"], [1, "{\"c\": 2}"]]));

    let late_key = "{\"a\": 1}\n".repeat(6000) + "{\"b\": 2}";
    assert_eq!(read("t.ndjson", late_key).0[6001], json!([null, 2]));
}

#[test]
fn a_workbook_has_a_table_for_each_sheet_with_data() {
    let (folder, mut workbook) = (Folder::new(), Workbook::new());
    let sheet = workbook.add_worksheet().set_name("Q1 sales").unwrap();
    let date =
        |text| (ExcelDateTime::parse_from_str(text).unwrap(), Format::new().set_num_format("yyyy-mm-dd"));
    sheet.write(0, 1, "Sales").unwrap().write_row(2, 1, ["day", "units", "price", "zip", "paid"]).unwrap();
    for (row, day, price) in [(3, "2026-01-31", 2.0), (5, "2026-02-01", 2.5)] {
        let (day, format) = date(day);
        sheet
            .write_datetime_with_format(row, 1, day, &format)
            .unwrap()
            .write_row(row, 2, [f64::from(row), price])
            .unwrap();
        sheet.write(row, 4, "00601").unwrap().write(row, 5, row == 3).unwrap();
    }
    sheet.write(1_048_575, 16_383, 1).unwrap();
    workbook.add_worksheet().set_name("Empty").unwrap();
    workbook.add_worksheet().set_name("Other").unwrap().write(0, 0, "x").unwrap();
    workbook.save(folder.join("book.xlsx")).unwrap();

    let mut client = Client::start(&folder, &["book.xlsx"]);
    assert_eq!(table_names(&mut client), ["Other", "Q1 sales"]);
    assert_eq!(
        client.query("SELECT * FROM \"Q1 sales\"")["rows"],
        json!([["2026-01-31", 3, 2.0, "00601", 1], ["2026-02-01", 5, 2.5, "00601", 0]])
    );
    assert_has(&client.call("get_schema", json!({})).to_string(), "row 1048576 was taken for a footnote");
    assert_has(&client.query_error("SELECT * FROM book"), "The tables are");
    assert_eq!(table_names(&mut Client::start(&folder, &["."])), ["book_Other", "book_Q1 sales"]);
}

#[test]
fn parquet_keeps_its_own_types() {
    let schema = "message m { required binary code (STRING); required int32 day (DATE);
                  optional int64 at (TIMESTAMP(NANOS, false)); required int64 price (DECIMAL(9, 2)); }";
    let schema = Arc::new(parquet::schema::parser::parse_message_type(schema).unwrap());
    let mut bytes = Vec::new();
    let mut file = SerializedFileWriter::new(&mut bytes, schema, Default::default()).unwrap();
    let mut group = file.next_row_group().unwrap();
    for index in 0..4 {
        let mut column = group.next_column().unwrap().unwrap();
        match index {
            0 => column.typed::<ByteArrayType>().write_batch(&["1.10".into(), "2".into()], None, None),
            1 => column.typed::<Int32Type>().write_batch(&[0, 20_454], None, None),
            2 => column.typed::<Int64Type>().write_batch(&[1_500_000_000], Some(&[1, 0]), None),
            _ => column.typed::<Int64Type>().write_batch(&[1250, -5], None, None),
        }
        .unwrap();
        column.close().unwrap();
    }
    group.close().unwrap();
    file.close().unwrap();
    assert_eq!(
        read("t.parquet", bytes).0,
        json!([
            ["code", "day", "at", "price"],
            ["1.10", "1970-01-01", "1970-01-01 00:00:01.5", 12.5],
            ["2", "2026-01-01", null, -0.05]
        ])
    );
}

#[test]
fn an_sqlite_file_is_read_as_one_whatever_its_name() {
    let folder = Folder::new();
    folder.database("a.json", "CREATE TABLE t(x); INSERT INTO t VALUES (1)");
    assert_eq!(Client::start(&folder, &["a.json"]).query("SELECT x FROM t")["rows"], json!([[1]]));
}
