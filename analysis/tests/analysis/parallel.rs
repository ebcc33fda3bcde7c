//! Only a query whose result cannot depend on the order of tied rows is sorted on several threads.

use analysis::parallel::Sorting;
use analysis::parse::parse;

use crate::support::{Database, SHOP};

#[test]
fn threads_are_used_only_where_ties_cannot_show() {
    let database = Database::new(&format!("{SHOP} CREATE TABLE words(word TEXT COLLATE NOCASE)"));
    let sorting = |sql| match Sorting::of(&parse(database.subject(), sql).unwrap(), sql) {
        Sorting::OneThread => None,
        Sorting::Parallel => Some(sql.to_owned()),
        Sorting::ParallelAs(sql) => Some(sql),
    };
    for sql in [
        "SELECT kind, sum(price) FROM products GROUP BY 1 ORDER BY 1",
        "SELECT kind, count(DISTINCT name) n FROM products GROUP BY kind ORDER BY n DESC LIMIT 2",
        "SELECT k, n - lag(n) OVER (ORDER BY k) FROM (SELECT kind k, count(*) n FROM products GROUP BY 1)",
    ] {
        assert_eq!(sorting(sql).as_deref(), Some(sql));
    }
    for sql in [
        "SELECT kind, group_concat(name) FROM products GROUP BY 1",
        "SELECT kind, name, max(price) FROM products GROUP BY 1",
        "SELECT kind, rank() OVER (ORDER BY count(*)) FROM products GROUP BY 1",
        "SELECT * FROM (SELECT kind FROM products GROUP BY 1 ORDER BY count(*))",
        "SELECT word FROM words GROUP BY 1",
        "SELECT name COLLATE NOCASE FROM products GROUP BY 1",
        "SELECT land, count(*) FROM sales GROUP BY 1",
    ] {
        assert_eq!(sorting(sql), None, "{sql}");
    }
    assert_eq!(
        sorting("SELECT kind, count(*) FROM products GROUP BY 1 ORDER BY 2 DESC; -- most first").as_deref(),
        Some("SELECT kind, count(*) FROM products GROUP BY 1 ORDER BY 2 DESC, 1, 2")
    );
}
