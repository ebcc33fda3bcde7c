//! What a question's context holds, and how it reads as a prompt.

use crate::support::{Database, SHOP, assert_has};

#[test]
fn stored_values_are_found_however_the_question_spells_them() {
    let shop = Database::shop();
    for (question, column, value) in [
        ("who bought CREME BRULEE?", "products.name", "Crème brûlée"),
        ("What did Zoe order?", "customers.name", "Zoë Ålund"),
        ("How many customers live in the United States?", "customers.country", "USA"),
        ("list the drinks", "products.kind", "drink"),
        ("anything savory?", "products.kind", "savoury"),
    ] {
        let best = shop.context(question).values.remove(0);
        assert_eq!((best.column.as_str(), best.value.as_str()), (column, value), "{question}");
    }
    assert!(shop.context("is there no '\"; -- such thing").values.is_empty());
}

#[test]
fn the_relevant_tables_come_with_the_joins_between_them() {
    let noise: String =
        (0..400).map(|number| format!("CREATE TABLE sensor{number}(reading REAL);")).collect();
    let context = Database::new(&format!("{SHOP} {noise}")).context("Which customers bought a Scone?");
    let tables: Vec<&str> = context.tables.iter().map(|table| table.name.as_str()).collect();
    for needed in ["customers", "orders", "order lines", "products"] {
        assert!(tables.contains(&needed), "{tables:?}");
    }
    assert!(tables.iter().all(|table| !table.starts_with("sensor")));
    assert!(context.other_tables.contains(&"sensor0".into()));
    assert!(context.joins.contains(&"\"order lines\".order_id = orders.id".into()), "{:?}", context.joins);
}

#[test]
fn a_schema_that_fits_is_sent_whole_and_one_that_does_not_says_that_nothing_matched() {
    let tables = |count| -> String {
        (0..count)
            .map(|number| format!("CREATE TABLE t{number}(id INTEGER PRIMARY KEY, name TEXT);"))
            .collect()
    };
    let small = Database::new(&tables(20)).context("Revenue per month");
    assert_eq!((small.tables.len(), small.more), (20, None));
    assert_has(
        &Database::new(&tables(400)).context("Revenue per month").more.unwrap(),
        "No word of the question matched",
    );
}

#[test]
fn a_rare_word_counts_for_more_than_a_year_that_every_table_has() {
    let noise: String =
        (0..10).map(|number| format!("CREATE TABLE t{number} AS SELECT '2010' AS yr;")).collect();
    let database = Database::new(&format!("{noise} CREATE TABLE teams AS SELECT 'New York Yankees' AS name"));
    for question in ["Yankees payroll in 2010", "what did the yankees pay in 2010"] {
        assert_eq!(database.context(question).tables[0].name, "teams");
    }
}

#[test]
fn a_note_makes_its_table_relevant() {
    let context =
        Database::shop().with_note("orders/freight", "the cost of postage").context("total postage");
    assert_eq!(context.tables[0].name, "orders");
    assert_has(&context.tables[0].columns.concat(), "the cost of postage");
}

#[test]
fn the_prompt_is_ddl_with_comments() {
    let database = Database::new(
        "CREATE TABLE towns(id INTEGER PRIMARY KEY, name TEXT); INSERT INTO towns VALUES (1, 'Lima');
         CREATE TABLE visits(town REFERENCES towns, days, CHECK (days > 0))",
    );
    let database = database.with_note("towns", "Capitals\nonly").with_note("towns/name", "in English");
    assert_eq!(
        database.prompt("Which town is lima?"),
        "\
Tables:
CREATE TABLE towns ( -- Capitals
  -- only
  id INTEGER PRIMARY KEY, -- one of 1
  name TEXT, -- one of 'Lima' -- in English
);
CREATE TABLE visits (
  town REFERENCES towns(id),
  days,
  CHECK (days > 0),
);

Tables join on:
visits.town = towns.id

Stored values that the question may mean:
towns.name = 'Lima'

"
    );
}

#[test]
fn a_semicolon_in_a_default_a_check_or_a_note_reaches_the_prompt_intact() {
    let database = Database::new(
        "CREATE TABLE t(tags TEXT DEFAULT 'a; b' CHECK (tags <> '; '), other, CHECK (other <> 'x; y'));
         INSERT INTO t VALUES ('c; d', NULL)",
    );
    let prompt = database.with_note("t/other", "unused; ignore it").prompt("tags");
    assert_has(&prompt, "  tags TEXT DEFAULT 'a; b' CHECK (tags <> '; '), -- one of 'c; d'\n");
    assert_has(&prompt, "  other, -- always NULL -- unused; ignore it\n");
    assert_has(&prompt, "  CHECK (other <> 'x; y'),\n");
}
