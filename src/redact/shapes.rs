//! Secrets that are known by their shape.

use std::ops::Range;
use std::sync::OnceLock;

use regex::bytes::{Regex, RegexBuilder};

use super::values;

/// From its keyword on, no token is shorter than this.
const SHORTEST_TOKEN: usize = 16;
/// How far into a URL the `@` after a password is looked for.
const LONGEST_URL_LOGIN: usize = 512;

static COMPILED: [OnceLock<Regex>; SHAPES.len()] = [const { OnceLock::new() }; SHAPES.len()];

pub struct Shape {
    /// The pattern runs only on text that holds one of these, in any case.
    pub keywords: &'static [&'static str],
    /// A byte pattern with Unicode off. If it has groups, the one that matches is the secret.
    pattern: &'static str,
    /// The keyword begins at least this many bytes with no space in them.
    shortest_word: usize,
}

impl Shape {
    /// A cheap second look, since prose is full of `sk-` and `://`.
    pub fn is_plausible_at(&self, text: &[u8], keyword: Range<usize>) -> bool {
        let word = text[keyword.start..].iter().take_while(|byte| !byte.is_ascii_whitespace());
        if &text[keyword] == b"://" {
            return word.take(LONGEST_URL_LOGIN).any(|byte| *byte == b'@');
        }
        word.take(self.shortest_word).count() == self.shortest_word
    }

    fn compile(&self) -> Result<Regex, regex::Error> {
        RegexBuilder::new(self.pattern).unicode(false).build()
    }
}

/// The secrets of the shape at `index` in [`SHAPES`]. Its pattern is compiled at its first use.
pub fn find(index: usize, text: &[u8]) -> Vec<Range<usize>> {
    let regex = COMPILED[index]
        .get_or_init(|| SHAPES[index].compile().expect("a test compiles every shape"));
    let mut secrets = Vec::new();
    for groups in regex.captures_iter(text) {
        let first_group = groups.iter().skip(1).flatten().next();
        let secret = first_group.unwrap_or(groups.get_match());
        if !values::is_reference(secret.as_bytes()) {
            secrets.push(secret.range());
        }
    }
    secrets
}

/// A secret that is one long word.
const fn token(keywords: &'static [&'static str], pattern: &'static str) -> Shape {
    Shape { keywords, pattern, shortest_word: SHORTEST_TOKEN }
}

/// A secret that is known by the words around it.
const fn phrase(keywords: &'static [&'static str], pattern: &'static str) -> Shape {
    Shape { keywords, pattern, shortest_word: 0 }
}

pub const SHAPES: &[Shape] = &[
    // Anthropic, OpenAI and those who copy them; Stripe.
    token(
        &["sk-"],
        r"\bsk-(?:(?:ant|proj|svcacct|admin|or)-[\w-]{16,}|[\w-]*[A-Za-z0-9]{20}[\w-]*)",
    ),
    token(
        &["k_live_", "k_test_", "whsec_"],
        r"\b(?:[sr]k_(?:live|test)|whsec)_[A-Za-z0-9+/=]{10,}",
    ),
    // GitHub, GitLab.
    token(
        &["ghp_", "gho_", "ghu_", "ghs_", "ghr_", "github_pat_"],
        r"\b(?:gh[pousr]|github_pat)_\w{20,}",
    ),
    token(
        &["glpat-", "glrt-", "gldt-", "glptt-"],
        r"\bgl(?:pat|rt|dt|ptt)-[\w-]{16,}(?:\.[\w-]+)*",
    ),
    // AWS, Google, Azure.
    token(&["akia", "asia"], r"\bA[KS]IA[A-Z0-9]{16,}\b"),
    token(
        &["aiza", "ya29.", "gocspx-"],
        r"\b(?:AIza[\w-]{30,}|ya29\.[\w.-]{20,}|GOCSPX-[\w-]{20,})",
    ),
    token(&["q~"], r"[\w~.-]{3}\dQ~[\w~.-]{30,}"),
    // Slack, Discord, Telegram, SendGrid.
    token(&["xox", "xapp-"], r"\b(?:xox[a-z]|xapp)-[\w-]{10,}"),
    token(
        &["slack.com/", "/api/webhooks/"],
        r"(?:hooks\.slack\.com/\w+|discord(?:app)?\.com/api/webhooks)/([\w/-]{16,})",
    ),
    token(&[":aa"], r"\d{8,10}:AA[\w-]{30,}"),
    token(&["sg."], r"\bSG\.[\w-]{16,}\.[\w-]{16,}"),
    // Registries, model hosts and other services with a plain prefix.
    token(
        &[
            "npm_", "hf_", "gsk_", "r8_", "xai-", "pplx-", "lin_api_", "ntn_", "shpat_", "shpss_",
            "sbp_", "_v1_", "dapi", "glsa_",
        ],
        r"\b(?:npm_|hf_|gsk_|r8_|xai-|pplx-|lin_api_|ntn_|shpat_|shpss_|sbp_|do[opr]_v1_|dapi|glsa_)[A-Za-z0-9]{28}\w*",
    ),
    token(
        &[
            "pypi-",
            "dckr_pat_",
            "hvs.",
            "tskey-",
            "atatt",
            "sntrys_",
            "pmak-",
            "dp.pt.",
            "age-secret-key-",
        ],
        r"\b(?:pypi-Ag|dckr_pat_|hvs\.|tskey-|ATATT|sntrys_|PMAK-|dp\.pt\.|AGE-SECRET-KEY-)[\w=+/-]{20,}",
    ),
    // JWTs.
    token(&["eyj"], r"\beyJ[\w-]{6,}\.[\w-]{6,}\.[\w.-]*[\w-]"),
    // A key block whose end was cut off is masked as far as its base64 goes.
    phrase(
        &["-----begin"],
        r"-----BEGIN[A-Z0-9 ]*PRIVATE KEY[A-Z ]*-----(?:(?s:.)*?-----END[A-Z0-9 ]*-----|(?:\s*(?:Proc-Type|DEK-Info):[^\n]*)*(?:(?:\s|\\n)*[A-Za-z0-9+/=]{16,})*(?:\n[A-Za-z0-9+/=]+)?)",
    ),
    // Passwords in URLs and on command lines.
    phrase(&["://"], r#"://[^\s:/@"']*:(?:([^\s/"']+)@|([0-9]*[^\s@"'0-9/][^\s@"']*)@)[\w\[]"#),
    phrase(&["@tcp("], r"\w:([^\s:]+)@tcp\("),
    phrase(&["curl "], r#"\bcurl [^\n]*?(?:-[a-zA-Z]*u|--user)[ =]?["']?[^\s:"']+:([^\s"']+)"#),
    // In SQL, and in a container registry's login file.
    phrase(
        &["identified by ", "identified with "],
        r#"(?:IDENTIFIED |(?i:\b(?:user (?:if not exists )?\S+|to \S+) identified ))(?i:(?:with \S+ )?by (?:password )?)(?:'([^'\n]+)'|\\?"([^"\\\n]+)|(\w+);|(\w*\d\w*))"#,
    ),
    phrase(&["\"auth\":"], r#""auth": ?"([A-Za-z0-9+/]{12,}=*)""#),
    // Headers.
    phrase(
        &["authorization"],
        r#"(?i)authorization\\?["']?[ \t]*[:=][ \t]*\\?["']?(?:(?:bearer|basic|token|bot|apikey|negotiate|ntlm)[ \t]+([^\s"'`\\]+)|(?:digest|oauth|aws4-hmac-sha256)[ \t]+([^\n'`]+)|([\w+/=.-]*[0-9_+/=-][\w+/=.-]{5,}|\w{20,}))"#,
    ),
    phrase(
        &["bearer "],
        r"(?i)\bbearer +([\w.~+/-]{8,}[0-9][\w.~+/=-]*|[\w.~+/-]*[0-9][\w.~+/=-]{12,})",
    ),
    phrase(
        &["cookie:", "cookie\"", "cookie'", "cookie\\", "--cookie"],
        r#"(?i)(?:cookie\\?["']?:|--cookie)[ \t]*\\?["']?([\w.-]+(?:="[^"\s]*"|=[^\n"'`\\;]*)(?:; *[\w.-]+(?:="[^"\s]*"|[^\n"'`\\;]*))*)"#,
    ),
    // Signed URLs.
    phrase(
        &["sig=", "signature=", "credential=", "key="],
        r#"(?i)[?&;](?:[\w-]*signature|sig|[\w-]*credential|key)=([^\s&"'`<>)]{8,})"#,
    ),
];

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_shape_compiles() {
        for shape in SHAPES {
            assert!(shape.compile().is_ok(), "{}", shape.pattern);
        }
    }
}
