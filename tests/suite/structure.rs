//! The shape that ARCHITECTURE.md describes.

use crate::support::{files_under, in_repository, read};

fn layer(module: &str) -> u8 {
    match module {
        "lib" | "main" | "fuzzing" | "cli" => 6,
        "hosts" => 5,
        "api" => 4,
        "actors" => 3,
        "conversation" | "model" | "memory" => 2,
        "transcript" | "store" => 1,
        _ => 0,
    }
}

#[test]
fn imports_point_one_way() {
    let files =
        [files_under(&in_repository("src")), files_under(&in_repository("actors"))].concat();
    for file in
        files.iter().filter(|file| file.extension().is_some_and(|extension| extension == "rs"))
    {
        let path = file.strip_prefix(in_repository("")).unwrap().to_str().unwrap();
        let (own, source) =
            (path.trim_start_matches("src/").split(['/', '.']).next().unwrap(), read(file));
        let code: String =
            source.lines().filter(|line| !line.trim_start().starts_with("//")).collect();
        for used in code.split("crate::").skip(1) {
            let list = used
                .strip_prefix('{')
                .map_or_else(
                    || used.split(|c: char| !c.is_alphanumeric()).next(),
                    |list| list.split('}').next(),
                )
                .unwrap();
            assert!(
                list.split([',', ':', ' ']).all(|module| layer(module) <= layer(own)),
                "{path} uses {list}"
            );
        }
        assert!(!code.contains("actix") || matches!(own, "actors" | "api"), "{path} knows actix");
        assert!(!code.contains("target_os") || own == "platform", "{path} knows the platform");
    }
}
