//! The ApplicationMaster's protocol. The container only hands over its token, and the test makes its calls.

use serde_json::{Value, json};
use yarnsim::live::{Client, Problem};

use crate::harness::{Site, until};

pub struct Puppet<'a> {
    site: &'a Site,
    pub app: String,
    pub token: String,
    response_id: u64,
}

impl<'a> Puppet<'a> {
    pub fn start(site: &'a Site, name: &str) -> Self {
        let app = site.detach(&["--master"], &format!("echo $YARNSIM_TOKEN >> @/{name}; sleep 600"));
        let mut puppet = Self { site, app, token: site.until_lines(name, 1).remove(0), response_id: 0 };
        puppet.register(json!({}));
        puppet
    }

    pub fn call(&self, name: &str, body: Value) -> Result<Value, Problem> {
        self.site.client_as(&self.token).post(&format!("/yarnsim/v1/master/{name}"), &body)
    }

    pub fn register(&mut self, body: Value) {
        self.response_id = self.call("register", body).unwrap()["response_id"].as_u64().unwrap();
    }

    pub fn allocate(&mut self, mut body: Value) -> Value {
        body["response_id"] = self.response_id.into();
        self.response_id += 1;
        self.call("allocate", body).unwrap()
    }

    /// The first item of the next answer that has any in `list`.
    pub fn next(&mut self, list: &str) -> Value {
        until(list, || self.allocate(json!({}))[list].get(0).cloned())
    }

    pub fn container(&mut self) -> Value {
        self.allocate(json!({"asks": [{"resource": {"memory_mb": 128}, "count": 1}]}));
        self.next("granted")
    }

    pub fn node_of(&self, container: &Value) -> Client {
        self.site.client_at(container["node_url"].as_str().unwrap(), &self.token)
    }

    pub fn launch(&self, container: &Value, command: &str) -> Result<Value, Problem> {
        self.node_of(container).put(&path_of(container), &json!({"grant": container["grant"], "command": command}))
    }
}

pub fn path_of(container: &Value) -> String {
    format!("/yarnsim/v1/containers/{}", container["id"].as_str().unwrap())
}

#[test]
fn a_master_starts_queries_and_stops_a_container_and_finishes() {
    let site = Site::new("");
    let _cluster = site.cluster(&["--nodes", "1"]);
    let mut master = Puppet::start(&site, "token");
    let container = master.container();
    let (node, path) = (master.node_of(&container), path_of(&container));

    assert_eq!(node.get::<Value>(&path).unwrap_err().status, 404);
    assert_eq!(master.launch(&container, "sleep 600").unwrap()["state"], "RUNNING");
    node.delete::<Value>(&path).unwrap();
    assert_eq!(master.next("completed")["exit"], -105);
    assert_eq!(node.get::<Value>(&path).unwrap()["exit"], -105);

    for _ in 0..2 {
        master.call("finish", json!({"status": "FAILED", "diagnostics": "no input"})).unwrap();
    }
    let app = site.app(&master.app);
    assert_eq!([&app["state"], &app["finalStatus"], &app["diagnostics"]], ["FINISHED", "FAILED", "no input"]);
}

#[test]
fn a_repeated_call_has_its_effect_once() {
    let site = Site::new("");
    let _cluster = site.cluster(&["--nodes", "1"]);
    let mut master = Puppet::start(&site, "token");
    let container = master.container();

    let again = master.call("allocate", json!({"response_id": master.response_id - 1})).unwrap();
    assert_eq!(again["granted"], json!([container]));
    assert_eq!(master.call("allocate", json!({"response_id": 999_999})).unwrap_err().status, 400);
    master.register(json!({}));

    let command = format!("echo >> {}", site.path("runs").display());
    master.launch(&container, &command).unwrap();
    assert_eq!(master.next("completed")["exit"], 0);
    assert_eq!(master.launch(&container, &command).unwrap()["state"], "COMPLETE");
    assert_eq!(site.lines("runs").len(), 1);
}

#[test]
fn a_bad_ask_is_refused_and_the_master_can_go_on() {
    let site = Site::new("");
    let _cluster = site.cluster(&["--nodes", "1"]);
    let mut master = Puppet::start(&site, "token");
    for ask in [
        json!({"resource": {"memory_mb": i64::MAX}, "count": 1}),
        json!({"resource": {"memory_mb": 128}, "count": -1}),
        json!({"resource": {"memory_mb": 128, "custom": {"gpu": 1}}, "count": 1}),
        json!({"resource": {"memory_mb": 128}, "count": 1, "label": "gpu"}),
        json!({"resource": {"memory_mb": 128}, "cuont": 1}),
    ] {
        assert_eq!(master.call("allocate", json!({"response_id": 0, "asks": [ask]})).unwrap_err().status, 400, "{ask}");
    }
    master.container();
}

#[test]
fn silence_expires_a_container_and_then_the_master() {
    let site = Site::new(
        "yarn.resourcemanager.rm.container-allocation.expiry-interval-ms=3000
yarn.am.liveness-monitor.expiry-interval-ms=5000",
    );
    let _cluster = site.cluster(&["--nodes", "1"]);
    let mut master = Puppet::start(&site, "token");
    let container = master.container();
    assert_eq!(master.next("completed")["exit"], -100);

    site.until_lines("token", 2);
    assert_eq!(master.launch(&container, "true").unwrap_err().status, 409);
    assert_eq!(master.call("register", json!({})).unwrap_err().status, 404);
    assert!(site.run(&["applicationattempt", "-list", &master.app]).contains("fell silent"));
}
