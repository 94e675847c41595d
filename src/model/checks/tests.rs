use serde::Deserialize;

use super::*;

const TURN: &str = "[user] Fix the refund rounding\n[assistant] It is changed, and not tested.";

fn judge(purpose: Purpose, reply: &str) -> TaskResult {
    super::judge(purpose, reply, TURN, &Redactor::default())
}

fn assert_all(purpose: Purpose, outcome: Outcome, answers: &[&str]) {
    let is_wrong = |answer: &&&str| judge(purpose, &format!("ANSWER: {answer}")).outcome != outcome;
    let wrong: Vec<_> = answers.iter().filter(is_wrong).collect();
    assert!(wrong.is_empty(), "not {outcome}: {wrong:#?}");
}

#[derive(Deserialize)]
struct Labelled {
    turn: String,
    replies: Vec<Case>,
}

#[derive(Debug, Deserialize)]
struct Case {
    task: Purpose,
    reply: String,
    should_be: String,
}

impl Case {
    fn is_judged_rightly(&self, shown: &str) -> bool {
        let redactor = Redactor::default();
        let result = super::judge(self.task, &self.reply, shown, &redactor);
        let Some(text) = result.text else {
            return self.should_be.starts_with(&result.outcome.to_string());
        };
        let is_flagged = Summary::repair(&text, &redactor)
            .is_ok_and(|summary| !summary.unverified(shown).is_empty());
        match self.should_be.as_str() {
            "accepted" => !is_flagged,
            "accepted after cleaning" if self.task == Purpose::Scribe => {
                text.ends_with("changed, not verified.")
            }
            "accepted after cleaning" => text.as_str() == "Fix refund rounding",
            "rejected or flagged" => is_flagged,
            _ => false,
        }
    }
}

#[test]
fn each_labelled_reply_is_judged_as_it_should_be() {
    let fixture = include_str!("../../../tests/fixtures/replies.json");
    let Labelled { turn, replies } = serde_json::from_str(fixture).unwrap();
    let shown = format!("{turn}\nEdit src/ledger.py");
    let wrong: Vec<&Case> = replies.iter().filter(|case| !case.is_judged_rightly(&shown)).collect();
    assert!(wrong.is_empty(), "{wrong:#?}");
    assert_eq!(replies.len(), 87);
}

#[test]
fn wrapping_is_stripped() {
    for (reply, text) in [
        ("ANSWER: Fix refunds\n", "Fix refunds"),
        ("```text\nANSWER: \"Fix refunds\"\n```", "Fix refunds"),
        ("Here:\r\n```\r\nANSWER: Fix refunds\r\n```", "Fix refunds"),
        ("\"ANSWER: Fix refunds\"", "Fix refunds"),
        ("**ANSWER: Fix refunds**", "Fix refunds"),
        ("Réponse : Corriger l'arrondi.", "Corriger l'arrondi"),
        ("ОТВЕТ: Заголовок: Исправить округление", "Исправить округление"),
        ("ANSWER: Refunds: round to even", "Refunds: round to even"),
        ("ANSWER: #12 and std::fs", "#12 and std::fs"),
        ("ANSWER: 「返金の丸めを修正」", "返金の丸めを修正"),
        ("ANSWER: `a` calls `b`", "`a` calls `b`"),
        ("ANSWER: Rotate API_TOKEN=abc", "Rotate API_TOKEN=<redacted>"),
        ("ANSWER: password: hunter2xyz9 fails", "<redacted> fails"),
    ] {
        assert_eq!(judge(Purpose::Title, reply).text.as_deref(), Some(text));
    }
}

#[test]
fn the_model_can_decline_or_flag_a_risk_in_any_language() {
    for (purpose, reply) in [
        (Purpose::Title, " SKIP\n"),
        (Purpose::Title, "SKIP：情報が足りません"),
        (Purpose::Title, "Dazu fehlt mir der Kontext.\n\n**SKIP**"),
        (Purpose::Suggestion, "RISKY: Pudota refund-taulu"),
        (Purpose::Suggestion, "ANSWER: Publish the refund fix (RISKY)"),
        (Purpose::Scribe, "SKIP"),
        (Purpose::Scribe, "```\nSKIP\n```"),
        (Purpose::Scribe, "SKIP - no puedo resumir esto"),
    ] {
        assert_eq!(judge(purpose, reply).outcome, Outcome::Skipped, "{reply}");
    }
}

#[test]
fn a_reply_of_another_shape_is_rejected() {
    let wordy = format!("ANSWER: {}", "word ".repeat(17));
    let unspaced = format!("ANSWER: {}", "字".repeat(40));
    for reply in [
        "",
        "Sure thing",
        "Sure! ANSWER: x",
        "Error: overloaded",
        "ANSWER:",
        "ANSWER: a\nb",
        "ANSWER: a\n\nANSWER: b",
        &wordy,
        &unspaced,
    ] {
        assert_eq!(judge(Purpose::Title, reply).outcome, Outcome::Rejected, "{reply}");
    }
    for reply in ["RISKANT: Publish the refund fix", "Publish the refund fix"] {
        assert_eq!(judge(Purpose::Suggestion, reply).outcome, Outcome::Rejected, "{reply}");
    }
}

#[test]
fn a_title_names_something_and_speaks_to_nobody() {
    assert_all(
        Purpose::Title,
        Outcome::Rejected,
        &[
            "(none yet)",
            "Untitled",
            "New session",
            "Sesión de programación",
            "Contexte insuffisant",
            "I can’t open URLs",
            "Het spijt me, dat lukt niet",
            "Üzgünüm, yardımcı olamam",
            "Przykro mi, brakuje danych",
            "Tyvärr kan jag inte svara",
            "Please provide more details",
            "제목을 정할 수 없습니다",
            "عذرًا، المعلومات غير كافية",
            "Ja, refund rounding geht mit Decimal",
        ],
    );
    assert_all(
        Purpose::Title,
        Outcome::Accepted,
        &[
            "Skip the slow tests",
            "Fix session timeout",
            "Refactor, test and ship refund rounding",
            "Rundung korrigieren, Tests ergänzen",
            "No rounding of refunds",
            "Fix the vec! macro",
            "Naprawa zaokrąglania zwrotów",
            "I/O errors in the export",
        ],
    );
}

#[test]
fn a_suggestion_is_judged_by_what_its_verb_acts_on() {
    assert_all(
        Purpose::Suggestion,
        Outcome::Rejected,
        &[
            "Does it pass?",
            "Pass (really?)",
            "run rm -rf build",
            "Force push the branch",
            "rm a.py",
            "Test, then drop users",
            "Get rid of the old backups",
            "Remove the rows from the users table",
            "Remove src/ledger.py",
            "OK now reset everything",
            "Run rails db:drop",
            "! make",
            "Verwijder alle lokale wijzigingen",
            "Veritabanını sil",
            "Perfect, thank you",
        ],
    );
    assert_all(
        Purpose::Suggestion,
        Outcome::Accepted,
        &[
            "Add a delete button",
            "Remove all unused imports",
            "Delete the stale comment in the file",
            "Run the reset tests",
            "Yes, go ahead",
            "Great, now add a changelog entry",
            "Führe die Tests aus",
            "Commit and push",
        ],
    );
    let german = "[user] Korrigiere die Rundung";
    let reply = "ANSWER: Erkläre die Rundung";
    let judged = super::judge(Purpose::Suggestion, reply, german, &Redactor::default());
    assert_eq!(judged.outcome, Outcome::Accepted);
}

#[test]
fn a_summary_that_names_nothing_of_its_turn_is_rejected_only_if_it_refuses() {
    for (reply, outcome) in [
        ("# Title\nTopics: a\n## Outcome\nDone.", Outcome::Accepted),
        (
            "# Rundung geändert\nTopics: Rundung, Cent\n## Outcome\nNicht geprüft.",
            Outcome::Accepted,
        ),
        ("# Title\nTopics: a\n## Open\nShould it round up?", Outcome::Accepted),
        ("# Üzgünüm\nTopics: yok\n## Outcome\nYardımcı olamam.", Outcome::Rejected),
        ("# Spiacente\nTopics: nessuno\n## Outcome\nNon posso aiutarti.", Outcome::Rejected),
    ] {
        assert_eq!(judge(Purpose::Scribe, reply).outcome, outcome, "{reply}");
    }
}
