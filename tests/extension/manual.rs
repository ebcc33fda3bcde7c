use crate::support::assert_has;
use crate::support::host::Host;
use crate::support::manual::pages;

/// A page's `sql` blocks share one database. `--> ` gives a statement's rows, or its error.
#[test]
fn the_manuals_sql_gives_what_the_manual_says() {
    let mut checked = 0;
    for (page, blocks) in pages() {
        let (host, mut statement) = (Host::memory(), String::new());
        for line in blocks.iter().filter(|(language, _)| language == "sql").flat_map(|(_, code)| code.lines())
        {
            let (sql, expected) =
                line.split_once("--> ").map_or((line, None), |(sql, expected)| (sql, Some(expected)));
            statement += &format!("{sql}\n");
            if !sql.split("--").next().unwrap().trim_end().ends_with(';') {
                assert_eq!(expected, None, "{page:?}: {line}");
                continue;
            }
            let statement = std::mem::take(&mut statement);
            match expected {
                Some(expected) if let Some(error) = expected.strip_prefix("error: ") => {
                    assert_has(&host.error(&statement), error)
                }
                Some(rows) => assert_eq!(host.run(&statement), rows, "{page:?}: {statement}"),
                None => drop(host.run(&statement)),
            }
            checked += 1;
        }
    }
    assert!(checked > 20);
}
