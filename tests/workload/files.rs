//! Folders, globs, compression, encodings, and jobs that span files.

use std::fs;
use std::io::Write;

use ruzstd::encoding::{CompressionLevel, compress_to_vec};
use tempfile::TempDir;
use yarnsim::workload::Workload;

use crate::{assumes, durations, jobs, read, refusal, sample, sample_text};

pub const TEXT_TRACES: [&str; 11] = [
    "native.json",
    "sls.json",
    "rumen.json",
    "job_7_0001.jhist",
    "resourcemanager.log",
    "apps.json",
    "spark-events",
    "synth.json",
    "dynoyarn.json",
    "swim.tsv",
    "jobs.csv",
];

fn folder(files: &[(&str, &str)]) -> TempDir {
    let folder = tempfile::tempdir().unwrap();
    for (name, text) in files {
        let path = folder.path().join(name);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, text).unwrap();
    }
    folder
}

pub fn gzip(bytes: &[u8]) -> Vec<u8> {
    let mut encoder = flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::fast());
    encoder.write_all(bytes).unwrap();
    encoder.finish().unwrap()
}

pub fn zstd(bytes: &[u8]) -> Vec<u8> {
    compress_to_vec(bytes, CompressionLevel::Fastest)
}

#[test]
fn every_format_reads_alike_however_it_was_saved() {
    for name in TEXT_TRACES {
        let text = sample_text(name);
        let (first, second) = text.as_bytes().split_at(text.len() / 2);
        let forms = [
            [gzip(first), gzip(second)].concat(),
            [zstd(first), zstd(second)].concat(),
            format!("\u{feff}{}", text.replace('\n', "\r\n")).into_bytes(),
            format!("\u{feff}{text}").encode_utf16().flat_map(u16::to_le_bytes).collect(),
            text.replace('\n', "\n\n").into_bytes(),
            text.replace('\n', "\r").into_bytes(),
            text.trim_end_matches('\n').into(),
        ];
        let plain = jobs(&read(&text).unwrap());
        for (form, bytes) in forms.iter().enumerate() {
            assert_eq!(
                jobs(&read(bytes).unwrap_or_else(|error| panic!("{name} {form}: {error}"))),
                plain,
                "{name} {form}"
            );
        }
    }
}

#[test]
fn a_cut_compressed_file_is_refused() {
    for packed in [gzip, zstd].map(|pack| pack(sample_text("resourcemanager.log").as_bytes())) {
        assert!(refusal(&packed[..packed.len() - 20]).1.contains("cut"));
    }
}

#[test]
fn a_folder_is_searched_and_what_it_skips_is_said() {
    let (swim, csv) = (sample_text("swim.tsv"), sample_text("jobs.csv"));
    let files =
        folder(&[("a/b/one", &swim), ("two", &csv), ("README", "notes"), (".two.crc", "x"), ("j_conf.xml", "")]);
    let workload = Workload::read(&[files.path().into(), files.path().join("t*")]).unwrap();
    assert_eq!(jobs(&workload).len(), 4);
    assert!(assumes(&workload, "README (1 file)"));
    assert!(Workload::read(&[files.path().join("README")]).is_err());
    assert!(Workload::read(&[files.path().join("*.json")]).unwrap_err().cause.contains("no file matches"));
}

#[test]
fn a_folder_never_skips_jobs_that_it_cannot_unpack() {
    let files = folder(&[("good", &sample_text("swim.tsv")), ("app.lz4", "LZ4Block....")]);
    assert!(Workload::read(&[files.path().into()]).unwrap_err().cause.contains("lz4"));
}

#[test]
fn a_rotated_log_reads_as_one_in_any_order() {
    let log = sample_text("resourcemanager.log");
    let (older, newer) = log.split_at(log.find("java.io").unwrap());
    let files = folder(&[("rm.log", newer), ("rm.log.1", older)]);
    assert_eq!(jobs(&Workload::read(&[files.path().into()]).unwrap()), jobs(&sample("resourcemanager.log")));
}

#[test]
fn a_rolled_spark_log_reads_as_one() {
    let log = sample_text("spark-events");
    let (first, second) = log.split_at(log.find("{\"Event\":\"SparkListenerTaskEnd").unwrap());
    let files = folder(&[("eventlog_v2_app/events_9_app", first), ("eventlog_v2_app/events_10_app", second)]);
    assert_eq!(jobs(&Workload::read(&[files.path().into()]).unwrap()), jobs(&sample("spark-events")));
}

#[test]
fn the_attempts_of_a_spark_application_are_one_job() {
    let first = sample_text("spark-events");
    let files = folder(&[("app_1", &first), ("app_1_copy", &first), ("app_2", &first.replace("17000000", "17000001"))]);
    let [job] = &jobs(&Workload::read(&[files.path().into()]).unwrap())[..] else { panic!("expected one job") };
    assert_eq!((job.task_count(), job.recorded.runtime_ms), (6, Some(125_000)));
}

#[test]
fn a_job_in_two_sources_is_replayed_once_from_the_more_detailed() {
    let history = sample_text("job_7_0001.jhist").replace("job_7_", "job_5_");
    let files = folder(&[("history", &history), ("apps", &sample_text("apps.json"))]);
    let all = jobs(&Workload::read(&[files.path().into()]).unwrap());
    assert_eq!((all.len(), durations(&all[0])), (2, vec![vec![10_000]]));
    assert_eq!((&*all[0].queue, all[0].recorded.memory_mb_seconds), ("etl", Some(4_096_000)));
}

#[test]
fn repeated_ids_are_told_apart() {
    let ids: Vec<_> = jobs(&read("j 1 1 0 0 0\n".repeat(3)).unwrap()).iter().map(|job| job.id.clone()).collect();
    assert_eq!(ids, ["j", "j#2", "j#3"]);
    let rows = ["b", "c", "a", "d", "b", "d", "", "a"].map(|id| format!("{id},1,1,0,0,0\n")).concat();
    let ids: Vec<_> = jobs(&read(rows).unwrap()).iter().map(|job| job.id.clone()).collect();
    assert_eq!(ids, ["b", "c", "a", "d", "b#2", "d#2", "job_6", "a#2"]);
}

#[test]
fn a_bare_list_loses_no_application_at_the_end_of_the_readers_window() {
    let app =
        |id, gap: usize| format!("{{{}\"finalStatus\": null, \"id\": \"{id}\", \"startedTime\": 1}}", "\n".repeat(gap));
    assert_eq!(jobs(&read(format!("[{}, {}]", app("a", 0), app("b", 2 << 20))).unwrap()).len(), 2);
}

#[test]
fn empty_answers_are_passed_over() {
    let answers = sample_text("apps.json");
    assert_eq!(jobs(&read(answers.clone() + &"{}".repeat(200_000) + &answers).unwrap()), jobs(&sample("apps.json")));
}

#[test]
fn lines_still_count_after_many_blocks() {
    let rows: String = (0..30_000).map(|second| format!("j{second} {second} 1 0 0 0\n")).collect();
    assert_eq!(jobs(&read(&rows).unwrap()).len(), 30_000);
    assert_eq!(refusal(rows + "\nj x").0, Some(30_002));
}

#[test]
fn values_larger_than_the_readers_window_are_read_whole_and_lines_still_count() {
    let task = "{\"container.duration.ms\": 1234567, \"container.host\": \"/r/é\"}";
    let job = format!("{{\"job.tasks\": [{}]}}\n", vec![task; 20_000].join(",\n"));
    let trace = job.repeat(3);
    assert!(jobs(&read(&trace).unwrap()).iter().all(|job| durations(job) == [[1_234_567; 20_000]]));
    assert_eq!(refusal(trace + "{\"job.tasks\":\n 7}").0, Some(60_002));
}

#[test]
fn a_bomb_of_short_lines_is_stopped_long_before_its_end() {
    let bomb = [gzip(b"{\"job.tasks\": []}"), gzip(&vec![b'\n'; 1 << 20]).repeat(5000)].concat();
    assert!(refusal(bomb).1.contains("200 times its compressed size"));
}

#[test]
fn a_log_with_no_break_spaces_keeps_its_nodes() {
    let log = sample_text("resourcemanager.log");
    let (plain, pasted) = (read(&log).unwrap(), read(log.replace("from node ", "from\u{a0}node\u{a0}")).unwrap());
    assert!(log.contains("from node ") && !plain.cluster().is_empty());
    assert_eq!((pasted.cluster(), jobs(&pasted)), (plain.cluster(), jobs(&plain)));
}
