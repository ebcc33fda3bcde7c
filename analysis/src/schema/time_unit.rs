//! Recognises times that are stored as numbers, and converts between their units.

use crate::words::stems;

#[derive(Clone, Copy, PartialEq)]
pub struct TimeUnit {
    pub name: &'static str,
    /// Units per second.
    per_second: f64,
    /// The time that 0 stands for, in Unix seconds.
    epoch: i64,
}

const YEAR_1: i64 = -62_135_596_800;
const YEAR_1601: i64 = -11_644_473_600;
const YEAR_2001: i64 = 978_307_200;

pub const UNIX_SECONDS: TimeUnit = unit("Unix seconds", 1.0, 0);
pub const JULIAN_DAYS: TimeUnit = unit("Julian days", 1.0 / 86_400.0, -210_866_760_000);
const SPREADSHEET_DAYS: TimeUnit = unit("days since 1899-12-30 (Excel)", 1.0 / 86_400.0, -2_209_161_600);
const APPLE_SECONDS: TimeUnit = unit("seconds since 2001 (Apple's Core Data)", 1.0, YEAR_2001);

/// Most common first, because the first unit that fits is chosen.
const UNITS: [TimeUnit; 9] = [
    UNIX_SECONDS,
    unit("Unix milliseconds", 1e3, 0),
    unit("Unix microseconds", 1e6, 0),
    unit("Unix nanoseconds", 1e9, 0),
    unit("microseconds since 1601 (Chrome, WebKit)", 1e6, YEAR_1601),
    unit("Windows file times, in 100 ns since 1601", 1e7, YEAR_1601),
    unit(".NET ticks, in 100 ns since the year 1", 1e7, YEAR_1),
    unit("nanoseconds since 2001 (Apple)", 1e9, YEAR_2001),
    JULIAN_DAYS,
];

const fn unit(name: &'static str, per_second: f64, epoch: i64) -> TimeUnit {
    TimeUnit { name, per_second, epoch }
}

/// September 2001 to 2050, in Unix seconds. Before that, units that count from 1970 and from 2001 overlap.
const RECENT: std::ops::Range<f64> = 1e9..2.5e9;
/// The earliest time that a column of times is expected to hold: March 1973.
const EARLIEST: f64 = 1e8;
/// 1997 in Unix seconds, and 2028 in Apple's. A lower number fits both.
const LATE_NINETIES: f64 = 8.5e8;
/// 1972 to 2100, in Unix seconds. A time outside this range was probably read in the wrong unit.
pub const PLAUSIBLE_TIMES: std::ops::Range<f64> = 7e7..4.1e9;

const STRONG_TIME_WORDS: &str = "timestamp ts date datetime epoch";
/// Weaker signs of a time, which also appear in the names of other numbers, such as `total_time`.
const WEAK_TIME_WORDS: &str = "time day created updated modified expires seen start end";
const QUANTITY_WORDS: &str = "id key code number no num phone tel fax mobile isbn ean upc barcode hash seed \
     size bytes count total sum amount price cost value revenue sales budget gross salary population duration elapsed";
const CORE_DATA_TIMES: [&str; 5] = ["DATE", "TIME", "CREAT", "MODIF", "UPDAT"];
const SUBSECOND_WORDS: &str = "ms millis milliseconds us micros microseconds ns nanos nanoseconds";

impl TimeUnit {
    /// Guesses the unit from a column's name and the range of its positive values. `None` if they are not times.
    pub fn likely(column: &str, lowest: f64, highest: f64) -> Option<Self> {
        let words = stems(column);
        let names = |list| !words.is_disjoint(&stems(list));
        let has_strong_name = names(STRONG_TIME_WORDS) || column.ends_with("_at");
        if !has_strong_name && names(QUANTITY_WORDS) {
            return None;
        }
        let fits = |unit: &Self| {
            let is_in_seconds_or_more = unit.per_second <= 1.0;
            RECENT.contains(&unit.unix_seconds(highest))
                && unit.unix_seconds(lowest) >= EARLIEST
                && !(is_in_seconds_or_more && names(SUBSECOND_WORDS))
        };
        // Core Data writes column names in capitals, with the prefix Z.
        let is_core_data =
            column.starts_with('Z') && CORE_DATA_TIMES.iter().any(|part| column.contains(part));
        if is_core_data && fits(&APPLE_SECONDS) {
            return Some(APPLE_SECONDS);
        }
        // Many ordinary quantities fall in the range of day counts and of Unix times before 2001, so those units need
        // a matching name.
        let has_time_name = (has_strong_name || names(WEAK_TIME_WORDS)) && !names(SUBSECOND_WORDS);
        if has_time_name && lowest >= EARLIEST && highest < RECENT.start {
            // Apple's programs store fractions of a second. Whole numbers may also be dates packed into bits.
            let has_fractions = lowest.fract() != 0.0 || highest.fract() != 0.0;
            return if has_fractions {
                Some(APPLE_SECONDS)
            } else {
                (highest > LATE_NINETIES).then_some(UNIX_SECONDS)
            };
        }
        let spreadsheet = has_strong_name.then_some(SPREADSHEET_DAYS);
        UNITS.into_iter().filter(|unit| has_time_name || *unit != JULIAN_DAYS).chain(spreadsheet).find(fits)
    }

    /// The first unit in which `number` is a recent time.
    pub fn of_number(number: f64) -> Option<Self> {
        UNITS.into_iter().find(|unit| RECENT.contains(&unit.unix_seconds(number)))
    }

    pub fn unix_seconds(self, value: f64) -> f64 {
        value / self.per_second + self.epoch as f64
    }

    pub fn value_at(self, unix_seconds: f64) -> f64 {
        (unix_seconds - self.epoch as f64) * self.per_second
    }

    /// The name without "Unix", for a sentence that compares two units.
    pub fn short_name(self) -> &'static str {
        self.name.trim_start_matches("Unix ")
    }

    /// The year of the epoch.
    pub fn first_year(self) -> i64 {
        1970 + (self.epoch as f64 / 31_556_952.0).round() as i64
    }

    pub fn counts_from_1970(self) -> bool {
        self.epoch == 0
    }

    /// The epoch as a Julian day, if the unit is days.
    fn first_julian_day(self) -> Option<f64> {
        (self.per_second < 1.0).then(|| (self.epoch - JULIAN_DAYS.epoch) as f64 / 86_400.0)
    }

    /// The date function arguments that read the SQL expression `value` as a time in this unit.
    pub fn date_arguments(self, value: &str) -> String {
        match self.first_julian_day() {
            Some(0.0) => return value.into(),
            Some(first) => return format!("{value} + {first}"),
            None => {}
        }
        let divided =
            if self.per_second == 1.0 { value.into() } else { format!("{value} / {}", self.per_second) };
        match self.epoch {
            0 => format!("{divided}, 'unixepoch'"),
            1.. => format!("{divided} + {}, 'unixepoch'", self.epoch),
            _ => format!("{divided} - {}, 'unixepoch'", -self.epoch),
        }
    }

    /// SQL that converts the time in the date function `arguments` to this unit.
    pub fn value_of(self, arguments: &str) -> String {
        match self.first_julian_day() {
            Some(0.0) => format!("julianday({arguments})"),
            Some(first) => format!("(julianday({arguments}) - {first})"),
            None => self.value_of_seconds(&format!("unixepoch({arguments})")),
        }
    }

    /// SQL that converts the SQL expression `seconds` from Unix seconds to this unit.
    pub fn value_of_seconds(self, seconds: &str) -> String {
        let since_epoch = match self.epoch {
            _ if self.first_julian_day().is_some() => {
                return self.value_of(&format!("{seconds}, 'unixepoch'"));
            }
            0 => seconds.into(),
            1.. => format!("({seconds} - {})", self.epoch),
            _ => format!("({seconds} + {})", -self.epoch),
        };
        if self.per_second == 1.0 { since_epoch } else { format!("{since_epoch} * {}", self.per_second) }
    }
}

/// The day in UTC, as YYYY-MM-DD.
pub fn day_of(unix_seconds: f64) -> Option<String> {
    Some(jiff::Timestamp::from_second(unix_seconds as i64).ok()?.strftime("%Y-%m-%d").to_string())
}
