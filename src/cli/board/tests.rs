//! The board as text. To accept a change, run the tests with `INSTA_UPDATE=always`.

use jiff::Timestamp;
use ratatui::Terminal;
use ratatui::backend::TestBackend;
use ratatui::crossterm::event::KeyCode;
use serde_json::json;

use super::state::{Board, Detail, Update};
use super::{keys, view};
use crate::protocol::Block;
use crate::redact::Redacted;

const NOW: i64 = 1_800_000_000;

fn block(number: usize) -> Block {
    let mut block = json!({
        "id": format!("b{number:03}"), "provider": "wombat",
        "cwd": "/home/dev/ledger", "branch": "main", "pane": format!("%{number}"),
        "state_since": Timestamp::from_second(NOW - 47 * (number as i64 + 1)).unwrap(),
        "last_prompt": "Fix the refund test", "title": format!("Task {number}"),
    });
    let differences = match number % 6 {
        0 => json!({
            "state": "waiting", "waiting_for": "permission", "asking": "Bash python manage.py migrate refunds",
            "vitals": {"model": "wombat-2", "context_tokens": 84_000, "context_window": 200_000, "tokens": {"input": 1_200_000, "output": 9000}},
            "collisions": [{"block": "b001", "path": "/a/ledger.py"}],
            "subagents": [{"id": "a", "name": "Find losses", "state": "running"}, {"id": "b", "name": "bugs", "state": "completed", "dispatch": "w"}],
            "dispatches": [{"id": "w", "name": "review", "state": "running"}],
        }),
        1 => {
            json!({"state": "waiting", "waiting_for": "question", "asking": "Cents or euros?", "title": "月次の明細をCSVで書き出す機能を追加してテストも書く 😀"})
        }
        2 => {
            json!({"state": "failed", "vitals": {"reason": "API Error: 529 Overloaded"}, "title": "\u{1b}[2J#[fg=red]#{pid} \u{202E}שלום"})
        }
        3 => json!({"state": "idle", "unseen": true}),
        4 if number == 4 => {
            json!({"state": "working", "vitals": {"trouble": "retrying", "context_tokens": 14_000}})
        }
        4 => json!({"state": "working", "vitals": {"tool": "Bash make test"}}),
        _ => json!({"state": "idle", "title": null}),
    };
    block.as_object_mut().unwrap().extend(differences.as_object().unwrap().clone());
    serde_json::from_value(block).unwrap()
}

fn board_of(count: usize) -> Board {
    let mut board = Board::default();
    board.apply(Update::AllBlocks((0..count).rev().map(block).collect()));
    board.apply(Update::Status(
        serde_json::from_value(
            json!({"today": {"calls": 42, "usd": 0.03}, "budget": {"usd": 1.0}}),
        )
        .unwrap(),
    ));
    let digest = Redacted::literal(
        "[user] Recompute the stored refunds too\n[assistant] That takes a migration over the whole refunds table.\n[tool] Bash",
    );
    board.apply(Update::Detail(Detail {
        block_id: "b000".into(),
        digest,
        recent_turns: vec![Redacted::literal("Refund rounding fixed")],
    }));
    board
}

fn drawn(board: &Board, columns: u16, rows: u16) -> String {
    let mut terminal = Terminal::new(TestBackend::new(columns, rows)).unwrap();
    terminal.draw(|frame| view::draw(frame, board, Timestamp::from_second(NOW).unwrap())).unwrap();
    terminal.backend().to_string()
}

#[test]
fn at_each_size() {
    for (columns, rows) in [(80, 24), (160, 50)] {
        for count in [0, 6, 200] {
            insta::assert_snapshot!(
                format!("{count}_blocks_{columns}x{rows}"),
                drawn(&board_of(count), columns, rows)
            );
        }
    }
}

#[test]
fn no_size_or_mode_panics_and_the_last_of_many_can_be_reached() {
    let mut board = board_of(200);
    for key in "G?xm\n x/wait\nr".chars() {
        let code = if key == '\n' { KeyCode::Enter } else { KeyCode::Char(key) };
        keys::press(&mut board, code.into());
        for (columns, rows) in [(1, 1), (12, 3), (40, 8), (70, 4)] {
            assert!(!drawn(&board, columns, rows).contains('\u{1b}'));
        }
        if key == 'G' {
            assert!(drawn(&board, 80, 24).contains("▌ idle       4m      b005"));
        }
    }
    assert_eq!(board.visible().len(), 68);
}
