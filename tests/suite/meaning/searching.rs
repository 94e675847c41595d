//! What is found by meaning.

use std::fs;

use serde_json::json;

use super::{ANSWER, QUESTION, diagnosis, three_turns};
use crate::assert_has;
use crate::mcp::Server;
use crate::support::{read, write};

#[test]
#[ignore = "needs the model"]
fn a_question_in_other_words_is_answered_on_every_route_and_nonsense_is_not() {
    let mut sandbox = three_turns();
    assert_eq!(sandbox.recall(&[QUESTION]), [""; 0]);
    sandbox.embed();
    assert_eq!(sandbox.recall(&[QUESTION]), [ANSWER]);
    for nonsense in
        ["zanzibar", "xqzvw plorb", "banana pancakes", "", "\n\u{1b}[2J 日本語 İİİ \u{301}"]
    {
        assert_eq!(sandbox.recall(&[nonsense]), [""; 0], "{nonsense}");
    }
    let mut server = Server::start(&sandbox);
    assert_has!(server.tool("memory_search", json!({"query": QUESTION})).unwrap(), ANSWER);
    sandbox.start();
    let hits =
        sandbox.call("memory.search", json!({"query": QUESTION, "cwd": sandbox.path("app")}));
    assert_eq!(hits["hits"][0]["title"], ANSWER);
}

#[test]
#[ignore = "needs the model"]
fn text_that_the_model_cannot_read_is_near_to_nothing_and_a_typo_is_still_forgiven() {
    let sandbox = three_turns();
    sandbox.session("chinese").turn("修复支付迁移", "数据库连接已经修复");
    sandbox.session("avatar").turn("Crop the avatar", "It is round now.");
    sandbox.run(&["memory", "import"]);
    sandbox.embed();
    assert_eq!(sandbox.recall(&["avtar"])[0], "Crop the avatar");
    assert!(!sandbox.recall(&["logic"]).contains(&"修复支付迁移".to_owned()));
}

#[test]
#[ignore = "needs the model"]
fn filters_and_scopes_hold_for_what_is_found_by_meaning() {
    let sandbox = three_turns();
    let elsewhere = sandbox.session("elsewhere").with("cwd", "/other");
    elsewhere.turn("Refund double payments", "Each buyer who was billed again has the money back.");
    sandbox.run(&["memory", "import"]);
    sandbox.embed();
    for (filter, count) in [
        (&[][..], 1),
        (&["--everywhere"], 2),
        (&["--branch", "pay"], 1),
        (&["--branch", "css"], 0),
        (&["--file", "none.rs"], 0),
        (&["--until", "2001-01-01"], 0),
        (&["--since", "2001-01-01"], 1),
    ] {
        assert_eq!(sandbox.recall(&[&[QUESTION], filter].concat()).len(), count, "{filter:?}");
    }
}

#[test]
#[ignore = "needs the model"]
fn the_end_of_a_long_turn_is_found() {
    let sandbox = three_turns();
    let filler = "The parser's table of tokens was sorted and its tests were renamed. ".repeat(8);
    let end = "The server ran out of memory because thumbnails of pictures were never freed.";
    let response = format!("{}{end}", format!("{filler}\n\n").repeat(6));
    sandbox.session("long").turn("Tidy up", &response);
    sandbox.run(&["memory", "import"]);
    sandbox.embed();
    assert_eq!(sandbox.recall(&["RAM leak from image previews"])[0], "Tidy up");
}

#[test]
#[ignore = "needs the model"]
fn with_a_damaged_model_or_store_recall_goes_by_words_and_doctor_says_why() {
    let sandbox = three_turns();
    let query = "dark theme, customers got charged twice";
    let by_words = sandbox.json(&["recall", query]);
    let flip_some_bytes: fn(&mut Vec<u8>) = |bytes| bytes[5_000_000..5_000_100].fill(7);
    for (file, damage, reason) in [
        ("embedding-model/model.onnx", flip_some_bytes, "model.onnx is not as it was installed"),
        ("embedding-model/tokenizer.json", Vec::clear, "tokenizer.json is not as it was installed"),
        ("embedding-model/installed.json", Vec::clear, "cannot read installed.json"),
    ] {
        sandbox.embed();
        assert_ne!(sandbox.json(&["recall", query]), by_words);
        let path = sandbox.path(&format!("pw/{file}"));
        let mut bytes = fs::read(&path).unwrap();
        damage(&mut bytes);
        write(&path, bytes);
        assert_eq!(sandbox.json(&["recall", query]), by_words);
        assert_has!(diagnosis(&sandbox), reason);
    }

    sandbox.embed();
    write(&sandbox.path("pw/vectors.db"), "damaged".repeat(999));
    assert_has!(diagnosis(&sandbox), "vectors.db cannot be used");
    assert_eq!(sandbox.recall(&["payments"]), [ANSWER]);
    assert_has!(sandbox.run(&["memory", "embed"]), "3 have vectors");
    assert!(!read(sandbox.path("pw/vectors.db")).contains("damaged"));
}
