//! Finding the table in a file, and the types of its columns.

use serde_json::{Value, json};

use super::{read, write};
use crate::support::client::Client;
use crate::support::{Folder, assert_has};

/// The values of a column with these cells.
#[track_caller]
fn column(cells: &[&str]) -> Value {
    let rows: String = cells.iter().map(|cell| format!("x,\"{cell}\",y\n")).collect();
    let (rows, _) = read("t.csv", format!("a,b,c\n{rows}"));
    rows.as_array().unwrap()[1..].iter().map(|row| row[1].clone()).collect()
}

#[test]
fn a_column_is_converted_if_all_of_it_reads_in_one_way() {
    for (cells, values) in [
        (&["1", "-20", "NA", "", "-", "--"][..], json!([1, -20, null, null, null, null])),
        (&["1", "2.5", "1e3", "#DIV/0!"], json!([1.0, 2.5, 1000.0, null])),
        (&["1,200", "35"], json!([1200, 35])),
        (&["12,5", "1.200"], json!([12.5, 1200.0])),
        (&["$1,200.50", "($3.00)", "0"], json!([1200.5, -3.0, 0.0])),
        (&["1\u{a0}200,5 €", "−3", "4-"], json!([1200.5, -3.0, -4.0])),
        (&["7%", "12.5%"], json!([7.0, 12.5])),
        (&["1/31/2026", "2/1/2026", "n/a"], json!(["2026-01-31", "2026-02-01", null])),
        (&["31/01/2026", "02/01/2026"], json!(["2026-01-31", "2026-01-02"])),
        (&["01.02.2026", "3 Feb 2026"], json!(["2026-02-01", "2026-02-03"])),
        (&["1/31/2026 3:04 PM", "2/1/2026"], json!(["2026-01-31 15:04:00", "2026-02-01 00:00:00"])),
    ] {
        assert_eq!(column(cells), values, "{cells:?}");
    }
    for cells in [
        &["00601", "12345"][..],
        &["12345678901234567890", "1"],
        &["9007199254740993", "0.5"],
        &["+4930123456", "+15551234567"],
        &["2310009E13", "5"],
        &["192.168.100.101", "172.217.160.142"],
        &["1,200.5", "3,5"],
        &["$5", "€5"],
        &["7%", "0.5"],
        &["1", "2", "three", "NA"],
        &["NA", "US"],
        &["01/02/2026", "03/04/2026"],
        &["1/31/2026", "31/1/2026"],
        &["2/30/2026", "1/31/2026"],
        &["1/31/26", "2/1/26"],
        &["2026-01-02T03:04:05+02:00", "2026-01-03T00:00:00Z"],
    ] {
        assert_eq!(column(cells), json!(cells));
    }
}

#[test]
fn the_last_row_has_its_say_in_a_type() {
    let rows: String = (1..=6000).map(|number| format!("{number},{number},{number}\n")).collect();
    let (rows, notes) = read("t.csv", format!("a,b,c\n{rows}0.5,007,3\n"));
    assert_eq!((&rows[1], &rows[6001]), (&json!([1.0, "1", 1]), &json!([0.5, "007", 3])));
    assert_has(&notes, "b: kept as text, since row 6002 has no plain number");
}

#[test]
fn a_german_excels_csv_reads_as_a_clean_one() {
    let clean = "Stadt,Tag,Umsatz,Stück\nKöln,2026-02-01,1200.50,1200\nMünchen,2026-03-04,80.25,3\n";
    let german = b"Ums\xe4tze 2026;;;\r\n;;;\r\nStadt;Tag;Umsatz;St\xfcck\r\nK\xf6ln;01.02.2026;1.200,50 \x80;1.200\r\nM\xfcnchen;04.03.2026;80,25 \x80;3\r\n";
    let (rows, notes) = read("t.csv", german);
    assert_eq!(rows, read("t.csv", clean).0);
    assert_has(&notes, "row 1 was taken for a title: \"Umsätze 2026\"");

    let folder = Folder::new();
    write(&folder, "t.csv", german);
    let schema = Client::start(&folder, &["t.csv"]).call("get_schema", json!({})).to_string();
    for part in ["windows-1252", "taken for a title", "in the style of 1.234,5; in €", "from day-first ones"]
    {
        assert_has(&schema, part);
    }
}

#[test]
fn titles_totals_and_footnotes_are_left_out_and_named() {
    let table = "name,city,age\nAnn,Oslo,30\nBo,Rome,41\n";
    let rows = read("t.csv", table).0;
    for (above, below, note) in [
        ("Staff\n", "", "row 1 was taken for a title"),
        ("Made:,2026-01-02\nBy:,HR\n\n", "", "rows 1 to 2 were taken for a title"),
        ("Made,2026-01-02\nBy,HR\n", "", "rows 1 to 2 were taken for a title"),
        ("Staff,,\nas,,of\nMay,,\n", "", "rows 1 to 3 were taken for a title"),
        ("", "Total,,71\n", "row 4 was taken for a total"),
        ("", "Source: HR,,\n", "row 4 was taken for a footnote"),
        ("", "Total,,71\n\nAges in years\n", "row 6 was taken for a footnote"),
        ("", "Some\n,,notes\n", "rows 4 to 5 were taken for a footnote"),
        ("", "name,city,age\n", "repeat the header"),
    ] {
        let (found, notes) = read("t.csv", format!("{above}{table}{below}"));
        assert_eq!(found, rows, "{above}{below}");
        assert_has(&notes, note);
    }
}

#[test]
fn a_row_that_could_be_data_is_kept() {
    for (text, rows) in [
        (
            "a,b,c\n1,2,3\n4,5,6\n7,8,9,10\n",
            json!([["a", "b", "c", "column4"], [1, 2, 3, null], [4, 5, 6, null], [7, 8, 9, 10]]),
        ),
        (
            "a,b,c\nx,,\ny,z,w\nq,,\n",
            json!([["a", "b", "c"], ["x", null, null], ["y", "z", "w"], ["q", null, null]]),
        ),
        (
            "a,b,c\nx,y,1\nz,w,2\nq\n",
            json!([["a", "b", "c"], ["x", "y", 1], ["z", "w", 2], ["q", null, null]]),
        ),
        ("a,b\nShell,1\nBP,2\nTotal,9\n", json!([["a", "b"], ["Shell", 1], ["BP", 2], ["Total", 9]])),
        ("a,,c\nx,y,z\nq,r,s\n", json!([["a", "column2", "c"], ["x", "y", "z"], ["q", "r", "s"]])),
        (
            ",b,,B\n1,x,2,y\n3,z,4,w\n",
            json!([["column1", "b", "column3", "B_2"], [1, "x", 2, "y"], [3, "z", 4, "w"]]),
        ),
        ("1,2,x\n4,5,y\n", json!([["column1", "column2", "column3"], [1, 2, "x"], [4, 5, "y"]])),
        (",price\n0,1.5\n1,2.5\n", json!([["column1", "price"], [0, 1.5], [1, 2.5]])),
        (",city\nAnn,Rome\nBo,Oslo\n", json!([["column1", "city"], ["Ann", "Rome"], ["Bo", "Oslo"]])),
        ("Ann,NA\nBo,3\n", json!([["column1", "column2"], ["Ann", null], ["Bo", 3]])),
        ("size,36,38,40\nshirt,1,2,4\n", json!([["size", "36", "38", "40"], ["shirt", 1, 2, 4]])),
        (
            "id,a,b,c\n1,x,3,4\n2,y,5,6\nX3,z,,\n",
            json!([["id", "a", "b", "c"], ["1", "x", 3, 4], ["2", "y", 5, 6], ["X3", "z", null, null]]),
        ),
        ("Account,12345\nUnit,USD\n\nname,n\nx,1\ny,2\n", json!([["name", "n"], ["x", 1], ["y", 2]])),
        ("a\n1\n\"\"\n3\n", json!([["a"], [1], [null], [3]])),
        ("ids,v,version\n\"1,2\",1.250,1.10\n", json!([["ids", "v", "version"], [1.2, 1.25, "1.10"]])),
        ("land,2025,2026\nPeru,5,6\n", json!([["land", "2025", "2026"], ["Peru", 5, 6]])),
        (
            "city\nNew York\nLos Angeles\n\nSan Jose\n",
            json!([["city"], ["New York"], ["Los Angeles"], ["San Jose"]]),
        ),
    ] {
        assert_eq!(read("t.csv", text).0, rows, "{text}");
    }
}

#[test]
fn any_table_survives_a_round_trip_through_csv() {
    let mut random = fastrand::Rng::with_seed(7);
    let pieces = ["a", "é", "\"", ",", ";", "\n", "\r\n", "x y", "'", "\t", "|", "漢"];
    for _ in 0..crate::support::scaled(15) {
        let mut cell = || {
            format!(
                "w{}z",
                (0..random.usize(..4)).map(|_| pieces[random.usize(..pieces.len())]).collect::<String>()
            )
        };
        let mut rows = vec![["one", "two", "three"].map(String::from)];
        rows.extend((0..8).map(|_| [cell(), cell(), cell()]));
        let quoted = |cell: &String| {
            if cell.contains(['"', ',', '\n']) {
                format!("\"{}\"", cell.replace('"', "\"\""))
            } else {
                cell.clone()
            }
        };
        let text: String = rows.iter().map(|row| row.each_ref().map(quoted).join(",") + "\r\n").collect();
        assert_eq!(read("t.csv", &text).0, json!(rows), "{text:?}");
    }
}
