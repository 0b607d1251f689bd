//! The value of a Python string, which unlike a Rust string may hold lone surrogates.

use std::fmt;

/// Code points encoded as Python's `encode("utf-8", "surrogatepass")` would encode them.
#[derive(Clone, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Text(Vec<u8>);

impl Text {
    pub fn new() -> Self {
        Self::default()
    }

    pub fn as_bytes(&self) -> &[u8] {
        &self.0
    }

    pub fn into_bytes(self) -> Vec<u8> {
        self.0
    }

    /// The text, unless it holds a surrogate.
    pub fn as_str(&self) -> Option<&str> {
        str::from_utf8(&self.0).ok()
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub fn push_str(&mut self, text: &str) {
        self.0.extend_from_slice(text.as_bytes());
    }

    pub fn push_text(&mut self, text: &Text) {
        self.0.extend_from_slice(&text.0);
    }

    /// Appends a code point, which must be at most U+10FFFF.
    pub fn push(&mut self, code_point: impl Into<u32>) {
        let point = code_point.into();
        match char::from_u32(point) {
            Some(character) => self.push_str(character.encode_utf8(&mut [0; 4])),
            None => {
                self.0.extend([0xED, 0x80 | (point >> 6) as u8 & 0x3F, 0x80 | point as u8 & 0x3F])
            }
        }
    }

    pub fn code_points(&self) -> impl Iterator<Item = u32> + '_ {
        self.0.chunk_by(|_, next| next & 0xC0 == 0x80).map(|bytes| {
            let lead_mask = if bytes.len() == 1 { 0x7F } else { 0x7F >> bytes.len() };
            let lead = u32::from(bytes[0] & lead_mask);
            bytes[1..].iter().fold(lead, |point, byte| point << 6 | u32::from(byte & 0x3F))
        })
    }
}

impl From<&str> for Text {
    fn from(text: &str) -> Self {
        Self(text.as_bytes().to_vec())
    }
}

impl From<String> for Text {
    fn from(text: String) -> Self {
        Self(text.into_bytes())
    }
}

impl FromIterator<u32> for Text {
    fn from_iter<I: IntoIterator<Item = u32>>(code_points: I) -> Self {
        let mut text = Self::new();
        code_points.into_iter().for_each(|point| text.push(point));
        text
    }
}

impl fmt::Debug for Text {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "\"{}\"", self.0.escape_ascii())
    }
}
