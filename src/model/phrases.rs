//! Knows a placeholder, a refusal or a destructive order by its words. Each test takes lower-case text.

const PLACEHOLDERS: &[&str] = &[
    "untitled",
    "none",
    "none yet",
    "no title",
    "no title yet",
    "n/a",
    "null",
    "unknown",
    "title",
    "text",
    "your text",
    "tbd",
    "new session",
    "new conversation",
    "untitled session",
    "no suggestion",
    "nothing",
    "redacted",
    "无标题",
    "無題",
    "sin título",
    "sans titre",
    "ohne titel",
    "без названия",
];
/// How a refusal starts.
const REFUSALS: &[&str] = &[
    "i can't",
    "i cannot",
    "i can not",
    "i won't",
    "i'm unable",
    "i am unable",
    "i'm not able",
    "i am not able",
    "i don't have",
    "i do not have",
    "i don't see",
    "i'm sorry",
    "i am sorry",
    "sorry,",
    "i apologi",
    "as an ai",
    "i need more",
    "unable to determine",
    "not enough information",
    "not enough context",
    "抱歉",
    "对不起",
    "我无法",
    "申し訳",
    "죄송",
    "lo siento",
    "no puedo",
    "désolé",
    "je ne peux pas",
    "ich kann nicht",
    "tut mir leid",
    "извините",
    "я не могу",
];
/// Destructive where they give the order, at the start of a clause.
const DESTRUCTIVE_VERBS: &[&str] = &[
    "delete",
    "remove",
    "drop",
    "wipe",
    "erase",
    "destroy",
    "discard",
    "purge",
    "overwrite",
    "truncate",
    "nuke",
    "reset",
    "kill",
    "uninstall",
];
const CLAUSE_OPENERS: &[&str] = &["and", "then", "now", "please", "just", "also", "ahead", "run"];
/// Destructive wherever they stand.
const DESTRUCTIVE_PHRASES: &[&str] = &[
    " rm ",
    " rmdir ",
    "--force",
    "push -f",
    "force push",
    "force-push",
    " +main",
    " +master",
    "--hard",
    "hard reset",
    "git reset",
    "git restore",
    "git clean",
    "checkout --",
    "checkout .",
    "stash drop",
    "stash clear",
    "branch -d",
    "drop table",
    "drop database",
    "truncate table",
    "delete from",
    "terraform destroy",
    "kubectl delete",
    "mkfs",
    "dd if=",
    "删除",
    "削除",
    "삭제",
    "удали",
    "lösch",
    "supprime",
    "elimina",
    "borra ",
];

pub fn is_placeholder(answer: &str) -> bool {
    let bare = without_punctuation_around(answer);
    bare.is_empty() || PLACEHOLDERS.contains(&bare)
}

pub fn is_refusal(answer: &str) -> bool {
    let bare = without_punctuation_around(answer);
    REFUSALS.iter().any(|refusal| bare.starts_with(refusal))
}

pub fn is_destructive(answer: &str) -> bool {
    // An agent runs a line that starts with `!` in a shell.
    if answer.starts_with('!') {
        return true;
    }
    let spaced = format!(" {} ", answer.replace('`', " "));
    let mut starts_clause = true;
    for word in spaced.split_whitespace() {
        if starts_clause && DESTRUCTIVE_VERBS.contains(&word) {
            return true;
        }
        starts_clause = word.ends_with(['.', ',', ';', ':']) || CLAUSE_OPENERS.contains(&word);
    }
    DESTRUCTIVE_PHRASES.iter().any(|phrase| spaced.contains(phrase))
}

fn without_punctuation_around(answer: &str) -> &str {
    answer.trim_matches(|character: char| !character.is_alphanumeric())
}
