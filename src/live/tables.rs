//! The lists that both the commands and the web page show.

use super::AppName;
use super::protocol::FinalStatus;
use super::rest::{AppInfo, AttemptInfo, ContainerInfo, NodeInfo, QueueInfo};
use crate::model::Millis;
use crate::model::units::format_duration;
use crate::report::{Cell, Obstacle, Table, Tone};

fn table<T>(title: &str, columns: &[&str], items: &[T], row: impl Fn(&T) -> Vec<Cell>) -> Table {
    Table { rows: items.iter().map(row).collect(), ..Table::new(title, columns) }
}

fn word(text: impl ToString) -> Cell {
    Cell::text(text.to_string())
}

/// The path of an application's page.
pub(super) fn app_page(app: AppName) -> String {
    format!("/cluster/app/{app}")
}

pub fn apps(apps: &[AppInfo]) -> Table {
    let columns = [
        "Application-Id",
        "Name",
        "Type",
        "User",
        "Queue",
        "State",
        "Final-State",
        "Progress",
        "Containers",
        "Memory",
        "Elapsed",
        "Wait-Cause",
    ];
    table("Applications", &columns, apps, |app| {
        let held = |amount: i64, cell: fn(i64) -> Cell| Cell::optional((amount >= 0).then_some(amount), cell);
        let tone = match app.final_status {
            FinalStatus::Undefined => Tone::default(),
            status => Tone::of(status == FinalStatus::Succeeded),
        };
        vec![
            Cell { link: Some(app_page(app.id)), ..word(app.id) },
            word(&app.name),
            word(&app.application_type),
            word(&app.user),
            word(&app.queue),
            word(app.state),
            word(app.final_status).toned(tone),
            Cell::percent(f64::from(app.progress) / 100.0),
            held(app.running_containers, |count| Cell::count(count as u64)),
            held(app.allocated_mb, Cell::memory),
            Cell::duration(app.elapsed_time),
            Cell::optional(app.wait.as_ref(), |wait| word(wait.cause)),
        ]
    })
}

/// An application's details, each with its name. Those that are empty are left out.
pub fn app_facts(app: &AppInfo) -> Vec<(&'static str, String)> {
    let moment = |time: Millis| if time > 0 { time.to_string() } else { String::new() };
    let facts = [
        ("Application-Id", app.id.to_string()),
        ("Application-Name", app.name.clone()),
        ("Application-Type", app.application_type.clone()),
        ("User", app.user.clone()),
        ("Queue", app.queue.clone()),
        ("Application Priority", app.priority.to_string()),
        ("Start-Time", moment(app.started_time)),
        ("Finish-Time", moment(app.finished_time)),
        ("Elapsed", format_duration(app.elapsed_time)),
        ("Progress", format!("{:.0}%", app.progress)),
        ("State", app.state.to_string()),
        ("Final-State", app.final_status.to_string()),
        ("Wait-Cause", app.wait.as_ref().map(explained).unwrap_or_default()),
        ("Tracking-URL", app.tracking_url.clone()),
        ("AM Host", app.master_node_id.clone()),
        (
            "Aggregate Resource Allocation",
            format!("{} MB-seconds, {} vcore-seconds", app.memory_seconds, app.vcore_seconds),
        ),
        ("Preempted Containers", (app.preempted_tasks + app.preempted_masters).to_string()),
        ("Diagnostics", app.diagnostics.clone()),
    ];
    facts.into_iter().filter(|(_, value)| !value.is_empty()).collect()
}

/// A wait cause, with the numbers and the setting behind it.
pub fn explained(wait: &Obstacle) -> String {
    let mut text = format!("{}: {}. It asks for {}", wait.cause, wait.meaning(), wait.ask);
    text.extend(wait.limit.zip(wait.held).map(|(limit, held)| format!(", and {held} of {limit} are in use")));
    text.extend(wait.setting.as_ref().map(|setting| format!(". The setting is {setting}")));
    text + "."
}

pub fn attempts(attempts: &[AttemptInfo]) -> Table {
    table("Attempts", &["ApplicationAttempt-Id", "State", "AM-Container-Id", "Node", "Diagnostics"], attempts, |one| {
        vec![
            word(one.app_attempt_id),
            word(&one.app_attempt_state),
            word(&one.container_id),
            word(&one.node_id),
            word(one.diagnostics.lines().next().unwrap_or_default()),
        ]
    })
}

pub fn containers(containers: &[ContainerInfo]) -> Table {
    table("Containers", &["Container-Id", "State", "Node", "Memory", "VCores", "Elapsed"], containers, |one| {
        vec![
            word(one.container_id),
            word(&one.container_state),
            word(&one.node_id),
            Cell::memory(one.allocated_mb),
            Cell::count(one.allocated_vcores as u64),
            Cell::duration(one.elapsed_time),
        ]
    })
}

pub fn nodes(nodes: &[NodeInfo]) -> Table {
    let columns =
        ["Node-Id", "Node-State", "Node-Http-Address", "Rack", "Containers", "Memory-Used", "Memory", "VCores"];
    table("Nodes", &columns, nodes, |node| {
        vec![
            word(&node.id),
            word(node.state),
            word(&node.node_http_address),
            word(&node.rack),
            Cell::count(node.num_containers as u64),
            Cell::memory(node.used_memory_mb),
            Cell::memory(node.total_resource.memory),
            Cell::count(node.total_resource.vcores as u64),
        ]
    })
}

pub fn queues(queues: &[QueueInfo]) -> Table {
    let columns =
        ["Queue", "State", "Guaranteed", "Maximum", "Used", "Memory-Used", "Memory-Asked", "Running", "Waiting"];
    table("Queues", &columns, queues, |queue| {
        vec![
            word(&queue.path),
            word(queue.state()),
            Cell::percent(queue.guaranteed_percent / 100.0),
            Cell::percent(queue.max_percent / 100.0),
            Cell::percent(queue.used_percent / 100.0),
            Cell::memory(queue.used.memory),
            Cell::memory(queue.pending.memory),
            Cell::count(queue.active_apps as u64),
            Cell::count(queue.pending_apps as u64),
        ]
    })
}
