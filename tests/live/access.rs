//! Who is let in, and what becomes of requests that are too large or make no sense.

use std::fs::{self, Permissions};
use std::io::{BufRead, BufReader, Write};
use std::net::TcpStream;
use std::os::unix::fs::PermissionsExt;
use std::time::Duration;

use serde_json::{Value, json};

use crate::applications::submission;
use crate::harness::{Site, TWO_QUEUES};
use crate::masters::{Puppet, path_of};

/// The status code of the answer to raw bytes.
fn status_of(address: &str, request: &str) -> u16 {
    let mut stream = TcpStream::connect(address.trim_start_matches("http://")).unwrap();
    stream.set_read_timeout(Some(Duration::from_secs(30))).unwrap();
    stream.write_all(request.as_bytes()).unwrap();
    BufReader::new(stream).lines().next().unwrap().unwrap().split(' ').nth(1).unwrap().parse().unwrap()
}

#[test]
fn bad_requests_are_refused_and_the_daemons_carry_on() {
    let site = Site::new("");
    let _cluster = site.cluster(&["--nodes", "1"]);
    let mut master = Puppet::start(&site, "token");
    let container = master.container();
    let other = Site::new("");
    drop(other.manager());

    let targets = [
        (site.address(), "POST /ws/v1/cluster/apps".to_owned(), site.read("home/token")),
        (site.address(), "POST /yarnsim/v1/master/allocate".to_owned(), master.token.clone()),
        (container["node_url"].as_str().unwrap().into(), format!("PUT {}", path_of(&container)), master.token.clone()),
    ];
    for (address, target, token) in targets {
        let send = |token: &str, length: usize, body: &str| {
            let head = format!("Host: test\r\nAuthorization: Bearer {}\r\nContent-Length: {length}", token.trim());
            status_of(&address, &format!("{target} HTTP/1.1\r\n{head}\r\n\r\n{body}"))
        };
        assert_eq!(status_of(&address, &format!("{target} HTTP/1.1\r\nHost: test\r\n\r\n")), 401);
        assert_eq!(send("wrong", 2, "{}"), 401);
        assert_eq!(send(&other.read("home/token"), 2, "{}"), 401);
        assert_eq!(send(&token, 1 << 30, ""), 413);
        assert_eq!(send(&token, 5, "{\"a\":"), 400);
        assert_eq!(send(&token, 5000, &"[".repeat(5000)), 400);
        assert_eq!(status_of(&address, "this is not HTTP\r\n\r\n"), 400);
    }
    assert_eq!(status_of(&site.address(), "GET /cluster HTTP/1.1\r\nHost: test\r\n\r\n"), 401);
    site.run(&["submit", "true"]);
}

#[test]
fn a_masters_token_reaches_only_its_own_application() {
    let site = Site::new("");
    let _cluster = site.cluster(&["--nodes", "1"]);
    let (mut first, mut second) = (Puppet::start(&site, "first"), Puppet::start(&site, "second"));
    let (ours, theirs) = (first.container(), second.container());
    second.launch(&theirs, "sleep 600").unwrap();

    let (node, manager) = (first.node_of(&theirs), site.client_as(&first.token));
    let refusals = [
        first.launch(&theirs, "true"),
        first.launch(&json!({"id": ours["id"], "node_url": ours["node_url"], "grant": theirs["grant"]}), "true"),
        first.launch(&json!({"id": ours["id"], "node_url": ours["node_url"], "grant": first.token}), "true"),
        node.get(&path_of(&theirs)),
        node.delete(&path_of(&theirs)),
        node.get(&format!("/yarnsim/v1/log/{}/stdout", theirs["id"].as_str().unwrap())),
        manager.get("/ws/v1/cluster/apps"),
        manager.put(&format!("/ws/v1/cluster/apps/{}/state", second.app), &json!({"state": "KILLED"})),
        manager.get(&format!("/yarnsim/v1/node/files/{}", second.app)),
        site.client().post("/yarnsim/v1/master/register", &json!({})),
        site.client().post("/yarnsim/v1/node/heartbeat", &json!({})),
    ];
    for (position, refusal) in refusals.into_iter().enumerate() {
        assert_eq!(refusal.unwrap_err().status, 403, "request {position}");
    }
    assert_eq!(second.node_of(&theirs).get::<Value>(&path_of(&theirs)).unwrap()["state"], "RUNNING");
}

#[test]
fn a_token_fixes_its_users_name_for_the_acls() {
    let acls = "yarn.acl.enable=true
yarn.admin.acl=ada
yarn.scheduler.capacity.root.acl_submit_applications=ada
yarn.scheduler.capacity.root.acl_administer_queue=ada
yarn.scheduler.capacity.root.etl.acl_submit_applications=ann";
    let site = Site::new(&format!("{TWO_QUEUES}{acls}"));
    let _manager = site.manager();
    let run_as = |user: &str, arguments: &[&str]| {
        let output = site.command(arguments).env("YARNSIM_TOKEN", site.run(&["token", user])).output().unwrap();
        output.status.success().then(|| String::from_utf8(output.stdout).unwrap().trim().to_owned())
    };
    let submit = ["submit", "--detach", "--queue", "etl", "true"];
    assert_eq!(run_as("bob", &submit), None);
    let id = run_as("ann", &submit).unwrap();
    assert_eq!(site.app(&id)["user"], "ann");

    let logs = site.client_as(&site.run(&["token", "bob"])).get::<Value>(&format!("/yarnsim/v1/logs/{id}"));
    assert_eq!(logs.unwrap_err().status, 403);
    for command in [&["app", "-kill", &id][..], &["rmadmin", "-refreshQueues"]] {
        assert!(run_as("bob", command).is_none() && run_as("ada", command).is_some(), "{command:?}");
    }
}

#[test]
fn names_from_requests_cannot_leave_their_folder() {
    let site = Site::new("");
    let _cluster = site.cluster(&["--nodes", "1"]);
    for (key, resource) in [("../out", "data:;base64,"), ("..", "data:;base64,"), ("plain", "file:///etc/hostname")] {
        let mut body = submission(&site, "true");
        body["am-container-spec"]["local-resources"] =
            json!({"entry": [{"key": key, "value": {"resource": resource}}]});
        assert_eq!(site.client().post::<()>("/ws/v1/cluster/apps", &body).unwrap_err().status, 400, "{key}");
    }
    site.write("private", "not a log");
    let id = site.run(&["submit", "--", "ln -s @/private <LOG_DIR>/link"]);
    let folder = format!("/yarnsim/v1/log/node0/{}_01_000002", id.replace("application", "container"));
    assert_eq!(site.client().get_bytes(&format!("{folder}/link")).unwrap_err().status, 404);
    assert_eq!(site.client().get_bytes(&format!("{folder}/..%2Fstdout")).unwrap_err().status, 400);
    assert!(site.fail(2, &["nodemanager", "--name", "../out"]).contains("a node's name"));
}

#[test]
fn the_secret_and_the_token_are_for_their_owner_alone() {
    let site = Site::new("");
    drop(site.manager());
    for (name, mode) in [("home/secret", 0o600), ("home/token", 0o600), ("home/store", 0o700)] {
        assert_eq!(fs::metadata(site.path(name)).unwrap().permissions().mode() & 0o777, mode, "{name}");
    }
    fs::set_permissions(site.path("home/secret"), Permissions::from_mode(0o644)).unwrap();
    assert!(site.fail(2, &["resourcemanager", "--listen", &site.address()]).contains("other users can read"));
}
