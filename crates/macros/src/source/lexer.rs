//! Just enough of Rust's tokens to find items. rustc's own lexer would make a bad file a hard
//! error.

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Token<'a> {
    /// A keyword, a name or a number.
    Word(&'a str),
    /// What is between a string's quotes.
    Text(&'a str),
    Mark(u8),
}

/// The tokens, without comments and character literals, and the line of each.
pub fn lex(source: &str) -> (Vec<Token<'_>>, Vec<usize>) {
    let bytes = source.as_bytes();
    let mut tokens = Vec::new();
    let mut lines = Vec::new();
    let mut at = 0;
    let mut line = 1;
    while at < bytes.len() {
        let (len, token) = match bytes[at] {
            b' ' | b'\t' | b'\r' => (1, None),
            b'\n' => {
                line += 1;
                (1, None)
            }
            byte if is_in_word(byte) => word(&source[at..]),
            b'/' | b'"' | b'\'' => comment_or_quoted(&source[at..]),
            byte => (1, Some(Token::Mark(byte))),
        };
        if let Some(token) = token {
            tokens.push(token);
            lines.push(line);
        }
        if len > 1 && !matches!(token, Some(Token::Word(_))) {
            line += source[at..at + len].matches('\n').count();
        }
        at += len;
    }
    (tokens, lines)
}

fn is_in_word(byte: u8) -> bool {
    matches!(byte, b'a'..=b'z' | b'A'..=b'Z' | b'0'..=b'9' | b'_' | 0x80..)
}

/// A word, or the raw string or raw name that it begins.
fn word(rest: &str) -> (usize, Option<Token<'_>>) {
    let bytes = rest.as_bytes();
    let mut len = 1;
    while len < bytes.len() && is_in_word(bytes[len]) {
        len += 1;
    }
    if len <= 2 && matches!(&rest[..len], "r" | "br" | "cr") {
        let after = rest[len..].trim_start_matches('#');
        let hashes = &rest[len..rest.len() - after.len()];
        if let Some(inside) = after.strip_prefix('"') {
            let (text, after) = inside
                .split_once(&format!("\"{hashes}"))
                .unwrap_or((inside, ""));
            return (rest.len() - after.len(), Some(Token::Text(text)));
        }
        if !hashes.is_empty() {
            return (len + hashes.len(), None);
        }
    }
    (len, Some(Token::Word(&rest[..len])))
}

fn comment_or_quoted(rest: &str) -> (usize, Option<Token<'_>>) {
    let bytes = rest.as_bytes();
    match bytes {
        [b'/', b'/', ..] => (rest.find('\n').unwrap_or(rest.len()), None),
        [b'/', b'*', ..] => (block_comment_len(bytes), None),
        [b'"', ..] => {
            let end = closing_quote(bytes);
            ((end + 1).min(rest.len()), Some(Token::Text(&rest[1..end])))
        }
        // Otherwise the quote begins a lifetime.
        [b'\'', first, ..] if *first == b'\\' || rest.chars().nth(2) == Some('\'') => {
            ((closing_quote(bytes) + 1).min(rest.len()), None)
        }
        _ => (1, Some(Token::Mark(bytes[0]))),
    }
}

fn closing_quote(bytes: &[u8]) -> usize {
    let mut at = 1;
    while at < bytes.len() && bytes[at] != bytes[0] {
        at += if bytes[at] == b'\\' { 2 } else { 1 };
    }
    at.min(bytes.len())
}

fn block_comment_len(bytes: &[u8]) -> usize {
    let mut at = 2;
    let mut depth = 1;
    while depth > 0 && at < bytes.len() {
        (at, depth) = match bytes[at..] {
            [b'/', b'*', ..] => (at + 2, depth + 1),
            [b'*', b'/', ..] => (at + 2, depth - 1),
            _ => (at + 1, depth),
        };
    }
    at
}

#[cfg(test)]
mod tests {
    use super::{Token::*, lex};

    #[test]
    fn comments_and_literals_hide_no_braces_and_add_none() {
        let (tokens, lines) =
            lex("/* { /* } */ \n */ '{' '\\'' 'é' &'a r#\"\"}\n\"# \"\\\"{\" // }\n r#fn {");
        let expected = [
            Mark(b'&'),
            Mark(b'\''),
            Word("a"),
            Text("\"}\n"),
            Text("\\\"{"),
            Word("fn"),
            Mark(b'{'),
        ];
        assert!(tokens == expected);
        assert_eq!(lines, [2, 2, 2, 2, 3, 4, 4]);
    }

    #[test]
    fn a_file_may_end_anywhere() {
        for (source, count) in [
            ("\"é\\", 1),
            ("'\\", 0),
            ("/* é", 0),
            ("r##\"é\"#", 1),
            ("'", 1),
            ("/", 1),
        ] {
            assert_eq!(lex(source).0.len(), count, "{source}");
        }
    }
}
