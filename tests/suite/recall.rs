//! Searching, and files that people have touched.

use std::fs;

use serde_json::{Value, json};

use crate::assert_has;
use crate::support::{Sandbox, in_repository, read, succeeded, write};

/// The coding set, a session a month from March 2025.
fn coding_history() -> (Sandbox, Value) {
    let sandbox = Sandbox::new("");
    let set: Value =
        serde_json::from_str(&read(in_repository("tests/fixtures/coding-recall.json"))).unwrap();
    for (month, turns) in (3..).zip(set["sessions"].as_array().unwrap()) {
        let session = sandbox
            .session(&format!("s{month}"))
            .with("timestamp", format!("2025-{month:02}-01T12:00:00Z"))
            .with("gitBranch", format!("b{month}"));
        for turn in turns.as_array().unwrap() {
            session
                .user(turn[0].clone())
                .tool("Edit", json!({"file_path": turn[2]}))
                .finish(turn[1].as_str().unwrap());
        }
    }
    sandbox.run(&["memory", "import"]);
    (sandbox, set)
}

#[test]
fn every_coding_question_finds_its_turn_first() {
    let (sandbox, set) = coding_history();
    for question in set["questions"].as_array().unwrap() {
        let found = sandbox.recall(&[question[0].as_str().unwrap()]);
        assert!(found[0].starts_with(question[1].as_str().unwrap()), "{question}: {found:?}");
    }
    let hit = sandbox.json(&["recall", "pg_isready"])["hits"][0].take();
    assert_eq!((&hit["section"], &hit["session"]), (&json!("Response, verbatim"), &json!("s6")));
    assert_has!(hit["snippet"], "they wait for pg_isready now.");
}

#[test]
fn filters_and_scopes_narrow_it() {
    let (sandbox, _) = coding_history();
    sandbox.session("elsewhere").with("cwd", "/other").turn("Another queue", "Done.");
    sandbox.run(&["memory", "import"]);
    let count = |args: &[&str]| sandbox.recall(&[&["queue"], args].concat()).len();
    let filters: [&[&str]; 8] = [
        &[],
        &["--everywhere"],
        &["--limit", "1"],
        &["--branch", "b3"],
        &["--until", "2025-03-01"],
        &["--since", "2025-03-02"],
        &["--since", "3d"],
        &["--file", "queue.rs"],
    ];
    assert_eq!(filters.map(count), [2, 3, 1, 1, 1, 1, 0, 2]);
    assert_eq!(sandbox.recall(&["", "--file", "src/http"]).len(), 2);
    assert_eq!(
        sandbox.command(&["recall", "x", "--since", "soonish"]).output().unwrap().status.code(),
        Some(2)
    );
}

#[test]
fn any_text_is_a_valid_query() {
    let (sandbox, _) = coding_history();
    let long = (0..9000).map(|number| format!("w{number} ")).collect::<String>();
    for query in [
        "",
        "\"",
        "a\" OR",
        "NEAR(",
        "*",
        "-x",
        "col:a",
        "^",
        "AND",
        "😀",
        "\u{301}",
        "'; DROP TABLE documents",
        "31 february 2025",
        "of may",
        &long,
    ] {
        let answer: Value =
            serde_json::from_str(&sandbox.run(&["recall", "--json", "--", query])).unwrap();
        assert!(answer["hits"].is_array(), "{query}");
    }
}

#[test]
fn files_changed_by_hand_are_noticed_however_they_were_saved() {
    let (sandbox, _) = coding_history();
    let files = sandbox.turn_files();
    let edits = [
        format!("\u{FEFF}{}bommed", read(&files[0])).replace('\n', "\r\n"),
        read(&files[1]).replacen("---\n\n", "title: [\n", 1) + "unclosed",
        "bare".to_owned(),
    ];
    for (file, edit) in files.iter().zip(&edits) {
        write(file, edit);
    }
    fs::remove_file(files.last().unwrap()).unwrap();
    write(&sandbox.path("pw/memory/global/My style.md"), "Prefer tabs");
    assert_eq!(
        ["bommed", "unclosed", "bare", "tabs"].map(|word| sandbox.recall(&[word]).len()),
        [1; 4]
    );
    assert_eq!(sandbox.json(&["memory", "ls"])["memories"].as_array().unwrap().len(), files.len());
    sandbox.run(&["memory", "import"]);
    assert_eq!(sandbox.turns()[..3], edits);
    assert_eq!(sandbox.turns().len(), files.len() - 1);
    assert_has!(
        String::from_utf8_lossy(&sandbox.feed(&["memory", "add", "../x"], "x").stderr),
        "is not valid"
    );
}

#[test]
fn a_deleted_or_corrupt_index_is_rebuilt_and_an_unusable_one_is_an_error() {
    let (sandbox, _) = coding_history();
    let expected = sandbox.recall(&["queue"]);
    let index = sandbox.index_file();
    let whole = fs::read(&index).unwrap();
    for damaged in [
        b"garbage".repeat(999),
        whole[..whole.len() / 2].to_vec(),
        [&whole[..8192], &vec![7; whole.len() - 8192]].concat(),
        Vec::new(),
    ] {
        write(&index, damaged);
        assert_eq!(sandbox.recall(&["queue"]), expected);
    }
    fs::remove_file(&index).unwrap();
    assert_eq!(sandbox.recall(&["queue"]), expected);
    fs::remove_file(&index).unwrap();
    fs::create_dir(&index).unwrap();
    assert_has!(sandbox.fail(&["recall", "queue"]), "could not search");
}

#[test]
fn notes_are_added_edited_and_forgotten() {
    let mut sandbox = Sandbox::new("");
    succeeded(sandbox.feed(&["memory", "add", "style"], "\u{FEFF}Use tabs\r\n"));
    succeeded(sandbox.feed(&["memory", "add", "style"], "Use spaces"));
    sandbox.set_env("EDITOR", "sed -i s/spaces/both/");
    sandbox.run(&["memory", "edit", "style"]);
    assert_has!(
        String::from_utf8_lossy(&sandbox.feed(&["memory", "add", "style"], "Again").stderr),
        "edited by hand"
    );
    assert_eq!(sandbox.run(&["memory", "show", "style"]), "Use both\n");
    sandbox.run(&["memory", "forget", "style"]);
    assert!(sandbox.recall(&["both"]).is_empty());
}

#[test]
fn commands_work_while_the_sidecar_writes() {
    let sandbox = Sandbox::started("");
    let session = sandbox.session("s");
    std::thread::scope(|scope| {
        for args in [&["memory", "import"][..], &["memory", "reindex"], &["recall", "request"]] {
            scope.spawn(|| {
                for _ in 0..10 {
                    sandbox.run(args);
                }
            });
        }
        for number in 0..60 {
            session.turn(&format!("Request {number}"), "Done.");
            sandbox.sync();
        }
    });
    assert_eq!(
        (sandbox.turns().len(), sandbox.recall(&["request", "--limit", "99"]).len()),
        (60, 60)
    );
}

#[test]
fn a_word_is_found_in_its_other_forms_in_the_main_languages() {
    let sandbox = Sandbox::new("");
    let asked = [
        ("Почини миграцию для платежей", "миграция платежи"),
        ("Arregla las facturas de los clientes", "factura"),
        ("Lütfen yapılandırma dosyasını güncelle", "YAPILANDIRMALARI"),
        ("Fixed os timers", "timer"),
        ("Die Zahlungen sind kaputt", "Zahlung"),
        ("Les requêtes sont corrigées", "corriger"),
        ("Correggi le spedizioni dei pacchi", "spedizione"),
        ("Atualize as configurações dos testes", "configuração"),
        ("배포는 금요일에 하지 마세요", "배포"),
        ("Der server ist down", "server"),
    ];
    for (number, (prompt, _)) in asked.iter().enumerate() {
        sandbox.session(&format!("s{number}")).turn(prompt, "OK.");
    }
    sandbox.session("english").turn("We serve the pages", "OK.");
    sandbox.run(&["memory", "import"]);
    for (prompt, query) in asked {
        let found = sandbox.json(&["recall", query]);
        assert_eq!(found.get("respelled"), None, "{query}");
        assert_eq!(sandbox.recall(&[query]), [prompt]);
        assert_eq!(found["hits"][0]["snippet"], prompt);
    }
}

#[test]
fn a_typo_is_forgiven_only_where_the_word_as_typed_finds_nothing() {
    let sandbox = Sandbox::new("");
    sandbox.session("a").turn("Run the migrations", "Done.").turn("Empty the chart", "Done.");
    sandbox.session("b").turn("Close the store", "It is commit 4fe21ab.");
    sandbox.session("c").turn("Write the story", "Done.");
    sandbox.session("far").with("cwd", "/other").turn("Start the stork", "Done.");
    sandbox.run(&["memory", "import"]);
    for (query, expected) in [
        ("migartion", &["Run the migrations"][..]),
        ("migratoin", &["Run the migrations"]),
        ("story", &["Write the story"]),
        ("cart", &[]),
        ("4fe21ac", &[]),
    ] {
        assert_eq!(sandbox.recall(&[query]), expected, "{query}");
    }
    // Another project's word is no use here.
    assert_eq!(sandbox.recall(&["stork"]).len(), 1);
    let said = sandbox.command(&["recall", "migartion"]).output().unwrap().stderr;
    assert_has!(String::from_utf8_lossy(&said), "Nothing has `migartion`, so `migrations` was");
}

#[test]
fn a_filter_needs_no_query_and_gives_the_newest_first() {
    let (sandbox, _) = coding_history();
    sandbox.session("new").user("Drop the old queue");
    sandbox.session("new").tool("Bash", json!({"command": "rm src/queue.rs"})).finish("Gone.");
    sandbox.run(&["memory", "import"]);
    let found = sandbox.recall(&["--file", "queue.rs"]);
    assert_eq!((found.len(), found[0].as_str()), (3, "Drop the old queue"));
    assert_eq!(sandbox.recall(&["--file", "./src/http/"]).len(), 2);
    assert_eq!(sandbox.recall(&["--file", "queue"]), [""; 0]);
    assert_eq!(sandbox.recall(&["--since", "2d"]), ["Drop the old queue"]);
    assert_eq!(sandbox.command(&["recall"]).output().unwrap().status.code(), Some(2));
}
