//! A store that is formatted, damaged or too new.

use std::fs;

use redb::{Database, TableDefinition};

use crate::harness::{GATED, Site};

const FILE: &str = "home/store/state.redb";

/// The store of a ResourceManager that crashed with one application.
fn used_store(site: &Site) -> Vec<u8> {
    let manager = site.manager();
    site.detach(&["--name", "precious"], "true");
    drop(manager);
    fs::read(site.path(FILE)).unwrap()
}

/// Starts a ResourceManager that must refuse the store and leave it as it is.
fn refusal(site: &Site) -> String {
    let before = fs::read(site.path(FILE)).unwrap();
    let complaint = site.fail(2, &["resourcemanager", "--listen", &site.address()]);
    assert!(fs::read(site.path(FILE)).unwrap() == before, "the store was changed");
    assert!(complaint.contains("state.redb") && !complaint.contains("panicked"), "{complaint}");
    complaint
}

#[test]
fn a_damaged_store_is_refused_and_left_alone() {
    let site = Site::new("");
    let whole = used_store(&site);
    let mut flipped = whole.clone();
    memchr::memmem::find_iter(&whole, "precious").for_each(|at| flipped[at] ^= 1);
    let mut blanked = whole.clone();
    blanked[4096..].fill(0);

    for damaged in [Vec::new(), b"not a store".to_vec(), whole[..5000].to_vec(), flipped, blanked] {
        fs::write(site.path(FILE), damaged).unwrap();
        assert!(refusal(&site).contains("is damaged"));
    }
    fs::write(site.path(FILE), whole).unwrap();
    let _manager = site.manager();
    assert!(site.run(&["app", "-list"]).contains("precious"));
}

#[test]
fn a_store_from_a_newer_version_is_refused_and_left_alone() {
    let site = Site::new("");
    used_store(&site);
    let database = Database::open(site.path(FILE)).unwrap();
    let transaction = database.begin_write().unwrap();
    transaction
        .open_table(TableDefinition::<&str, &[u8]>::new("state"))
        .unwrap()
        .insert("version", &b"99"[..])
        .unwrap();
    transaction.commit().unwrap();
    drop(database);

    assert!(refusal(&site).contains("has format 99"));
}

#[test]
fn formatting_starts_afresh_but_not_under_a_running_manager() {
    let site = Site::new("");
    let (manager, _node) = (site.manager(), site.node("only"));
    let old = site.detach(&[], GATED);
    site.until_lines("started", 1);
    assert!(site.fail(2, &["resourcemanager", "-format-state-store"]).contains("another ResourceManager"));

    drop(manager);
    site.run(&["resourcemanager", "-format-state-store"]);
    let _manager = site.manager();
    site.until_no_process_is_left();
    assert!(site.fail(2, &["app", "-status", &old]).contains("not known"));
    let new = site.run(&["submit", "true"]);
    assert!(new != old && new.ends_with("_0001"), "{new}");
}
