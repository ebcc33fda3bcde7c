//! How dates are written as text, and the SQL that turns such a date into one that SQLite reads.

const SEPARATORS: [char; 5] = [' ', ',', '/', '.', '-'];
/// A year of two digits is taken for one of the hundred from this.
const FIRST_SHORT_YEAR: u16 = 1940;
const MONTHS: [&str; 12] = [
    "january",
    "february",
    "march",
    "april",
    "may",
    "june",
    "july",
    "august",
    "september",
    "october",
    "november",
    "december",
];

#[derive(Clone, Copy, PartialEq)]
pub struct DateForm {
    order: Order,
    /// The one after the first part.
    separator: char,
    has_month_name: bool,
    /// The day and the month always have two digits.
    is_padded: bool,
    has_short_year: bool,
    time: Time,
}

#[derive(Clone, Copy, PartialEq)]
enum Order {
    YearMonthDay,
    MonthDayYear,
    DayMonthYear,
    /// The year is last, and neither of the other parts is above 12.
    Unclear,
}

/// Each is harder to read than the one before.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Time {
    Absent,
    /// `09:30`, with or without seconds.
    Padded,
    /// `9:30`
    Unpadded,
    Other,
}

/// A date, taken apart.
struct Written<'a> {
    form: DateForm,
    year: u16,
    /// The other two parts, in the order in which they stand.
    parts: [u8; 2],
    time: &'a str,
}

/// The year, the month, the day, the hour, and the rest of the time.
pub type SortKey = (u16, u8, u8, u8, String);

impl DateForm {
    pub fn of(text: &str) -> Option<Self> {
        Some(Written::parse(text)?.form)
    }

    /// The form that both have, if there is one.
    pub fn shared_with(self, other: Self) -> Option<Self> {
        let order = match (self.order, other.order) {
            (ours, theirs) if ours == theirs => ours,
            (Order::Unclear, known @ (Order::MonthDayYear | Order::DayMonthYear))
            | (known @ (Order::MonthDayYear | Order::DayMonthYear), Order::Unclear) => known,
            _ => return None,
        };
        let fixed = |form: Self| (form.separator, form.has_month_name, form.has_short_year);
        if fixed(self) != fixed(other) {
            return None;
        }
        let is_padded = self.is_padded && other.is_padded;
        // Where only some dates have a time, no one expression reads them all.
        let lacks_some_times = (self.time == Time::Absent) != (other.time == Time::Absent);
        let time = if lacks_some_times { Time::Other } else { self.time.max(other.time) };
        Some(Self { order, is_padded, time, ..self })
    }

    /// As `MM/DD/YYYY`. `NN` is a day or a month.
    pub fn pattern(self) -> String {
        let (day, month) = match (self.has_month_name, self.is_padded) {
            (true, _) => ("DD", "Month"),
            (false, true) => ("DD", "MM"),
            (false, false) => ("D", "M"),
        };
        let year = if self.has_short_year { "YY" } else { "YYYY" };
        let parts = match self.order {
            Order::YearMonthDay => [year, month, day],
            Order::MonthDayYear => [month, day, year],
            Order::DayMonthYear => [day, month, year],
            Order::Unclear => ["NN", "NN", year],
        };
        let time = if self.time == Time::Absent { "" } else { " with times" };
        parts.join(&self.separator.to_string()) + time
    }

    pub fn starts_with_padded_date(self) -> bool {
        self.order == Order::YearMonthDay && self.is_padded
    }

    pub fn sorts_by_time(self) -> bool {
        self.starts_with_padded_date() && self.time <= Time::Padded
    }

    pub fn ends_in_the_year(self) -> bool {
        self.order != Order::YearMonthDay && self.time == Time::Absent && !self.has_short_year
    }

    pub fn has_moving_parts(self) -> bool {
        !self.is_padded && !self.has_month_name && self.order != Order::YearMonthDay
    }

    /// Which of the [`sort_keys`] holds for this form.
    pub fn sort_key_place(self) -> Option<usize> {
        match self.order {
            Order::YearMonthDay | Order::MonthDayYear => Some(0),
            Order::DayMonthYear => Some(1),
            Order::Unclear => None,
        }
    }

    /// SQL that gives `text`, which is SQL for a date of this form, as YYYY-MM-DD. It gives NULL for other text.
    pub fn as_iso(self, text: &str) -> Option<String> {
        let separator = self.separator;
        let function = if self.time == Time::Absent { "date" } else { "datetime" };
        if self.sorts_by_time() {
            return Some(format!("{function}(replace({text}, '{separator}', '-'))"));
        }
        let digits = if self.has_short_year { 2 } else { 4 };
        let mut year = match self.time {
            Time::Absent => format!("substr({text}, -{digits})"),
            Time::Padded | Time::Unpadded if separator != ' ' => {
                format!("substr({text}, instr({text}, ' ') - {digits}, {digits})")
            }
            _ => return None,
        };
        if self.has_short_year {
            year = format!("({year} + {}) % 100 + {FIRST_SHORT_YEAR}", 2000 - FIRST_SHORT_YEAR);
        }
        // printf() reads as much of a text as is a number.
        let (first, second) = (text.to_owned(), format!("substr({text}, instr({text}, '{separator}') + 1)"));
        let [year, mut month, day] = match self.order {
            Order::YearMonthDay => {
                [first, second, format!("substr({text}, 6 + instr(substr({text}, 6), '{separator}'))")]
            }
            Order::MonthDayYear => [year, first, second],
            Order::DayMonthYear => [year, second, first],
            Order::Unclear => return None,
        };
        if self.has_month_name {
            let names: String = MONTHS.iter().map(|name| &name[..3]).collect();
            month = format!("(instr('{names}', lower(substr({month}, 1, 3))) + 2) / 3");
        }
        if self.time == Time::Absent {
            return Some(format!("date(printf('%04d-%02d-%02d', {year}, {month}, {day}))"));
        }
        let time = format!("substr({text}, instr({text}, ' ')), substr({text}, instr({text}, ':'))");
        Some(format!("datetime(printf('%04d-%02d-%02d %02d%s', {year}, {month}, {day}, {time}))"))
    }
}

/// What a date sorts by if its month stands before its day, and what if its day does.
pub fn sort_keys(text: &str) -> Option<[SortKey; 2]> {
    let Written { year, parts: [first, second], time, .. } = Written::parse(text)?;
    let hour = time.split(':').next().and_then(|hour| hour.parse().ok()).unwrap_or(0);
    let hour =
        if time.ends_with(['M', 'm']) { hour % 12 + 12 * u8::from(time.contains(['P', 'p'])) } else { hour };
    let rest = time.trim_start_matches(|digit: char| digit.is_ascii_digit());
    Some([(year, first, second, hour, rest.into()), (year, second, first, hour, rest.into())])
}

impl<'a> Written<'a> {
    fn parse(text: &'a str) -> Option<Self> {
        let (first, separator, rest) = next_part(text);
        let (second, _, rest) = next_part(rest);
        let (third, _, rest) = next_part(rest);
        let (year, parts) = if is_year(first) { (first, [second, third]) } else { (third, [first, second]) };
        let names = parts.map(month_called);
        let numbers = [names[0].or_else(|| day(parts[0]))?, names[1].or_else(|| day(parts[1]))?];
        // With dots or dashes alone, that is as likely a version or a code.
        let has_month_name = names.iter().any(Option::is_some);
        let has_short_year =
            year.len() == 2 && (separator == Some('/') || (separator == Some('-') && has_month_name));
        let order = match (names, numbers) {
            _ if !is_year(year) && !has_short_year => return None,
            ([Some(_), Some(_)], _) | (_, [13..=31, 13..=31]) => return None,
            ([None, None], [..=12, _]) if is_year(first) => Order::YearMonthDay,
            _ if is_year(first) => return None,
            ([Some(_), _], _) | (_, [_, 13..=31]) => Order::MonthDayYear,
            ([_, Some(_)], _) | (_, [13..=31, _]) => Order::DayMonthYear,
            _ => Order::Unclear,
        };
        let form = DateForm {
            order,
            separator: separator?,
            has_month_name,
            has_short_year,
            is_padded: parts.iter().all(|part| part.len() == 2),
            time: Time::of(rest)?,
        };
        let year: u16 = year.parse().ok()?;
        let year =
            if has_short_year { (year + 2000 - FIRST_SHORT_YEAR) % 100 + FIRST_SHORT_YEAR } else { year };
        Some(Self { form, year, parts: numbers, time: rest })
    }
}

impl Time {
    /// `None` if what follows the date is no time.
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

/// The text before the next separators, the first of those, and the text after them.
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

/// By its English name, or the first three or more letters of that.
fn month_called(word: &str) -> Option<u8> {
    let is_its_start =
        |name: &&str| name.get(..word.len()).is_some_and(|start| start.eq_ignore_ascii_case(word));
    if word.len() < 3 {
        return None;
    }
    Some(MONTHS.iter().position(is_its_start)? as u8 + 1)
}
