//! A vector as a caller gives it, as it is stored, and as it is compared.

use crate::error::{Error, Result};
use crate::ffi::{Value, ValueType};
use crate::limits::VECTOR_DIMENSIONS;

/// The bytes of the scale with which a stored vector starts.
const SCALE_BYTES: usize = size_of::<f32>();

/// A direction: finite numbers whose squares add up to 1.
pub struct Vector(Vec<f32>);

impl Vector {
    /// Reads a blob of little-endian float32, or a JSON array of numbers.
    pub fn from_argument(argument: Value) -> Result<Self> {
        let numbers = match argument.kind() {
            ValueType::Blob => from_float32(argument.bytes()?),
            ValueType::Text => from_json(&argument.text()?),
            _ => None,
        };
        let numbers = numbers.ok_or_else(|| {
            Error::invalid(
                "a vector must be a blob of little-endian float32, 4 bytes each, or a JSON array of numbers",
            )
        })?;
        if !(1..=VECTOR_DIMENSIONS).contains(&numbers.len()) {
            return Err(Error::invalid(format!(
                "a vector may have 1 to {VECTOR_DIMENSIONS} numbers, and this one has {}",
                numbers.len()
            )));
        }
        if let Some(place) = numbers.iter().position(|number| !number.is_finite()) {
            return Err(Error::invalid(format!(
                "number {} of the vector is not a finite float32; check what the model gave",
                place + 1
            )));
        }
        Self::towards(numbers).ok_or_else(|| {
            Error::invalid("the vector is all zeros, so it has no direction; check what the model gave")
        })
    }

    /// `None` if the numbers are all zero.
    pub fn towards(numbers: Vec<f32>) -> Option<Self> {
        let length = numbers.iter().map(|&number| f64::from(number).powi(2)).sum::<f64>().sqrt();
        if length == 0.0 {
            return None;
        }
        Some(Self(numbers.into_iter().map(|number| (f64::from(number) / length) as f32).collect()))
    }

    pub fn numbers(&self) -> &[f32] {
        &self.0
    }

    /// A float32 scale, and then each number as the signed byte that gives it when multiplied by the scale.
    pub fn to_stored(&self) -> Vec<u8> {
        let scale = self.0.iter().fold(0.0, |largest, number| number.abs().max(largest)) / f32::from(i8::MAX);
        let bytes = self.0.iter().map(|number| ((number / scale).round() as i8).cast_unsigned());
        scale.to_le_bytes().into_iter().chain(bytes).collect()
    }

    pub fn to_probe(&self) -> Probe {
        Probe(self.0.iter().map(|number| (number * Probe::ONE).round() as i16).collect())
    }
}

/// What [`Vector::to_stored`] made.
#[derive(Clone, Copy)]
pub struct StoredVector<'a> {
    scale: f32,
    bytes: &'a [u8],
}

impl<'a> StoredVector<'a> {
    pub fn new(blob: &'a [u8]) -> Option<Self> {
        let (&scale, bytes) = blob.split_first_chunk::<SCALE_BYTES>()?;
        Some(Self { scale: f32::from_le_bytes(scale), bytes })
    }

    pub fn dimensions(self) -> usize {
        self.bytes.len()
    }

    pub fn numbers(self) -> impl Iterator<Item = f32> {
        self.bytes.iter().map(move |byte| f32::from(byte.cast_signed()) * self.scale)
    }
}

/// A vector in whole numbers, which the processor multiplies many at a time.
pub struct Probe(Vec<i16>);

impl Probe {
    /// Small enough that no sum of products leaves an `i32`.
    const ONE: f32 = 16_384.0;

    pub fn cosine(&self, stored: StoredVector) -> f32 {
        // The compiler makes faster code for blocks of a known length.
        let ((blocks, rest), (stored_blocks, stored_rest)) =
            (self.0.as_chunks::<32>(), stored.bytes.as_chunks::<32>());
        let in_blocks: i32 = blocks.iter().zip(stored_blocks).map(|(a, b)| dot_product(a, b)).sum();
        (in_blocks + dot_product(rest, stored_rest)) as f32 * stored.scale / Self::ONE
    }
}

fn dot_product(numbers: &[i16], bytes: &[u8]) -> i32 {
    numbers.iter().zip(bytes).map(|(&number, byte)| i32::from(number) * i32::from(byte.cast_signed())).sum()
}

fn from_float32(bytes: &[u8]) -> Option<Vec<f32>> {
    let (numbers, rest) = bytes.as_chunks();
    rest.is_empty().then(|| numbers.iter().map(|&number| f32::from_le_bytes(number)).collect())
}

fn from_json(text: &str) -> Option<Vec<f32>> {
    let items = text.trim().strip_prefix('[')?.strip_suffix(']')?.trim();
    items.split_terminator(',').map(|number| number.trim().parse().ok()).collect()
}
