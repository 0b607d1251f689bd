//! Tokens. Literals carry their values, since the grammar is never told them.

use rustpython_parser::Tok;

use super::{Constant, Conversion, Name, Span, Text};

pub struct Token {
    pub kind: Kind,
    pub span: Span,
}

pub enum Kind {
    /// A keyword, an operator, or a mark of the line structure.
    Plain(Tok),
    Name(Name),
    Number(Constant),
    /// Adjacent string literals.
    Strings(Vec<Literal>),
    /// An expression that the grammar would refuse where it stands. It passes for an atom there,
    /// and is parsed by itself.
    Embedded(Vec<Token>),
    /// The default of a type parameter, from its `=` on. The grammar does not see it.
    TypeDefault(Vec<Token>),
    /// The soft keyword `lazy`. The grammar does not see it.
    Lazy,
    /// A plus sign in a pattern. It passes for a minus sign.
    PlusSign,
}

impl Token {
    pub fn plain(tok: Tok, span: Span) -> Self {
        Self { kind: Kind::Plain(tok), span }
    }

    pub fn tok(&self) -> Option<&Tok> {
        match &self.kind {
            Kind::Plain(tok) => Some(tok),
            _ => None,
        }
    }

    #[inline]
    pub fn is(&self, tok: Tok) -> bool {
        self.tok() == Some(&tok)
    }

    pub fn name(&self) -> Option<&Name> {
        match &self.kind {
            Kind::Name(name) => Some(name),
            _ => None,
        }
    }
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Flavor {
    Plain,
    Bytes,
    Format,
    Template,
}

/// One pair of quotes and what is between them.
pub struct Literal {
    pub flavor: Flavor,
    pub u_prefix: bool,
    pub parts: Vec<Part>,
    pub span: Span,
}

pub enum Part {
    /// Text with its escapes decoded. In a bytes literal each code point is a byte.
    Text(Text, Span),
    Field(Box<FieldTokens>),
}

/// A replacement field whose expression is not parsed yet.
pub struct FieldTokens {
    pub expression: Vec<Token>,
    /// The text of the expression, in a t-string.
    pub source: Option<Text>,
    pub conversion: Option<Conversion>,
    pub format_spec: Option<(Vec<Part>, Span)>,
    pub span: Span,
}

/// The keyword that a word is, unless it is a soft one.
pub fn keyword(word: &str) -> Option<Tok> {
    Some(match word {
        "False" => Tok::False,
        "None" => Tok::None,
        "True" => Tok::True,
        "and" => Tok::And,
        "as" => Tok::As,
        "assert" => Tok::Assert,
        "async" => Tok::Async,
        "await" => Tok::Await,
        "break" => Tok::Break,
        "class" => Tok::Class,
        "continue" => Tok::Continue,
        "def" => Tok::Def,
        "del" => Tok::Del,
        "elif" => Tok::Elif,
        "else" => Tok::Else,
        "except" => Tok::Except,
        "finally" => Tok::Finally,
        "for" => Tok::For,
        "from" => Tok::From,
        "global" => Tok::Global,
        "if" => Tok::If,
        "import" => Tok::Import,
        "in" => Tok::In,
        "is" => Tok::Is,
        "lambda" => Tok::Lambda,
        "nonlocal" => Tok::Nonlocal,
        "not" => Tok::Not,
        "or" => Tok::Or,
        "pass" => Tok::Pass,
        "raise" => Tok::Raise,
        "return" => Tok::Return,
        "try" => Tok::Try,
        "while" => Tok::While,
        "with" => Tok::With,
        "yield" => Tok::Yield,
        _ => return None,
    })
}

/// The longest operator that `text` starts with, and its length.
pub fn operator(text: &[u8]) -> Option<(Tok, usize)> {
    Some(match text {
        [b'*', b'*', b'=', ..] => (Tok::DoubleStarEqual, 3),
        [b'/', b'/', b'=', ..] => (Tok::DoubleSlashEqual, 3),
        [b'<', b'<', b'=', ..] => (Tok::LeftShiftEqual, 3),
        [b'>', b'>', b'=', ..] => (Tok::RightShiftEqual, 3),
        [b'.', b'.', b'.', ..] => (Tok::Ellipsis, 3),
        [b'*', b'*', ..] => (Tok::DoubleStar, 2),
        [b'/', b'/', ..] => (Tok::DoubleSlash, 2),
        [b'<', b'<', ..] => (Tok::LeftShift, 2),
        [b'>', b'>', ..] => (Tok::RightShift, 2),
        [b'-', b'>', ..] => (Tok::Rarrow, 2),
        [b'!', b'=', ..] | [b'<', b'>', ..] => (Tok::NotEqual, 2),
        [b'=', b'=', ..] => (Tok::EqEqual, 2),
        [b'<', b'=', ..] => (Tok::LessEqual, 2),
        [b'>', b'=', ..] => (Tok::GreaterEqual, 2),
        [b':', b'=', ..] => (Tok::ColonEqual, 2),
        [b'+', b'=', ..] => (Tok::PlusEqual, 2),
        [b'-', b'=', ..] => (Tok::MinusEqual, 2),
        [b'*', b'=', ..] => (Tok::StarEqual, 2),
        [b'/', b'=', ..] => (Tok::SlashEqual, 2),
        [b'%', b'=', ..] => (Tok::PercentEqual, 2),
        [b'@', b'=', ..] => (Tok::AtEqual, 2),
        [b'&', b'=', ..] => (Tok::AmperEqual, 2),
        [b'|', b'=', ..] => (Tok::VbarEqual, 2),
        [b'^', b'=', ..] => (Tok::CircumflexEqual, 2),
        [b'(', ..] => (Tok::Lpar, 1),
        [b')', ..] => (Tok::Rpar, 1),
        [b'[', ..] => (Tok::Lsqb, 1),
        [b']', ..] => (Tok::Rsqb, 1),
        [b'{', ..] => (Tok::Lbrace, 1),
        [b'}', ..] => (Tok::Rbrace, 1),
        [b':', ..] => (Tok::Colon, 1),
        [b',', ..] => (Tok::Comma, 1),
        [b';', ..] => (Tok::Semi, 1),
        [b'.', ..] => (Tok::Dot, 1),
        [b'=', ..] => (Tok::Equal, 1),
        [b'<', ..] => (Tok::Less, 1),
        [b'>', ..] => (Tok::Greater, 1),
        [b'+', ..] => (Tok::Plus, 1),
        [b'-', ..] => (Tok::Minus, 1),
        [b'*', ..] => (Tok::Star, 1),
        [b'/', ..] => (Tok::Slash, 1),
        [b'%', ..] => (Tok::Percent, 1),
        [b'@', ..] => (Tok::At, 1),
        [b'&', ..] => (Tok::Amper, 1),
        [b'|', ..] => (Tok::Vbar, 1),
        [b'^', ..] => (Tok::CircumFlex, 1),
        [b'~', ..] => (Tok::Tilde, 1),
        _ => return None,
    })
}
