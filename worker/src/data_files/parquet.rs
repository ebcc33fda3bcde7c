//! Reads Parquet, with the parquet crate's reader of rows.

use std::borrow::Cow;
use std::fs::File;
use std::path::Path;

use analysis::schema::typing::RawCell;
use jiff::SignedDuration;
use jiff::civil::{DateTime, date};
use parquet::basic::{LogicalType, TimeUnit};
use parquet::errors::ParquetError;
use parquet::file::reader::{FileReader, SerializedFileReader};
use parquet::record::Field;

use super::table::{TableBuilder, check_width};
use crate::base::{Failure, Result, limits};
use crate::failure;

const EPOCH: DateTime = date(1970, 1, 1).at(0, 0, 0, 0);

pub fn read(path: &Path, table: &mut TableBuilder) -> Result<()> {
    let reader = SerializedFileReader::new(File::open(path)?).map_err(unreadable)?;
    let columns = reader.metadata().file_metadata().schema().get_fields();
    check_width(columns.len().saturating_sub(1), limits::COLUMNS)?;
    table.names = columns.iter().map(|column| column.name().into()).collect();
    let types: Vec<_> = columns.iter().map(|column| column.get_basic_info().logical_type_ref()).collect();
    let is_in_utc =
        |kind: &&LogicalType| matches!(kind, LogicalType::Timestamp(kind) if kind.is_adjusted_to_u_t_c);
    table.remarks.extend(
        types.iter().copied().flatten().find(is_in_utc).map(|_| "times with a zone are in UTC".into()),
    );

    for (number, row) in (1..).zip(reader.get_row_iter(None).map_err(unreadable)?) {
        if !table.wants_more() {
            break;
        }
        let row = row.map_err(unreadable)?;
        let fields = row.get_column_iter().zip(&types).enumerate();
        let cells: Vec<_> = fields
            .filter_map(|(position, ((_, field), kind))| Some((position, cell(field, *kind)?)))
            .collect();
        table.add(number, &cells)?;
    }
    Ok(())
}

fn unreadable(error: ParquetError) -> Failure {
    failure!(
        Invalid,
        "{}; write the file again, or as CSV",
        analysis::text::shortened(&error.to_string(), 80)
    )
}

/// The reader gives nanoseconds and UUIDs as their bare numbers and bytes, so these need the column's type.
fn cell<'a>(field: &'a Field, kind: Option<&LogicalType>) -> Option<RawCell<'a>> {
    let time = |since_epoch: SignedDuration, format: &str| match EPOCH.checked_add(since_epoch) {
        Ok(time) => RawCell::Written(time.strftime(format).to_string().into()),
        Err(_) => RawCell::Text(format!("{} seconds from 1970", since_epoch.as_secs()).into()),
    };
    let (timestamp, clock) = ("%F %T%.f", "%T%.f");
    let real = |real: f64| (!real.is_nan()).then_some(RawCell::Real(real));
    Some(match (field, kind) {
        (Field::Null, _) => return None,
        (&Field::Long(nanos), Some(LogicalType::Timestamp(kind))) if kind.unit == TimeUnit::NANOS => {
            time(SignedDuration::from_nanos(nanos), timestamp)
        }
        (&Field::Long(nanos), Some(LogicalType::Time(_))) => time(SignedDuration::from_nanos(nanos), clock),
        (&Field::TimestampMicros(micros), _) => time(SignedDuration::from_micros(micros), timestamp),
        (&Field::TimestampMillis(millis), _) => time(SignedDuration::from_millis(millis), timestamp),
        (&Field::TimeMicros(micros), _) => time(SignedDuration::from_micros(micros), clock),
        (&Field::TimeMillis(millis), _) => time(SignedDuration::from_millis(millis.into()), clock),
        (&Field::Date(days), _) => time(SignedDuration::from_hours(24 * i64::from(days)), "%F"),
        (&Field::Bool(truth), _) => RawCell::Boolean(truth),
        (&Field::Long(integer), _) => RawCell::Integer(integer),
        (&Field::Int(integer), _) => RawCell::Integer(integer.into()),
        (&Field::Double(value), _) => real(value)?,
        // Through its digits, so that 0.1 does not become 0.10000000149.
        (Field::Float(value), _) => real(value.to_string().parse().ok()?)?,
        (Field::Float16(value), _) => real(value.to_f64())?,
        (Field::Str(text), _) => RawCell::Text(text.into()),
        (Field::Bytes(bytes), Some(LogicalType::Uuid)) if bytes.len() == 16 => {
            let groups = [0..4, 4..6, 6..8, 8..10, 10..16].map(|group| hex::encode(&bytes.data()[group]));
            RawCell::Text(groups.join("-").into())
        }
        (Field::Bytes(bytes), _) => RawCell::Blob(Cow::Borrowed(bytes.data())),
        (Field::Group(_) | Field::ListInternal(_) | Field::MapInternal(_), _) => {
            RawCell::Text(field.to_json_value().to_string().into())
        }
        // Decimals and the other integers, which stay text if they have too many digits.
        _ => RawCell::Written(field.to_string().trim_end_matches('.').to_owned().into()),
    })
}
