//! The rules of docs/architecture.md that a compiler cannot see.

use std::fs;

const LAYERS: [&str; 15] = [
    "model",
    "output",
    "conf",
    "workload",
    "rm",
    "am",
    "nm",
    "transcript",
    "scenario",
    "sim",
    "sls",
    "report",
    "live",
    "plan",
    "cli",
];

/// Each line of code in a module, with its file.
fn code_of(module: &str) -> Vec<(String, String)> {
    let files = glob::glob(&format!("src/{module}/**/*.rs")).unwrap().map(Result::unwrap);
    let lines = files.flat_map(|file| {
        let text = fs::read_to_string(&file).unwrap();
        let code = text.lines().filter(|line| !line.trim_start().starts_with("//"));
        code.map(|line| (file.display().to_string(), line.to_owned())).collect::<Vec<_>>()
    });
    let lines: Vec<_> = lines.collect();
    assert!(!lines.is_empty(), "there is no module {module}");
    lines
}

#[test]
fn imports_point_one_way() {
    for (position, module) in LAYERS.iter().enumerate() {
        for (file, line) in code_of(module) {
            for later in &LAYERS[position + 1..] {
                let imports_it = ["::", ";"].iter().any(|end| line.contains(&format!("crate::{later}{end}")));
                assert!(!imports_it, "{file}: {line}");
            }
        }
    }
}

#[test]
fn the_core_touches_no_clock_file_socket_or_global_random_source() {
    let forbidden = ["Instant", "SystemTime", "std::fs", "std::net", "std::process", "std::thread", "rand::rng("];
    for (file, line) in ["model", "rm", "am", "nm"].into_iter().flat_map(code_of) {
        let has_word = |word: &str| line.split(word).skip(1).any(|rest| !rest.starts_with(char::is_alphabetic));
        assert!(!forbidden.into_iter().any(has_word), "{file}: {line}");
    }
}
