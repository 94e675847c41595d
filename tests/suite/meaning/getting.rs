//! Downloading the model, and taking it from a folder.

use std::fs;

use super::hub::{Hub, Reply};
use super::{ANSWER, QUESTION, diagnosis, three_turns};
use crate::assert_has;
use crate::support::{Sandbox, files_under, model, succeeded, write};

const EMBED: [&str; 2] = ["memory", "embed"];

#[test]
fn a_download_goes_on_where_it_broke_and_is_thrown_away_if_its_hash_is_wrong() {
    let mut sandbox = three_turns();
    let hub = Hub::start(|request| match request.from_byte {
        0 => Reply::Broken(vec![b'x'; 800_000], 1000),
        _ => Reply::File(vec![b'x'; 800_000]),
    });
    sandbox.set_env("HF_ENDPOINT", format!("{}/", hub.url));
    assert_has!(sandbox.fail(&EMBED), "cannot download tokenizer.json");
    sandbox.fail(&EMBED);
    let requests = hub.requests();
    assert_has!(requests[0].line, "GET /Xenova/all-MiniLM-L6-v2/resolve/751bff37");
    assert_eq!(Vec::from_iter(requests.iter().map(|request| request.from_byte)), [0, 1000, 0]);

    let hub = Hub::start(|_| Reply::File(vec![b'x'; 800_000]));
    sandbox.set_env("HF_ENDPOINT", &hub.url);
    assert_has!(sandbox.fail(&EMBED), "does not have the SHA-256");
    assert_eq!(files_under(&sandbox.path("pw/embedding-model")).len(), 0);
    assert_has!(diagnosis(&sandbox), "no embedding model");
    assert_eq!(sandbox.recall(&["payments"]), [ANSWER]);
}

#[test]
fn a_download_goes_through_the_proxy_unless_its_host_is_exempt() {
    let mut sandbox = Sandbox::new("");
    let [hub, proxy] = [(); 2].map(|()| Hub::start(|_| Reply::Missing));
    sandbox.set_env("HF_ENDPOINT", hub.url.replace("http:", "https:"));
    sandbox.set_env("HTTPS_PROXY", &proxy.url);
    sandbox.fail(&EMBED);
    assert_has!(proxy.requests()[0].line, hub.url.replace("http://", "CONNECT "));
    assert_eq!(hub.requests().len(), 0);

    sandbox.set_env("HF_ENDPOINT", &hub.url);
    sandbox.set_env("HTTP_PROXY", &proxy.url);
    sandbox.set_env("NO_PROXY", "127.0.0.1");
    assert_has!(sandbox.fail(&EMBED), "404");
    assert_eq!(proxy.requests().len(), 1);
}

#[test]
fn a_folder_without_the_model_is_refused_with_the_reason() {
    let sandbox = Sandbox::new("");
    let refusal = || sandbox.fail(&["memory", "embed", "--model", "given"]);
    assert_has!(refusal(), "cannot read the folder given");
    for (file, reason) in [
        ("model.safetensors", "safetensors and PyTorch weights cannot be used"),
        ("onnx/model.onnx", "has no tokenizer.json"),
        ("tokenizer.json", "not a usable copy of all-MiniLM-L6-v2"),
    ] {
        write(&sandbox.path(&format!("app/given/{file}")), "something else");
        assert_has!(refusal(), reason);
    }
    assert_has!(diagnosis(&sandbox), "no embedding model");
}

#[test]
fn setup_downloads_only_after_a_typed_yes() {
    for (arguments, typed, is_downloading) in [
        (&["setup", "--yes"][..], String::new(), false),
        (&["setup"], "\n".repeat(20), false),
        (&["setup"], "y\n".repeat(20), true),
    ] {
        let mut sandbox = crate::setup::sandbox();
        let hub = Hub::start(|_| Reply::Missing);
        sandbox.set_env("HF_ENDPOINT", &hub.url);
        assert_has!(succeeded(sandbox.feed(arguments, typed)), "by meaning too");
        assert_eq!(!hub.requests().is_empty(), is_downloading);
    }
}

#[test]
#[ignore = "needs the model"]
fn a_mirror_that_breaks_off_still_gives_the_model_and_it_can_be_removed() {
    let mut sandbox = three_turns();
    let hub = Hub::start(|request| {
        let file = |name| fs::read(model::required_folder().join(name)).unwrap();
        if !request.line.contains("/resolve/main/") {
            Reply::Missing
        } else if request.line.contains("tokenizer.json") {
            Reply::File(file("tokenizer.json"))
        } else {
            Reply::Broken(file("model.onnx"), 15_000_000)
        }
    });
    sandbox.set_env("HF_ENDPOINT", &hub.url);
    sandbox.fail(&EMBED);
    assert_has!(sandbox.run(&EMBED), "Embedded 3 ");
    assert_eq!(sandbox.recall(&[QUESTION])[0], ANSWER);
    let request_count = hub.requests().len();
    assert_has!(sandbox.run(&EMBED), "Embedded 0 ");
    assert_eq!(hub.requests().len(), request_count);

    sandbox.run(&["memory", "embed", "--remove"]);
    assert_eq!(sandbox.recall(&[QUESTION]), [""; 0]);
    assert!(
        !sandbox.path("pw/vectors.db").exists() && !sandbox.path("pw/embedding-model").exists()
    );
}

#[test]
#[ignore = "needs the model"]
fn a_folder_is_searched_for_a_form_that_works_and_other_vectors_are_refused() {
    let sandbox = Sandbox::new("");
    let file = |name| fs::read(model::required_folder().join(name)).unwrap();
    let tokenizer = String::from_utf8(file("tokenizer.json")).unwrap();
    write(&sandbox.path("app/given/onnx/model_fp16.onnx"), "for another runtime");
    write(&sandbox.path("app/given/onnx/model_quantized.onnx"), file("model.onnx"));
    let mut other_words = tokenizer.clone();
    for word in ["tests", "pass", "cache", "cleared", "run"] {
        other_words = other_words.replace(&format!("\"{word}\""), &format!("\"not-{word}\""));
    }
    let arguments = ["memory", "embed", "--model", "given"];
    write(&sandbox.path("app/given/tokenizer.json"), other_words);
    assert_has!(sandbox.fail(&arguments), "its vectors are those of another model");
    write(&sandbox.path("app/given/tokenizer.json"), tokenizer);
    sandbox.run(&arguments);
    fs::remove_dir_all(sandbox.path("app/given")).unwrap();
    assert_has!(diagnosis(&sandbox), "with vectors for 0 files");
}
