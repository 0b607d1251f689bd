//! From the bytes of a source file to its text.
//!
//! `tokenize` could find the encoding, but it is slow to import, and may be what is being compiled.

use crate::cpython::{Fallible, Object, Ref, Str, bytes, import, name, raise};

const BYTE_ORDER_MARK: &[u8] = b"\xef\xbb\xbf";

/// An open text file with these contents, which reads each kind of line ending as a newline.
pub fn text_file(data: &[u8]) -> Fallible<Ref> {
    let after_mark = data.strip_prefix(BYTE_ORDER_MARK);
    let data = after_mark.unwrap_or(data);
    let encoding = declared_encoding(data).map_or("utf-8", usual_name);
    if after_mark.is_some() && encoding != "utf-8" {
        return Err(raise!(SyntaxError, "a file in {encoding} starts with the mark of UTF-8"));
    }
    let io = import(c"_io")?;
    let binary = io.call_method(name!("BytesIO"), &[&*bytes(data)?])?;
    let encoding: &Object = &*Str::new(encoding)?;
    io.call_method(name!("TextIOWrapper"), &[&binary, encoding])
}

/// What a comment on one of the first two lines names, if no code comes before it.
fn declared_encoding(data: &[u8]) -> Option<&str> {
    let mut rest = data;
    for _ in 0..2 {
        let length = rest.iter().position(|byte| b"\r\n".contains(byte)).unwrap_or(rest.len());
        let (line, after) = rest.split_at(length);
        match without_leading(line, b" \t\x0c") {
            [] => {}
            [b'#', comment @ ..] => match named_in(comment) {
                None => {}
                found => return found,
            },
            _ => return None,
        }
        rest = after.strip_prefix(b"\r\n").or(after.get(1..))?;
    }
    None
}

fn named_in(comment: &[u8]) -> Option<&str> {
    (0..comment.len()).find_map(|start| {
        let [b':' | b'=', rest @ ..] = comment[start..].strip_prefix(b"coding")? else {
            return None;
        };
        let mut words = without_leading(rest, b" \t")
            .split(|byte| !byte.is_ascii_alphanumeric() && !b"-_.".contains(byte));
        str::from_utf8(words.next()?).ok().filter(|name| !name.is_empty())
    })
}

fn without_leading<'a>(text: &'a [u8], blanks: &[u8]) -> &'a [u8] {
    &text[text.iter().take_while(|byte| blanks.contains(byte)).count()..]
}

/// Two encodings may be spelt with a suffix that no codec knows, as Emacs does in `utf-8-unix`.
fn usual_name(declared: &str) -> &str {
    let spelling = declared.chars().take(12).collect::<String>().to_lowercase().replace('_', "-");
    let is_form_of = |name| {
        spelling
            .strip_prefix(name)
            .is_some_and(|suffix| suffix.is_empty() || suffix.starts_with('-'))
    };
    if is_form_of("utf-8") {
        "utf-8"
    } else if ["latin-1", "iso-8859-1", "iso-latin-1"].into_iter().any(is_form_of) {
        "latin-1"
    } else {
        declared
    }
}
