//! Recognises how a date is written as text, and builds the SQL that converts such dates to ISO form.

use jiff::civil::{Date, Time};

const SEPARATORS: [char; 5] = [' ', ',', '/', '.', '-'];
/// A two-digit year is read as one of the hundred years that start here.
const FIRST_SHORT_YEAR: u16 = 1940;
#[rustfmt::skip]
const MONTHS: [&str; 12] = [
    "january", "february", "march", "april", "may", "june",
    "july", "august", "september", "october", "november", "december",
];

#[derive(Clone, Copy, PartialEq)]
pub struct DateForm {
    order: PartOrder,
    /// The separator after the first part.
    separator: char,
    has_month_name: bool,
    /// The day and the month always have two digits.
    is_padded: bool,
    has_short_year: bool,
    time: TimeForm,
}

#[derive(Clone, Copy, PartialEq)]
enum PartOrder {
    YearMonthDay,
    MonthDayYear,
    DayMonthYear,
    /// The year is last, and the day and the month are both 12 or less, so their order is unknown.
    Unclear,
}

/// The form of the time after a date, from the easiest to convert to the hardest.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum TimeForm {
    Absent,
    /// `09:30`, with or without seconds.
    Padded,
    /// `9:30`
    Unpadded,
    Other,
}

struct ParsedDate<'a> {
    form: DateForm,
    year: u16,
    /// The day and the month, in the order in which they are written.
    parts: [u8; 2],
    time: &'a str,
}

/// The year, the month, the day, the hour, and the rest of the time.
pub type SortKey = (u16, u8, u8, u8, String);

impl DateForm {
    pub fn of(text: &str) -> Option<Self> {
        Some(ParsedDate::parse(text)?.form)
    }

    /// The form that covers both, if there is one.
    pub fn shared_with(self, other: Self) -> Option<Self> {
        let order = match (self.order, other.order) {
            (ours, theirs) if ours == theirs => ours,
            (PartOrder::Unclear, known @ (PartOrder::MonthDayYear | PartOrder::DayMonthYear))
            | (known @ (PartOrder::MonthDayYear | PartOrder::DayMonthYear), PartOrder::Unclear) => known,
            _ => return None,
        };
        let fixed = |form: Self| (form.separator, form.has_month_name, form.has_short_year);
        if fixed(self) != fixed(other) {
            return None;
        }
        let is_padded = self.is_padded && other.is_padded;
        // If only some dates have a time, no single expression converts them all.
        let lacks_some_times = (self.time == TimeForm::Absent) != (other.time == TimeForm::Absent);
        let time = if lacks_some_times { TimeForm::Other } else { self.time.max(other.time) };
        Some(Self { order, is_padded, time, ..self })
    }

    /// Takes the order of the day and the month from `other`, if this form does not show it.
    pub fn in_order_of(self, other: Self) -> Self {
        let is_unclear = self.order == PartOrder::Unclear && other.order != PartOrder::YearMonthDay;
        if is_unclear { Self { order: other.order, ..self } } else { self }
    }

    /// The form for a reader, such as `MM/DD/YYYY`. `NN` is a day or a month, where the order is unknown.
    pub fn pattern(self) -> String {
        let (day, month) = match (self.has_month_name, self.is_padded) {
            (true, _) => ("DD", "Month"),
            (false, true) => ("DD", "MM"),
            (false, false) => ("D", "M"),
        };
        let year = if self.has_short_year { "YY" } else { "YYYY" };
        let parts = match self.order {
            PartOrder::YearMonthDay => [year, month, day],
            PartOrder::MonthDayYear => [month, day, year],
            PartOrder::DayMonthYear => [day, month, year],
            PartOrder::Unclear => ["NN", "NN", year],
        };
        let time = if self.time == TimeForm::Absent { "" } else { " with times" };
        parts.join(&self.separator.to_string()) + time
    }

    pub fn starts_with_padded_date(self) -> bool {
        self.order == PartOrder::YearMonthDay && self.is_padded
    }

    pub fn sorts_by_time(self) -> bool {
        self.starts_with_padded_date() && self.time <= TimeForm::Padded
    }

    pub fn ends_in_the_year(self) -> bool {
        self.order != PartOrder::YearMonthDay && self.time == TimeForm::Absent && !self.has_short_year
    }

    /// Whether the parts start at different offsets in different dates, as in `1/2/2026` and `11/12/2026`.
    pub fn has_variable_offsets(self) -> bool {
        !self.is_padded && !self.has_month_name && self.order != PartOrder::YearMonthDay
    }

    /// The index of the key from [`sort_keys`] that applies to this form.
    pub fn sort_key_index(self) -> Option<usize> {
        match self.order {
            PartOrder::YearMonthDay | PartOrder::MonthDayYear => Some(0),
            PartOrder::DayMonthYear => Some(1),
            PartOrder::Unclear => None,
        }
    }

    /// SQL that converts the SQL expression `text` from this form to YYYY-MM-DD, and other text to NULL.
    pub fn as_iso(self, text: &str) -> Option<String> {
        let separator = self.separator;
        let function = if self.time == TimeForm::Absent { "date" } else { "datetime" };
        if self.sorts_by_time() {
            return Some(format!("{function}(replace({text}, '{separator}', '-'))"));
        }
        let digits = if self.has_short_year { 2 } else { 4 };
        let mut year = match self.time {
            TimeForm::Absent => format!("substr({text}, -{digits})"),
            TimeForm::Padded | TimeForm::Unpadded if separator != ' ' => {
                format!("substr({text}, instr({text}, ' ') - {digits}, {digits})")
            }
            _ => return None,
        };
        if self.has_short_year {
            year = format!("({year} + {}) % 100 + {FIRST_SHORT_YEAR}", 2000 - FIRST_SHORT_YEAR);
        }
        // printf() reads only the leading digits of its argument, so the rest of the date need not be cut off.
        let (first, second) = (text.to_owned(), format!("substr({text}, instr({text}, '{separator}') + 1)"));
        let [year, mut month, day] = match self.order {
            PartOrder::YearMonthDay => {
                [first, second, format!("substr({text}, 6 + instr(substr({text}, 6), '{separator}'))")]
            }
            PartOrder::MonthDayYear => [year, first, second],
            PartOrder::DayMonthYear => [year, second, first],
            PartOrder::Unclear => return None,
        };
        if self.has_month_name {
            let names: String = MONTHS.iter().map(|name| &name[..3]).collect();
            month = format!("(instr('{names}', lower(substr({month}, 1, 3))) + 2) / 3");
        }
        if self.time == TimeForm::Absent {
            return Some(format!("date(printf('%04d-%02d-%02d', {year}, {month}, {day}))"));
        }
        let time = format!("substr({text}, instr({text}, ' ')), substr({text}, instr({text}, ':'))");
        Some(format!("datetime(printf('%04d-%02d-%02d %02d%s', {year}, {month}, {day}, {time}))"))
    }
}

/// Two chronological sort keys for a date: one if the month comes before the day, and one if it comes after.
pub fn sort_keys(text: &str) -> Option<[SortKey; 2]> {
    let ParsedDate { year, parts: [first, second], time, .. } = ParsedDate::parse(text)?;
    let hour = time.split(':').next().and_then(|hour| hour.parse().ok()).unwrap_or(0);
    let hour =
        if time.ends_with(['M', 'm']) { hour % 12 + 12 * u8::from(time.contains(['P', 'p'])) } else { hour };
    let rest = time.trim_start_matches(|digit: char| digit.is_ascii_digit());
    Some([(year, first, second, hour, rest.into()), (year, second, first, hour, rest.into())])
}

/// How to read a date whose day and month are both numbers, and come before the year.
#[derive(Clone, Copy, PartialEq)]
pub enum DateOrder {
    MonthFirst,
    DayFirst,
}

/// The date as `YYYY-MM-DD`, with its time if it has one. `None` unless it is a real date in that order, with a full
/// year.
pub fn to_iso(text: &str, order: DateOrder) -> Option<String> {
    let ParsedDate { form, year, parts: [first, second], time } = ParsedDate::parse(text)?;
    let own_order = match form.order {
        PartOrder::YearMonthDay | PartOrder::MonthDayYear => DateOrder::MonthFirst,
        PartOrder::DayMonthYear => DateOrder::DayFirst,
        // No country that puts the month first separates it with a dot.
        PartOrder::Unclear if form.separator == '.' => DateOrder::DayFirst,
        PartOrder::Unclear => order,
    };
    let fits_any_order = form.has_month_name || form.order == PartOrder::YearMonthDay;
    if form.has_short_year || (own_order != order && !fits_any_order) {
        return None;
    }
    let (month, day) = if own_order == DateOrder::MonthFirst { (first, second) } else { (second, first) };
    let date = Date::new(year.try_into().ok()?, month as i8, day as i8).ok()?;
    if time.is_empty() {
        return Some(date.to_string());
    }
    let formats = ["%H:%M:%S%.f", "%H:%M", "%I:%M:%S%.f %p", "%I:%M %p"];
    formats.iter().find_map(|format| Some(format!("{date} {}", Time::strptime(format, time).ok()?)))
}

impl<'a> ParsedDate<'a> {
    fn parse(text: &'a str) -> Option<Self> {
        let (first, separator, rest) = next_part(text);
        let (second, _, rest) = next_part(rest);
        let (third, _, rest) = next_part(rest);
        let (year, parts) = if is_year(first) { (first, [second, third]) } else { (third, [first, second]) };
        let names = parts.map(month_called);
        let numbers = [names[0].or_else(|| day(parts[0]))?, names[1].or_else(|| day(parts[1]))?];
        // A two-digit year needs slashes or a month name, because `1.2.26` and `1-2-26` may be versions or codes.
        let has_month_name = names.iter().any(Option::is_some);
        let has_short_year =
            year.len() == 2 && (separator == Some('/') || (separator == Some('-') && has_month_name));
        let order = match (names, numbers) {
            _ if !is_year(year) && !has_short_year => return None,
            ([Some(_), Some(_)], _) | (_, [13..=31, 13..=31]) => return None,
            ([None, None], [..=12, _]) if is_year(first) => PartOrder::YearMonthDay,
            _ if is_year(first) => return None,
            ([Some(_), _], _) | (_, [_, 13..=31]) => PartOrder::MonthDayYear,
            ([_, Some(_)], _) | (_, [13..=31, _]) => PartOrder::DayMonthYear,
            _ => PartOrder::Unclear,
        };
        let form = DateForm {
            order,
            separator: separator?,
            has_month_name,
            has_short_year,
            is_padded: parts.iter().all(|part| part.len() == 2),
            time: TimeForm::of(rest)?,
        };
        let year: u16 = year.parse().ok()?;
        let year =
            if has_short_year { (year + 2000 - FIRST_SHORT_YEAR) % 100 + FIRST_SHORT_YEAR } else { year };
        Some(Self { form, year, parts: numbers, time: rest })
    }
}

impl TimeForm {
    /// `None` if the text after the date is not a time.
    fn of(text: &str) -> Option<Self> {
        if text.is_empty() {
            return Some(Self::Absent);
        }
        let (hour, rest) = text.split_once(':')?;
        hour.parse::<u8>().ok()?;
        Some(match hour.len() {
            _ if !rest.bytes().all(|byte| byte.is_ascii_digit() || byte == b':') => Self::Other,
            2 => Self::Padded,
            _ => Self::Unpadded,
        })
    }
}

/// Splits at the next run of separators. Returns the text before it, its first character, and the text after it.
fn next_part(text: &str) -> (&str, Option<char>, &str) {
    let (part, rest) = text.split_at(text.find(SEPARATORS).unwrap_or(text.len()));
    (part, rest.chars().next(), rest.trim_start_matches(SEPARATORS))
}

fn is_year(part: &str) -> bool {
    part.len() == 4 && part.bytes().all(|byte| byte.is_ascii_digit())
}

fn day(part: &str) -> Option<u8> {
    part.parse().ok().filter(|day| (1..=31).contains(day))
}

/// The number of a month, from its English name or at least the first three letters of the name.
fn month_called(word: &str) -> Option<u8> {
    let is_its_start =
        |name: &&str| name.get(..word.len()).is_some_and(|start| start.eq_ignore_ascii_case(word));
    if word.len() < 3 {
        return None;
    }
    Some(MONTHS.iter().position(is_its_start)? as u8 + 1)
}
