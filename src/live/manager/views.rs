//! The ResourceManager's state in the shapes of the REST API.

use super::active::{Active, AppEntry};
use super::record::{AttemptRecord, Record};
use crate::live::protocol::FinalStatus;
use crate::live::rest::{
    AppInfo, AppState, AttemptInfo, ContainerInfo, Metrics, NodeInfo, NodeState, QueueInfo, percent,
};
use crate::live::tables::app_page;
use crate::live::{AppName, AttemptName, Problem};
use crate::model::{Millis, PartitionId, QueueId, Resource};
use crate::report::WaitsNow;
use crate::rm::{self, App, AttemptState, Container};

impl Active {
    fn core_app(&self, record: &Record) -> Option<&App> {
        self.rm.cluster().apps.get(record.id.id)
    }

    pub fn state(&self, record: &Record) -> AppState {
        match (&record.outcome, self.core_app(record).map(|app| app.attempt.state)) {
            (Some(outcome), _) => outcome.state,
            (None, Some(AttemptState::Running)) => AppState::Running,
            (None, _) => AppState::Accepted,
        }
    }

    /// In order of number.
    pub fn app_infos<'a>(&self, entries: impl Iterator<Item = &'a AppEntry>) -> Result<Vec<AppInfo>, Problem> {
        let mut waits = WaitsNow::new(&self.rm).map_err(Problem::internal)?;
        Ok(entries.map(|entry| self.describe_app(entry, &mut waits)).collect())
    }

    pub fn app_info(&self, app: AppName) -> Result<AppInfo, Problem> {
        self.record_of(app)?;
        Ok(self.describe_app(&self.apps[&app.id], &mut WaitsNow::new(&self.rm).map_err(Problem::internal)?))
    }

    fn describe_app(&self, AppEntry { record, session, .. }: &AppEntry, waits: &mut WaitsNow<'_>) -> AppInfo {
        let (cluster, now, asked, outcome) = (self.rm.cluster(), self.now(), &record.asked, record.outcome.as_ref());
        let app = self.core_app(record);
        let (used, reserved) = (app.map(|app| app.attempt.used), app.map(|app| self.reserved_by(app)));
        let used_mb = used.unwrap_or_default().memory_mb() as f64;
        let guarantee = app.map(|app| self.rm.policy().describe(cluster, app.queue, PartitionId::DEFAULT).guaranteed);
        let live = app.into_iter().flat_map(|app| cluster.containers_of(app.id));
        let held: Resource = live.map(|container| cluster.size(container.size) * (now - container.granted_at)).sum();
        let (master_node_id, am_host_http_address) = self.node_address(record.master().map(|master| &master.node));
        let page = self.page_of(record.id);
        AppInfo {
            id: record.id,
            user: asked.user.clone(),
            name: asked.name.clone(),
            queue: asked.queue.clone(),
            state: self.state(record),
            final_status: outcome.map_or(FinalStatus::Undefined, |outcome| outcome.status),
            progress: if outcome.is_some() { 100.0 } else { 100.0 * session.progress },
            tracking_ui: if outcome.is_some() { "History" } else { "ApplicationMaster" }.into(),
            tracking_url: page.clone(),
            diagnostics: outcome.map(|outcome| outcome.diagnostics.clone()).unwrap_or_default(),
            cluster_id: record.id.cluster,
            application_type: asked.kind.clone(),
            application_tags: Vec::from_iter(asked.tags.iter().cloned()).join(","),
            priority: asked.priority.unwrap_or_default(),
            started_time: self.wall_time(record.submitted_at),
            launch_time: self.wall_time_or_0(record.attempts.iter().find_map(|attempt| attempt.launched_at)),
            finished_time: self.wall_time_or_0(outcome.map(|outcome| outcome.at)),
            elapsed_time: outcome.map_or(now, |outcome| outcome.at) - record.submitted_at,
            am_container_logs: page,
            am_host_http_address,
            master_node_id,
            allocated_mb: used.map_or(-1, |used| used.memory_mb()),
            allocated_vcores: used.map_or(-1, |used| used.vcores()),
            reserved_mb: reserved.map_or(-1, |reserved| reserved.memory_mb()),
            reserved_vcores: reserved.map_or(-1, |reserved| reserved.vcores()),
            running_containers: app.map_or(-1, |app| app.attempt.container_count() as i64),
            memory_seconds: record.usage.memory_mb_ms / 1000 + held.memory_mb() / 1000,
            vcore_seconds: record.usage.vcore_ms / 1000 + held.vcores() / 1000,
            queue_usage_percentage: percent(used_mb, guarantee.unwrap_or_default().memory_mb() as f64),
            cluster_usage_percentage: percent(used_mb, cluster.total.memory_mb() as f64),
            preempted_resource_mb: record.usage.preempted_mb,
            preempted_resource_vcores: record.usage.preempted_vcores,
            preempted_tasks: record.usage.preempted_tasks,
            preempted_masters: record.usage.preempted_masters,
            log_aggregation_status: "DISABLED".into(),
            unmanaged_application: false,
            app_node_label_expression: asked.label.clone().unwrap_or_default(),
            wait: app.and_then(|app| waits.of(app)),
        }
    }

    fn reserved_by(&self, app: &App) -> Resource {
        let cluster = self.rm.cluster();
        let reservations = app.attempt.reserved_nodes.iter().filter_map(|node| cluster.node(*node).reservation);
        reservations.map(|reservation| cluster.size(reservation.size)).sum()
    }

    fn wall_time_or_0(&self, time: Option<Millis>) -> Millis {
        time.map_or(0, |time| self.wall_time(time))
    }

    fn page_of(&self, app: AppName) -> String {
        format!("{}{}", self.context.url, app_page(app))
    }

    /// The URL of a node that is in the cluster.
    pub fn node_url(&self, name: &str) -> Option<&str> {
        Some(&self.nodes[self.rm.cluster().find_node(name)?.index()].url)
    }

    /// A node's id and its `host:port`, as far as they are known.
    fn node_address(&self, name: Option<&String>) -> (String, String) {
        let name = name.map_or("", String::as_str);
        self.node_url(name).map_or((name.into(), String::new()), |url| id_and_address(name, url))
    }

    pub fn attempt_infos(&self, app: AppName) -> Result<Vec<AttemptInfo>, Problem> {
        let record = self.record_of(app)?;
        Ok(record.attempts.iter().map(|attempt| self.describe_attempt(record, attempt)).collect())
    }

    fn describe_attempt(&self, record: &Record, attempt: &AttemptRecord) -> AttemptInfo {
        let is_last = record.attempts.last().is_some_and(|last| last.number == attempt.number);
        let state = match self.core_app(record).map(|app| app.attempt.state) {
            _ if !is_last => AppState::Failed.to_string(),
            Some(state) => format!("{state:?}").to_uppercase(),
            None => self.state(record).to_string(),
        };
        let (node_id, node_http_address) = self.node_address(attempt.master.as_ref().map(|master| &master.node));
        AttemptInfo {
            id: attempt.number,
            app_attempt_id: AttemptName { app: record.id, number: attempt.number },
            app_attempt_state: state,
            start_time: self.wall_time(attempt.started_at),
            finished_time: self.wall_time_or_0(attempt.ended_at),
            container_id: attempt.master.as_ref().map(|master| master.id.to_string()).unwrap_or_default(),
            node_id,
            node_http_address,
            logs_link: attempt.master.as_ref().map(|_| self.page_of(record.id)).unwrap_or_default(),
            diagnostics: attempt.diagnostics.clone(),
        }
    }

    /// Of the current attempt, in order of number.
    pub fn container_infos(&self, app: AppName) -> Result<Vec<ContainerInfo>, Problem> {
        let containers =
            self.core_app(self.record_of(app)?).into_iter().flat_map(|app| self.rm.cluster().containers_of(app.id));
        let mut infos: Vec<_> = containers.map(|container| self.describe_container(container)).collect();
        infos.sort_by_key(|info| info.container_id);
        Ok(infos)
    }

    fn describe_container(&self, container: &Container) -> ContainerInfo {
        let (cluster, id) = (self.rm.cluster(), self.container_name(container.id));
        let (size, url) = (cluster.size(container.size), &self.nodes[container.node.index()].url);
        let (node_id, _) = id_and_address(cluster.node_name(container.node), url);
        ContainerInfo {
            container_id: id,
            allocated_mb: size.memory_mb(),
            allocated_vcores: size.vcores(),
            assigned_node_id: node_id.clone(),
            node_id,
            node_http_address: url.clone(),
            priority: container.key.priority,
            started_time: self.wall_time(container.granted_at),
            finished_time: 0,
            elapsed_time: self.now() - container.granted_at,
            container_exit_status: 0,
            container_state: "RUNNING".into(),
            log_url: self.page_of(id.app()),
        }
    }

    pub fn node_infos(&self) -> Vec<NodeInfo> {
        let cluster = self.rm.cluster();
        let describe = |(node, entry): (&rm::Node, &super::nodes::NodeEntry)| {
            let (id, node_http_address) = id_and_address(cluster.node_name(node.id), &entry.url);
            let (used, label) = (node.allocated(), cluster.label_name(node.partition));
            NodeInfo {
                id,
                rack: cluster.place_name(node.rack).into(),
                state: match node.state {
                    rm::NodeState::Running => NodeState::Running,
                    rm::NodeState::Decommissioning => NodeState::Decommissioning,
                    rm::NodeState::Gone => entry.fate,
                },
                node_host_name: cluster.node_name(node.id).into(),
                node_http_address,
                last_health_update: self.wall_time(cluster.last_heartbeat(node.id)),
                version: env!("CARGO_PKG_VERSION").into(),
                health_report: String::new(),
                num_containers: cluster.held_on(node.id).len(),
                used_memory_mb: used.memory_mb(),
                avail_memory_mb: node.free.memory_mb(),
                used_virtual_cores: used.vcores(),
                available_virtual_cores: node.free.vcores(),
                node_labels: [label.to_owned()].into_iter().filter(|label| !label.is_empty()).collect(),
                used_resource: used.into(),
                available_resource: node.free.into(),
                total_resource: node.total.into(),
            }
        };
        cluster.nodes.iter().zip(&self.nodes).map(describe).collect()
    }

    /// A parent comes before its children.
    pub fn queue_infos(&self) -> Vec<QueueInfo> {
        let cluster = self.rm.cluster();
        let mut apps: Vec<Vec<&App>> = vec![Vec::new(); cluster.queues.id_count()];
        for (_, app) in cluster.apps.iter() {
            cluster.queues.lineage(app.queue).for_each(|queue| apps[queue.index()].push(app));
        }
        let mut infos: Vec<_> =
            cluster.queues.iter().map(|queue| self.describe_queue(queue, &apps[queue.index()])).collect();
        infos.sort_by(|a, b| a.path.split('.').cmp(b.path.split('.')));
        infos
    }

    fn describe_queue(&self, queue: QueueId, apps: &[&App]) -> QueueInfo {
        let cluster = self.rm.cluster();
        let view = self.rm.policy().describe(cluster, queue, PartitionId::DEFAULT);
        let used: Resource = apps.iter().map(|app| app.attempt.used).sum();
        let pending_apps = apps.iter().filter(|app| app.attempt.master.is_none()).count();
        QueueInfo {
            path: cluster.queues.path(queue).into(),
            is_leaf: view.is_leaf,
            is_stopped: view.is_stopped,
            guaranteed_percent: percent(view.guaranteed_percent, 100.0),
            max_percent: percent(view.max_percent, 100.0),
            used_percent: percent(used.memory_mb() as f64, cluster.total.memory_mb() as f64),
            guaranteed: view.guaranteed.into(),
            maximum: view.maximum.into(),
            used: used.into(),
            pending: apps.iter().map(|app| app.attempt.pending).sum::<Resource>().into(),
            containers: apps.iter().map(|app| app.attempt.container_count()).sum(),
            pending_containers: apps.iter().map(|app| pending_containers(app)).sum(),
            active_apps: apps.len() - pending_apps,
            pending_apps,
            max_apps: view.max_apps,
            max_running_apps: view.max_running_apps,
        }
    }

    /// The counts of applications are of those that are still kept.
    pub fn metrics(&self) -> Metrics {
        let cluster = self.rm.cluster();
        let apps = || cluster.apps.iter().map(|(_, app)| app);
        let in_state = |state| self.apps.values().filter(|entry| self.state(&entry.record) == state).count() as i64;
        let nodes = self.node_infos();
        let nodes_in = |state| nodes.iter().filter(|node| node.state == state).count() as i64;
        let counts = [
            ("appsSubmitted", self.apps.len() as i64),
            ("appsCompleted", in_state(AppState::Finished)),
            ("appsPending", in_state(AppState::Accepted)),
            ("appsRunning", in_state(AppState::Running)),
            ("appsFailed", in_state(AppState::Failed)),
            ("appsKilled", in_state(AppState::Killed)),
            ("containersAllocated", apps().map(|app| app.attempt.container_count() as i64).sum()),
            ("containersReserved", apps().map(|app| app.attempt.reserved_nodes.len() as i64).sum()),
            ("containersPending", apps().map(pending_containers).sum()),
            ("totalNodes", nodes.len() as i64),
            ("activeNodes", nodes_in(NodeState::Running)),
            ("lostNodes", nodes_in(NodeState::Lost)),
            ("unhealthyNodes", 0),
            ("decommissioningNodes", nodes_in(NodeState::Decommissioning)),
            ("decommissionedNodes", nodes_in(NodeState::Decommissioned)),
            ("rebootedNodes", nodes_in(NodeState::Rebooted)),
            ("shutdownNodes", nodes_in(NodeState::Shutdown)),
        ];
        let amounts = [
            ("total", cluster.total),
            ("allocated", cluster.used),
            ("available", cluster.total - cluster.used),
            ("reserved", apps().map(|app| self.reserved_by(app)).sum()),
            ("pending", apps().map(|app| app.attempt.pending).sum()),
        ];
        let amounts = amounts.into_iter().flat_map(|(name, amount)| {
            [(format!("{name}MB"), amount.memory_mb()), (format!("{name}VirtualCores"), amount.vcores())]
        });
        counts.into_iter().map(|(name, count)| (name.to_owned(), count)).chain(amounts).collect()
    }
}

fn pending_containers(app: &App) -> i64 {
    app.attempt.asks.active().iter().map(|slot| i64::from(app.attempt.asks[*slot].any.count)).sum()
}

fn id_and_address(name: &str, url: &str) -> (String, String) {
    let (port, address) = (url.rsplit(':').next(), url.rsplit('/').next());
    (format!("{name}:{}", port.unwrap_or_default()), address.unwrap_or_default().into())
}
