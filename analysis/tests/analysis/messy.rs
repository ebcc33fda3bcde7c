//! Imported data, with markers and numbers as text: its description, and more cases than the rules' examples have.

use analysis::explain::explain;
use analysis::parse::parse;
use rusqlite::types::Value;

use crate::support::{Database, Mangler, assert_has, sorted};

const DELAYS: &str = "CREATE TABLE t(team TEXT, delay TEXT);
    INSERT INTO t VALUES ('a', '5'), ('a', '20'), ('b', '35'), ('b', 'NA'), ('c', 'NA')";
const TYPED: &str = "CREATE TABLE t(n INTEGER, day TEXT);
    INSERT INTO t VALUES (10, '2020-03-01'), (30, '2020-01-01'), ('', ''), (NULL, NULL)";
const LATE_MARKERS: &str =
    "CREATE TABLE t(d TEXT); WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE i < 9000)
    INSERT INTO t SELECT iif(i = 8999, 'NA', '10') FROM n";
const PRICES: &str = "CREATE TABLE t(price TEXT); INSERT INTO t VALUES ('$1,200.50'), ('$99.50'), ('')";
const EVENTS: &str =
    "CREATE TABLE ev(ts INTEGER); INSERT INTO ev VALUES (1369142951405), (1372986250254), (1378986250254)";
const VISITS: &str = "CREATE TABLE visits(firefox INTEGER, chrome INTEGER, apple INTEGER, ZDATE REAL);
    INSERT INTO visits VALUES (1700000000000000, 13344473600000000, 721692800000000000, 721692800.0)";
const SLASHES: &str = "CREATE TABLE w(date TEXT, mm REAL);
    INSERT INTO w VALUES ('2014/01/01', 1), ('2014/02/01', 2), ('2014/08/01', 4), ('2015/02/01', 8), ('2013/02/01', 16)";
const PARTS: &str = "CREATE TABLE t(y TEXT, m TEXT, d TEXT); INSERT INTO t VALUES ('2013', '1', '1'), ('2013', '7', '4'), ('2013', '12', '25')";
const TRIPS: &str = "CREATE TABLE trips(dest TEXT, carrier TEXT, day TEXT, year TEXT, km TEXT);
    INSERT INTO trips VALUES ('SJU', 'DL', 'mon', '2013', '1'), ('SJU', 'DL', 'tue', '2013', '2'), ('ORD', 'UA', 'mon', '2013', '4'),
                             ('ORD', 'UA', 'tue', '2013', '8'), ('LAX', 'UA', 'mon', '2013', '16');
    CREATE TABLE ports(faa TEXT, name TEXT); INSERT INTO ports VALUES ('ORD', 'Chicago'), ('LAX', 'Los Angeles'), ('BOS', 'Boston');
    CREATE TABLE airlines(carrier TEXT, title TEXT, year TEXT);
    INSERT INTO airlines VALUES ('DL', 'Delta Air Lines', '2013'), ('UA', 'United', '1926');
    CREATE TABLE weather(dest TEXT, day TEXT, sky TEXT);
    INSERT INTO weather VALUES ('SJU', 'mon', 'sun'), ('SJU', 'tue', 'rain'), ('ORD', 'mon', 'rain'), ('ORD', 'tue', 'sun'), ('LAX', 'mon', 'sun')";
const RENTALS: &str = "CREATE TABLE cust(id INTEGER PRIMARY KEY); INSERT INTO cust VALUES (1);
    CREATE TABLE film(id INTEGER PRIMARY KEY, title TEXT); INSERT INTO film VALUES (1, 'A'), (2, 'B'), (3, 'C');
    CREATE TABLE copy(id INTEGER PRIMARY KEY, film INT REFERENCES film); INSERT INTO copy VALUES (1, 1), (2, 1), (3, 3);
    CREATE TABLE rent(id INTEGER PRIMARY KEY, cust INT REFERENCES cust, copy INT REFERENCES copy, out TEXT, back TEXT);
    INSERT INTO rent VALUES (1, 1, 1, '2005-05-01 08:00:00', '2005-05-04 20:00:00'), (2, 1, 3, '2005-08-01 08:00:00', '2005-08-02 08:00:00');
    CREATE TABLE pay(id INTEGER PRIMARY KEY, cust INT REFERENCES cust, rent INT REFERENCES rent, amt REAL);
    INSERT INTO pay VALUES (1, 1, 1, 5), (2, 1, 2, 7)";
const CITIES: &str = "CREATE TABLE t(city TEXT); INSERT INTO t VALUES ('Oslo'), ('Oslo'), ('Oslo'), ('oslo '), ('Lima'), ('Lima')";
const LEDGER: &str = "CREATE TABLE t(item TEXT, paid TEXT, spent TEXT, off TEXT, euros TEXT, signed TEXT);
    INSERT INTO t VALUES ('a', '100', '', '10%', '-1.234,50', '135.50'), ('b', '', '30', '', '0,750', '(20.00)'), ('c', '300', '', '50%', '2,125', '9.50')";
const SHEET: &str = "CREATE TABLE t(item TEXT, sum TEXT, order_date INTEGER, tools TEXT);
    INSERT INTO t VALUES ('a', '1', 45292, 'Java;Rust'), ('b', '2', 45293, 'JavaScript'), ('c', '4', 45294, 'Java'), ('Total', '7', NULL, '')";
const SURVEY: &str = "CREATE TABLE t(age INTEGER, score TEXT, town TEXT);
    INSERT INTO t VALUES (20, '1', NULL), (30, '2', NULL), (40, '4', NULL), (50, '5', 'Lima'), (999, '-99', 'Lima'), (999, '-99', 'Oslo')";
const PAYLOADS: &str = r#"CREATE TABLE t(body TEXT);
    INSERT INTO t VALUES ('{"os": "ios", "sum": "90"}'), ('{"os": "web", "sum": "500"}')"#;
const PLACES: &str = "CREATE TABLE lands(iso TEXT, name TEXT, region TEXT, borders TEXT, founded TEXT);
    INSERT INTO lands VALUES ('ZA', 'South Africa', 'Africa', 'NA,SA', '1961.0'), ('SA', 'Saudi Arabia', 'Asia', 'NA,ZA', '1932.0'),
                             ('NA', 'Namibia', 'Africa', 'ZA,SA', '1990.5');
    CREATE TABLE towns(land TEXT, seen TEXT);
    INSERT INTO towns VALUES ('ZA', '2016-06-01T06:00:00Z'), ('ZA', '2016-06-01T12:00:00Z'), ('SA', '2016-06-01T13:00:00Z'), ('NA', '2016-06-01T14:00:00Z')";
const DOCUMENTS: &str = r#"CREATE TABLE events(body BLOB, text TEXT);
    INSERT INTO events VALUES (jsonb('{"kind": "view", "ms": 12}'), '{"a": 1, "ann@example.org": 2}')"#;

/// The data, wrong SQL, a part of its warning, and right SQL, whose rows the suggestion must give.
#[rustfmt::skip]
const FIXED: &[(&str, &str, &str, &str)] = &[
    (DELAYS, "SELECT avg(delay) FROM t", "2 of the 5 values of t.delay are 'NA', which counts as 0", "SELECT avg(delay) FROM t WHERE delay <> 'NA'"),
    (DELAYS, "SELECT avg(CAST(delay AS REAL)) FROM t", "suggested_sql gives 20.0 for avg(CAST(delay AS REAL)), not 12.0", "SELECT 20.0"),
    (DELAYS, "SELECT count(*) FROM t WHERE CAST(delay AS REAL) < 15", "even with a CAST", "SELECT 1"),
    (DELAYS, "SELECT count(*), avg(delay) FROM t", "NULLIF(delay, 'NA')", "SELECT count(*), avg(NULLIF(delay, 'NA')) FROM t"),
    (DELAYS, "SELECT avg(CASE WHEN delay < 15 THEN 1 ELSE 0 END) FROM t", "holds numbers as text", "SELECT 1.0 / 3"),
    (DELAYS, "SELECT delay FROM t ORDER BY delay LIMIT 1", "'35' sorts before '5'", "SELECT '5'"),
    (DELAYS, "SELECT delay AS d FROM t ORDER BY d DESC LIMIT 1", "numbers as text", "SELECT 35"),
    (DELAYS, "SELECT max(NULLIF(delay, 'NA')) FROM t", "numbers as text", "SELECT 35"),
    (DELAYS, "SELECT count(*) FROM t WHERE NULLIF(delay, 'NA') > 10", "is text", "SELECT 2"),
    (DELAYS, "WITH s AS (SELECT * FROM t) SELECT avg(delay) FROM s", "counts as 0", "SELECT 20.0"),
    (DELAYS, "SELECT sum(delay IS NULL OR delay = '') FROM t", "It is never NULL or ''", "SELECT sum(delay = 'NA') FROM t"),
    (DELAYS, "SELECT count(delay) FROM t", "stand for a missing value", "SELECT 3"),
    (DELAYS, "SELECT count(*) FROM t WHERE delay <> ''", "stand for a missing value", "SELECT 3"),
    (TYPED, "SELECT avg(n) FROM t WHERE n IS NOT NULL", "1 of the 4 values of t.n is ''", "SELECT 20.0"),
    (TYPED, "SELECT count(*) FROM t WHERE n > 20", "compared like a real one", "SELECT 1"),
    (TYPED, "SELECT min(day) FROM t", "compared like a real one", "SELECT min(day) FROM t WHERE day <> ''"),
    (LATE_MARKERS, "SELECT avg(d) FROM t", "1 of the 9000 values", "SELECT 10.0"),
    (PRICES, "SELECT sum(price) FROM t", "misreads those that contain '$' or ','", "SELECT 1300.0"),
    (PRICES, "SELECT max(price) FROM t", "numbers as text", "SELECT 1200.5"),
    (PARTS, "SELECT sum(m) / sum(d) FROM t", "Integer division", "SELECT 20.0 / 30"),
    (PARTS, "SELECT m, lag(d) OVER (ORDER BY m) FROM t", "'12' sorts before '7'", "SELECT m, lag(d) OVER (ORDER BY m + 0) FROM t"),
    (PARTS, "SELECT count(*) FROM t WHERE m = '07'", "Did you mean '7'?", "SELECT 1"),
    (PARTS, "SELECT strftime('%w', y || '-' || m || '-' || d) AS dow FROM t", "dow is NULL for 2 of 3 rows", "VALUES ('2'), ('4'), ('3')"),
    (EVENTS, "SELECT strftime('%m', ts, 'unixepoch') FROM ev", "Unix milliseconds, so strftime() gives NULL", "SELECT strftime('%m', ts / 1000, 'unixepoch') FROM ev"),
    (EVENTS, "SELECT count(*) FROM ev WHERE ts >= unixepoch('2013-07-01')", "1000 times too small", "SELECT count(*) FROM ev WHERE ts >= unixepoch('2013-07-01') * 1000"),
    (EVENTS, "SELECT count(*) FROM ev WHERE ts < '2013-07-01'", "unixepoch('2013-07-01') * 1000", "SELECT count(*) FROM ev WHERE ts / 1000 < 1372636800"),
    (VISITS, "SELECT date(firefox, 'unixepoch') FROM visits", "date(firefox / 1000000, 'unixepoch')", "SELECT '2023-11-14'"),
    (VISITS, "SELECT date(chrome / 1000000, 'unixepoch') FROM visits", "near the year 2392", "SELECT date(chrome / 1000000 - 11644473600, 'unixepoch') FROM visits"),
    (VISITS, "SELECT date(apple / 1e9, 'unixepoch') FROM visits", "+ 978307200", "SELECT date(apple / 1000000000 + 978307200, 'unixepoch') FROM visits"),
    (VISITS, "SELECT date(ZDATE, 'unixepoch') FROM visits", "Core Data", "SELECT date(ZDATE, 'unixepoch', '+978307200 seconds') FROM visits"),
    (SLASHES, "SELECT strftime('%m', date) AS mo, sum(mm) FROM w GROUP BY mo", "strftime() gives NULL", "SELECT substr(date, 6, 2), sum(mm) FROM w GROUP BY 1"),
    (SLASHES, "SELECT count(*) FROM w WHERE date >= '2014-07-01'", "compared as text, not as times", "SELECT count(*) FROM w WHERE date >= '2014/07/01'"),
    (SLASHES, "SELECT count(*) FROM w WHERE date LIKE '2014-%'", "does not match", "SELECT count(*) FROM w WHERE date LIKE '2014/%'"),
    (TRIPS, "SELECT p.name, count(*) FROM trips t JOIN ports p ON p.faa = t.dest GROUP BY p.name", "2 of the 5 rows of trips have no match",
     "SELECT p.name, count(*) FROM trips t LEFT JOIN ports p ON p.faa = t.dest GROUP BY p.name"),
    (TRIPS, "SELECT sky, sum(km) FROM trips t JOIN weather w ON w.day = t.day GROUP BY sky", "the key inferred from the data",
     "SELECT sky, sum(km) FROM trips JOIN weather USING (dest, day) GROUP BY sky"),
    (TRIPS, "SELECT title, count(*) FROM trips NATURAL JOIN airlines GROUP BY title", "also requires year",
     "SELECT title, count(*) FROM trips JOIN airlines USING (carrier) GROUP BY title"),
    (TRIPS, "SELECT count(*) FROM trips WHERE carrier = 'Delta'", "Did you mean 'DL'? That stands for 'Delta Air Lines'", "SELECT 2"),
    (RENTALS, "SELECT DISTINCT title FROM film f LEFT JOIN copy c ON c.film = f.id LEFT JOIN rent r ON r.copy = c.id WHERE r.id IS NULL",
     "also have a match in rent", "SELECT 'B'"),
    (RENTALS, "SELECT r.copy, sum(p.amt) FROM pay p JOIN rent r ON r.cust = p.cust GROUP BY r.copy", "the declared key, p.rent = r.id",
     "SELECT r.copy, sum(p.amt) FROM pay p JOIN rent r ON r.id = p.rent GROUP BY r.copy"),
    (RENTALS, "SELECT sum(amt) FROM pay p JOIN cust c ON c.id = p.cust JOIN rent r ON r.cust = c.id", "repeats rows of pay", "SELECT 12.0"),
    (RENTALS, "SELECT count(*) FROM rent WHERE back - out > 3", "julianday", "SELECT count(*) FROM rent WHERE julianday(back) - julianday(out) > 3"),
    (RENTALS, "SELECT 100.0 * count(cust) / (SELECT count(*) FROM cust) FROM rent", "above 100", "SELECT 100.0"),
    (DELAYS, "SELECT delay FROM t WHERE team = 'a' UNION ALL SELECT delay FROM t WHERE delay = '35' ORDER BY 1 DESC LIMIT 1", "numbers as text", "SELECT 35"),
    (DELAYS, "SELECT max(delay) FROM (SELECT delay FROM t UNION ALL SELECT delay FROM t)", "numbers as text", "SELECT 35"),
    (DELAYS, "SELECT count(CASE WHEN team = 'a' THEN 1 ELSE 0 END) FROM t", "rows that give 0 too", "SELECT sum(team = 'a') FROM t"),
    (LEDGER, "SELECT sum(replace(euros, ',', '.')) FROM t", "misreads those that contain '.'", "SELECT -1231.625"),
    (LEDGER, "SELECT sum(signed) FROM t", "misreads those that contain '('", "SELECT 125.0"),
    (LEDGER, "SELECT sum(paid * (1 - off)) FROM t", "'10%' counts as 10", "SELECT sum(paid * (1 - off / 100.0)) FROM t"),
    (SHEET, "SELECT sum(sum) FROM t", "labelled 'Total'", "SELECT sum(sum) FROM t WHERE item <> 'Total'"),
    (SHEET, "SELECT date(order_date) FROM t WHERE item = 'a'", "Excel", "SELECT date('1899-12-30', order_date || ' days') FROM t WHERE item = 'a'"),
    (SHEET, "SELECT item FROM t WHERE tools = 'Java'", "holds lists, such as 'Java;Rust'", "VALUES ('a'), ('c')"),
    (SURVEY, "SELECT avg(age) FROM t", "are 999, which seems to stand for a missing value", "SELECT avg(age) FROM t WHERE age < 120"),
    (SURVEY, "SELECT sum(score) FROM t", "are '-99'", "SELECT sum(score) FROM t WHERE score <> -99"),
    (SURVEY, "SELECT count(*) FROM t WHERE age >= 40", "compared like a real one", "SELECT count(*) FROM t WHERE age BETWEEN 40 AND 120"),
    (SURVEY, "SELECT town FROM t GROUP BY town ORDER BY count(*) DESC LIMIT 1", "takes a place in the ranking", "SELECT 'Lima'"),
    (EVENTS, "SELECT count(*) FROM ev WHERE datetime(ts / 1000, 'unixepoch') <= '2013-07-05'", "leaves out the rows of that day", "SELECT 2"),
    (PAYLOADS, "SELECT max(body ->> 'sum') FROM t", "gives numbers as text", "SELECT 500.0"),
    (PAYLOADS, "SELECT count(*) FROM t WHERE json_extract(body, '$.sum') > 100", "is text", "SELECT 1"),
    (PAYLOADS, "SELECT count(*) FROM t WHERE body -> 'os' = 'iOS'", "Use ->>", "SELECT count(*) FROM t WHERE body ->> 'os' = 'ios'"),
    (PLACES, "SELECT count(*) FROM towns WHERE land = 'South Africa'", "Did you mean 'ZA'?", "SELECT 2"),
    (PLACES, "SELECT iso FROM lands WHERE borders = 'ZA'", "holds lists", "VALUES ('SA'), ('NA')"),
    (PLACES, "SELECT iso FROM lands WHERE founded = 1961", "Did you mean '1961.0'?", "SELECT 'ZA'"),
    (PLACES, "SELECT count(*) FROM lands WHERE founded <= 1961", "numbers as text", "SELECT 2"),
    (PLACES, "SELECT sum(CAST(founded AS INT)) FROM lands", "has fractions", "SELECT sum(founded) FROM lands"),
    (PLACES, "SELECT count(*) FROM towns WHERE seen BETWEEN '2016-06-01 06:00:00' AND '2016-06-01 12:00:00'", "compared as text", "SELECT 2"),
    (DELAYS, "SELECT CASE WHEN CAST(delay AS INT) < 10 THEN 'early' ELSE 'late' END AS kind, count(*) FROM t GROUP BY kind", "counts as 0",
     "VALUES (NULL, 2), ('early', 1), ('late', 2)"),
    (DELAYS, "SELECT count(*) FROM t GROUP BY CASE WHEN delay < 10 THEN 'early' ELSE 'late' END", "numbers as text", "VALUES (2), (1), (2)"),
    (CITIES, "SELECT count(DISTINCT city) FROM t", "counted separately", "SELECT count(DISTINCT lower(trim(city))) FROM t"),
    (CITIES, "SELECT count(*) FROM t WHERE city = 'Oslo'", "also has 'oslo '", "SELECT count(*) FROM t WHERE lower(trim(city)) = 'oslo'"),
];

#[test]
fn wrong_sql_is_flagged_and_fixed_and_right_sql_is_left_alone() {
    for (data, wrong, expected, right) in FIXED {
        let database = Database::new(data);
        let report = database.report(wrong);
        assert_has(&report.warnings.concat(), expected);
        let suggested = report.suggested_sql.as_ref().unwrap_or_else(|| panic!("{wrong}\n{report:?}"));
        assert_eq!(sorted(database.rows(suggested)), sorted(database.rows(right)), "{wrong}\n{suggested}");
        for sound in [suggested, *right] {
            assert_eq!(database.report(sound), Default::default(), "{sound}");
        }
        assert_eq!(database.report(wrong), report, "a second call, with the profiles cached");
    }
}

#[test]
fn whatever_is_suggested_for_mangled_sql_runs_and_draws_no_warning() {
    let mut mangler = Mangler::new(&Vec::from_iter(FIXED.iter().map(|(_, wrong, ..)| *wrong)));
    let mut suggestions = 0;
    for (data, wrong, ..) in FIXED {
        let database = Database::new(data);
        let runs = |sql: &str| {
            database
                .connection
                .prepare(sql)
                .is_ok_and(|mut query| query.raw_query().mapped(|_| Ok(())).all(|row| row.is_ok()))
        };
        for sql in (0..60).map(|_| mangler.mangle(wrong)).filter(|sql| runs(sql)) {
            let Ok(statement) = parse(database.subject(), &sql) else { continue };
            assert!(explain(database.subject(), &statement).ends_with('.'), "{sql}");
            if let Some(suggested) = database.report(&sql).suggested_sql {
                assert_eq!(database.warnings(&suggested), [""; 0], "{sql}\n{suggested}");
                suggestions += 1;
            }
        }
    }
    assert!(suggestions > 200, "{suggestions}");
}

#[test]
fn what_makes_no_difference_draws_no_warning() {
    for (data, sql) in [
        (DELAYS, "SELECT sum(delay), sum(CAST(delay AS INT)) FROM t"),
        (DELAYS, "SELECT count(*) FROM t WHERE CAST(delay AS INT) > 10"),
        (DELAYS, "SELECT avg(delay) FROM t WHERE team = 'a'"),
        (DELAYS, "SELECT avg(delay) FROM t WHERE delay NOT IN ('NA', '', 'NULL') AND delay IS NOT NULL"),
        (DELAYS, "SELECT avg(delay) FROM (SELECT * FROM t WHERE delay GLOB '[0-9]*')"),
        (LEDGER, "SELECT sum(paid - spent), min(paid - spent) FROM t"),
        (
            LEDGER,
            "SELECT sum(CASE WHEN signed LIKE '(%' THEN -CAST(trim(signed, '()') AS REAL) ELSE CAST(signed AS REAL) END) FROM t",
        ),
        (SURVEY, "SELECT CASE WHEN age > 120 THEN 'unknown' ELSE 'known' END FROM t GROUP BY 1"),
        (
            "CREATE TABLE t(country); INSERT INTO t VALUES ('NA'), ('NA'), ('ZA')",
            "SELECT count(DISTINCT country) FROM t",
        ),
        (
            TRIPS,
            "SELECT p.name FROM trips t JOIN ports p ON p.faa = t.dest GROUP BY p.faa ORDER BY sum(km) DESC LIMIT 1",
        ),
        (TRIPS, "SELECT day, lag(day) OVER (ORDER BY day) AS before FROM trips WHERE dest = 'SJU'"),
        (PRICES, "SELECT max(price) FROM t WHERE price LIKE '%99%'"),
        (PARTS, "SELECT count(*) FROM t WHERE y BETWEEN '2010' AND '2016'"),
        (
            EVENTS,
            "WITH d AS (SELECT DISTINCT date(ts / 1000, 'unixepoch') AS day FROM ev) SELECT count(*) FROM d",
        ),
        (
            EVENTS,
            "WITH s AS (SELECT ts / 1000 AS second FROM ev) SELECT date(second, 'unixepoch', 'localtime') FROM s",
        ),
        (EVENTS, "SELECT date(ts / 86400000.0 + 2440587.5), (max(ts) - 1369142951405) / 1000.0 FROM ev"),
        (TRIPS, "SELECT count(*) FROM trips t JOIN ports p ON p.faa = t.dest WHERE p.name = 'Chicago'"),
        (
            TRIPS,
            "SELECT p.name, count(*) FROM trips t JOIN ports p ON p.faa = t.dest WHERE carrier = 'UA' GROUP BY 1",
        ),
    ] {
        assert_eq!(Database::new(data).report(sql), Default::default(), "{sql}");
    }
}

#[test]
fn where_the_fix_would_be_a_guess_there_is_a_warning_alone() {
    let trace = "CREATE TABLE t(mm TEXT); WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE i < 30)
                 INSERT INTO t SELECT iif(i = 30, 'trace', i) FROM n";
    let unclear = "CREATE TABLE t(day TEXT); INSERT INTO t VALUES ('01/02/2020'), ('03/04/2019')";
    let compact = "CREATE TABLE t(day INTEGER); INSERT INTO t VALUES (20200102), (20190304)";
    for (data, sql, expected) in [
        (trace, "SELECT avg(mm) FROM t", "such as 'trace'"),
        (&trace.replace("trace", ">500"), "SELECT sum(mm) FROM t", "such as '>500'"),
        (
            "CREATE TABLE t(mass TEXT); INSERT INTO t VALUES ('4.0'), ('238.0'), ('[294]')",
            "SELECT max(CAST(mass AS REAL)) FROM t",
            "such as '[294]'",
        ),
        (unclear, "SELECT max(day) FROM t", "does not sort by time"),
        (
            "CREATE TABLE t(price); INSERT INTO t VALUES ('$10'), ('¥3000')",
            "SELECT sum(price) FROM t",
            "in '$' and '¥'",
        ),
        (
            "CREATE TABLE t(day); INSERT INTO t VALUES ('1/2/2021'), ('12/31/2021')",
            "SELECT substr(day, 7, 4) FROM t",
            "M/D/YYYY",
        ),
        (
            RENTALS,
            "SELECT sum(DISTINCT amt) FROM pay JOIN rent USING (cust)",
            "equal amounts of different rows",
        ),
        (RENTALS, "SELECT (SELECT count(*) FROM pay WHERE cust = cust) FROM rent", "the same column"),
        (
            PLACES,
            "SELECT count(*) FROM towns WHERE land = 'Africa'",
            "Several rows have 'Africa' in lands.region",
        ),
        (PLACES, "SELECT count(*) FROM towns WHERE land = 'Southern Angola'", "Did you mean 'SA'?"),
        (
            "CREATE TABLE t(price); INSERT INTO t VALUES ('USD 12'), ('3 each')",
            "SELECT avg(CAST(price AS REAL)) FROM t",
            "such as 'USD 12'",
        ),
        (compact, "SELECT date(day) FROM t", "NULL for 2 of 2 rows"),
        (RENTALS, "SELECT date(out, 'next week') FROM rent", "NULL for 2 of 2 rows"),
        (RENTALS, "SELECT count(*) FROM rent WHERE out = '2005-05-01 08:00:01'", "No value of rent.out"),
        (DOCUMENTS, "SELECT body ->> 'type' FROM events", "Its keys are 'kind' and 'ms'"),
    ] {
        let report = Database::new(data).report(sql);
        assert_has(&report.warnings.concat(), expected);
        assert_eq!(report.suggested_sql, None, "{sql}");
    }
    assert_eq!(
        Database::new(trace).report("SELECT avg(mm) FROM t WHERE CAST(mm AS REAL) = mm"),
        Default::default()
    );
}

#[test]
fn dates_in_each_form_are_fixed_to_sort_by_time() {
    for (dates, latest) in [
        (["12/31/2019", "01/02/2020", ""], "2020-01-02"),
        (["31.12.2019", "02.01.2020", "NA"], "2020-01-02"),
        (["9/30/2019", "10/2/2019", "1/1/2019"], "2019-10-02"),
        (["2019-9-30", "2019-10-2", "2019-01-01"], "2019-10-02"),
        (["Sep 30 2019", "Oct 2 2019", "Jan 1 2019"], "2019-10-02"),
        (["September 30, 2019", "October 2, 2019", "May 1, 2019"], "2019-10-02"),
        (["30-Sep-2019", "02-Oct-2019", "31-Jan-2019"], "2019-10-02"),
        (["31-Jul-99", "02-Oct-19", "31-Jan-19"], "2019-10-02"),
        (["9/30/2019 23:00", "10/2/2019 9:05", "10/2/2019 10:30"], "2019-10-02 10:30:00"),
    ] {
        let database = Database::new(&format!(
            "CREATE TABLE t(day TEXT); INSERT INTO t VALUES ('{}')",
            dates.join("'), ('")
        ));
        let report = database.report("SELECT max(day) FROM t");
        let suggested = report.suggested_sql.unwrap_or_else(|| panic!("{dates:?}: {:?}", report.warnings));
        assert_eq!(database.rows(&suggested), [[Value::Text(latest.into())]], "{suggested}");
    }
}

#[test]
fn a_suggestion_keeps_the_names_and_the_form_of_the_statement() {
    let sql = "with s(who, late) as (select x.team, x.\"delay\" from t x where team not in ('c') or team is null) \
               select who, avg(late) as mean from s group by 1 order by mean limit 1, 5";
    assert_eq!(
        Database::new(DELAYS).report(sql).suggested_sql.unwrap(),
        "WITH s(who, late) AS (SELECT x.team, x.\"delay\" FROM t x WHERE team NOT IN ('c') OR team IS NULL) \
         SELECT who, avg(late) AS mean FROM s WHERE late <> 'NA' GROUP BY 1 ORDER BY mean LIMIT 5 OFFSET 1"
    );
}

#[test]
fn a_column_is_described_from_all_its_rows() {
    let months = "CREATE TABLE t(delay TEXT); WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE i < 12000)
                  INSERT INTO t SELECT iif(i % 10 = 0, 'NA', i) FROM n";
    for (data, expected) in [
        (months, "delay TEXT; numbers stored as text, 1 to 11999, 10% 'NA'"),
        (SURVEY, "age INTEGER; one of 20, 30, 40, 50, 2 likely missing (999)"),
        (LEDGER, "euros TEXT; numbers stored as text with a decimal comma"),
        (LATE_MARKERS, "one of '10'; 1 'NA'"),
        (TYPED, "day TEXT; dates as YYYY-MM-DD, '2020-01-01' to '2020-03-01'; 1 blank (''), 1 NULL"),
        (SLASHES, "dates as YYYY/MM/DD, which date() cannot read, '2013/02/01' to '2015/02/01'"),
        (EVENTS, "likely Unix milliseconds: datetime(ts / 1000, 'unixepoch') gives 2013-05-21 to 2013-09-12"),
        (VISITS, "likely Unix microseconds: datetime(firefox / 1000000, 'unixepoch') gives 2023-11-14"),
        (
            VISITS,
            "since 1601 (Chrome, WebKit): datetime(chrome / 1000000 - 11644473600, 'unixepoch') gives 2023-11-14",
        ),
        (
            VISITS,
            "nanoseconds since 2001 (Apple): datetime(apple / 1000000000 + 978307200, 'unixepoch') gives 2023-11-14",
        ),
        (
            DOCUMENTS,
            "body BLOB; JSONB with the keys 'kind', 'ms'; read one with body ->> 'kind', or all with json(body)",
        ),
        (DOCUMENTS, "text TEXT; "),
    ] {
        assert_has(&Database::new(data).overview().tables[0].columns.join("\n"), expected);
    }
    assert!(!Database::new(DOCUMENTS).prompt("events").contains("example.org"));
    let amounts =
        Database::new("CREATE TABLE t(revenue, order_id); INSERT INTO t VALUES (1700000000, 1700000000000)");
    assert!(!amounts.prompt("revenue").contains("likely"));
}

#[test]
fn joins_inferred_from_the_data_are_offered_and_marked() {
    let database = Database::new(&format!(
        "{TRIPS}; CREATE TABLE orders(id, customer_id, total); INSERT INTO orders VALUES (1, 7, 8), (2, 7, 7);
         CREATE TABLE customers(id, total); INSERT INTO customers VALUES (7, 7), (8, 8), (1, 1), (2, 2)"
    ));
    for mut joins in [database.context("trips per airline").joins, database.overview().joins] {
        joins.sort();
        assert_eq!(
            joins,
            [
                "orders.customer_id = customers.id /* inferred */",
                "trips.carrier = airlines.carrier /* inferred */",
                "weather.dest = trips.dest AND weather.day = trips.day /* inferred */",
            ]
        );
    }
}

#[test]
fn dates_windows_and_percentiles_are_restated_plainly() {
    for (data, sql, expected) in [
        (
            EVENTS,
            "SELECT strftime('%Y-%m', ts / 1000, 'unixepoch') FROM ev",
            "the year and month of ts (Unix milliseconds)",
        ),
        (EVENTS, "SELECT date(ts, 'unixepoch') FROM ev", "the date of ts (read as Unix seconds)"),
        (
            EVENTS,
            "SELECT 1 FROM ev WHERE ts >= 1372636800000",
            "ts is at or after 1372636800000 (on 2013-07-01)",
        ),
        (
            RENTALS,
            "SELECT julianday(back) - julianday(out) FROM rent",
            "the days, with fractions, from out to back",
        ),
        (
            RENTALS,
            "SELECT 1 FROM rent WHERE back > date('now', '-7 days')",
            "back is after the date 7 days before now",
        ),
        (
            RENTALS,
            "SELECT min(out), substr(out, 1, 7) FROM rent",
            "the earliest value of out; and the year and month of out",
        ),
        (DELAYS, "SELECT percentile(CAST(delay AS REAL), 0.95) FROM t", "the 0.95th percentile of delay"),
        (DELAYS, "SELECT max(delay) FROM t", "the highest value of delay as text"),
        (DELAYS, "SELECT percentile_cont(delay, 0.21) FROM t", "the 21st percentile of delay"),
        (
            DELAYS,
            "SELECT 100.0 * sum(delay = 'NA') / count(*) FROM t",
            "(missing)) as a percentage of the number of rows",
        ),
        (
            PARTS,
            "SELECT sum(d) OVER (ORDER BY y) FROM t",
            "the total of d so far, up to this row and its ties, when all rows are sorted by y",
        ),
    ] {
        let database = Database::new(data);
        assert_has(&explain(database.subject(), &parse(database.subject(), sql).unwrap()), expected);
    }
}
