//! ACSL comments go through the preprocessor with the code around them, so that macros and `#if` apply to them.
//!
//! [`expose`] turns each one into tokens between two `@`, without moving anything; [`extract`] takes them out again.

use std::ops::Range;

use fprec_model::{Sources, Span};
use rucc_lex::{PpTokenKind, TokenFlags};

use super::tokens::{Token, Tokens};
use crate::acsl::Text;
use crate::{Error, Result};

/// Stand-ins of equal length for what the preprocessor would expand or take for one number. A backslash becomes `$`.
const DISGUISES: [(&str, &str); 2] = [("assert", "$ssert"), ("..", "` ")];
const OPENING_WORDS: &str =
    "requires ensures assert check admit loop assigns behavior ghost global predicate logic lemma axiomatic";

pub fn expose(text: &str) -> Vec<u8> {
    let mut bytes = text.as_bytes().to_vec();
    if !text.contains("/*@") && !text.contains("//@") {
        return bytes;
    }
    for (place, inside) in comments(text) {
        let closer = place.len() - 2 - inside.len();
        if let Some(body) = inside.strip_prefix('@')
            && is_acsl(body, closer == 0)
        {
            // A line comment has no closer to overwrite, so a backtick tells `extract` to stop at the line's end.
            let mut exposed = format!("@  {}", disguise(body)).into_bytes();
            exposed.extend(&b" @"[..closer]);
            if closer == 0 {
                exposed[1] = b'`';
            }
            bytes[place].copy_from_slice(&exposed);
        }
    }
    bytes
}

/// Where each comment of a C text is, and what stands between its delimiters.
pub fn comments(text: &str) -> impl Iterator<Item = (Range<usize>, &str)> {
    let mut at = 0;
    std::iter::from_fn(move || {
        loop {
            let start = at + text[at..].find(['/', '"', '\''])?;
            let rest = &text[start..];
            let (length, closer) = match rest.as_bytes() {
                [b'/', b'/', ..] => (rest.find('\n').unwrap_or(rest.len()), 0),
                [b'/', b'*', ..] => rest[2..].find("*/").map_or((rest.len(), 0), |end| (end + 4, 2)),
                [b'/', ..] => (1, 0),
                // C23 separates digits with quotes.
                [b'\'', ..] if ends_in_number(&text[at..start]) => {
                    (rest.find(|next| !is_in_number(next)).unwrap_or(rest.len()), 0)
                }
                _ => (quoted_length(rest.as_bytes()), 0),
            };
            at = start + length;
            if length > 1 && rest.starts_with('/') {
                return Some((start..at, &rest[2..length - closer]));
            }
        }
    })
}

/// Doxygen's `/*@{*/` and Splint's `/*@null@*/` are plain comments.
fn is_acsl(body: &str, is_line: bool) -> bool {
    let disguised = disguise(body).replace(DISGUISES[0].1, DISGUISES[0].0);
    let words = disguised.trim_start();
    // A line may go on with the clause of the line before.
    let is_text = words.starts_with(|first: char| first.is_alphabetic() || is_line && !matches!(first, '{' | '}'));
    body.starts_with(char::is_whitespace) && is_text || OPENING_WORDS.split(' ').any(|word| words.starts_with(word))
}

fn is_in_number(letter: char) -> bool {
    letter.is_ascii_alphanumeric() || "_.'".contains(letter)
}

fn ends_in_number(text: &str) -> bool {
    let word = &text[text.trim_end_matches(is_in_number).len()..];
    word.trim_start_matches('.').starts_with(|first: char| first.is_ascii_digit())
}

fn quoted_length(bytes: &[u8]) -> usize {
    let mut escaped = false;
    let end = bytes[1..].iter().position(|&byte| {
        let ends = !escaped && (byte == bytes[0] || byte == b'\n');
        escaped = !escaped && byte == b'\\';
        ends
    });
    end.map_or(bytes.len(), |end| end + 2)
}

pub fn disguise(body: &str) -> String {
    let without_comment = |line: &str| {
        let code = line.split("//").next().unwrap_or_default();
        code.to_string() + &" ".repeat(line.len() - code.len())
    };
    let text = body.split('\n').map(without_comment).collect::<Vec<_>>().join("\n");
    let mut text = text.replace('@', " ").replace('\\', "$").replace(DISGUISES[1].0, DISGUISES[1].1);
    let (word, stand_in) = DISGUISES[0];
    let in_name = |c: char| c.is_alphanumeric() || c == '_';
    for at in text.match_indices(word).map(|found| found.0).collect::<Vec<_>>() {
        if !text[..at].ends_with(in_name) && !text[at + word.len()..].starts_with(in_name) {
            text.replace_range(at..at + word.len(), stand_in);
        }
    }
    text
}

/// Removes the annotations from `tokens`, and gives each with the index of the token that follows it.
pub fn extract(tokens: &mut Tokens, sources: &Sources) -> Result<Vec<(u32, Text)>> {
    let is = |token: &Token, text| token.pp.kind == PpTokenKind::Other && tokens.spelling(token) == text;
    if !tokens.list.iter().any(|token| is(token, "@")) {
        return Ok(Vec::new());
    }
    let (mut code, mut found) = (Vec::with_capacity(tokens.list.len()), Vec::<(u32, Text)>::new());
    let mut rest = &tokens.list[..];
    while let [first, after @ ..] = rest {
        rest = after;
        if !is(first, "@") {
            code.push(*first);
            continue;
        }
        let body;
        if after.first().is_some_and(|next| is(next, "`")) {
            let same_line = |span: Span| (span.file, span.line) == (first.span.file, first.span.line);
            (body, rest) = after[1..].split_at(after[1..].iter().take_while(|token| same_line(token.span)).count());
        } else {
            let end = after.iter().position(|token| is(token, "@"));
            let end = end.ok_or_else(|| Error::at(first.span, sources, "stray `@` in the program"))?;
            (body, rest) = (&after[..end], &after[end + 1..]);
        }
        // A clause may run over several `//@` lines.
        let position = code.len() as u32;
        if found.last().is_none_or(|last| last.0 != position) {
            found.push((position, Text::new(first.span)));
        }
        if let Some((_, text)) = found.last_mut() {
            append(text, body, tokens);
        }
    }
    tokens.list = code;
    Ok(found)
}

/// A backslash starts a word, or follows a clause's first word. Any other `$` is the user's own.
fn with_backslashes(spelling: &str) -> String {
    match spelling.split_once('$') {
        Some((before, _))
            if !before.is_empty() && !OPENING_WORDS.split(' ').chain(["invariant"]).any(|it| it == before) =>
        {
            spelling.into()
        }
        _ => spelling.replace('$', "\\"),
    }
}

pub fn append(text: &mut Text, body: &[Token], tokens: &Tokens) {
    for token in body {
        let spelling = tokens.spelling(token);
        let plain = DISGUISES.iter().find(|pair| pair.1.trim_end() == spelling);
        let spelling = plain.map_or_else(|| with_backslashes(spelling), |pair| pair.0.into());
        let is_operator = matches!(token.pp.kind, PpTokenKind::Punct(_));
        text.push(&spelling, token.span, !is_operator || token.pp.flags.has(TokenFlags::LEADING_SPACE));
    }
}
