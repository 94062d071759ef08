//! Accepting or rejecting a new application, and checking its asks.

use super::Capacity;
use super::queue::Creation;
use crate::conf::capacity::{AutoCreation, PREFIX, Placement, QueueConf, Request};
use crate::model::{Millis, PartitionId, QueueId, Resource};
use crate::rm::scheduler::{Admission, check_size, round_amount};
use crate::rm::{Cluster, Reason, Refusal, Submission};

impl Capacity {
    /// The checks of a submission, in Hadoop's order. Those before the queue is created pass over a missing one.
    pub(super) fn check_submission(
        &mut self,
        cluster: &mut Cluster,
        submission: &Submission,
    ) -> Result<Admission, Refusal> {
        let user = &*submission.user;
        let mapped = self.map_queue(cluster, submission)?;
        let name = mapped.as_deref().unwrap_or(&submission.queue);
        let existing = self.find_queue(cluster, name);
        // A request that names the mapped leaf by its last name stands, even if that name is ambiguous.
        let is_renamed = !name.rsplit('.').next().is_some_and(|last| last.eq_ignore_ascii_case(&submission.queue));
        let named = if is_renamed { existing } else { self.find_queue(cluster, &submission.queue) };

        let (master, master_partition) = self.check_master(cluster, named, submission)?;
        let priority = self.check_priority(cluster, named, user, submission.priority)?;
        self.check_acl(cluster, name, user)?;
        if self.queue(self.root).apps >= self.conf.max_apps {
            let max = self.conf.max_apps;
            return Err(Reason::MaxApps
                .because(format!("the cluster has its most applications, {max} ({PREFIX}maximum-applications)")));
        }
        let leaf = self.find_or_create_leaf(cluster, name)?;
        if self.queue(leaf).creation == Creation::Managed && mapped.is_none() {
            return Err(Reason::Placement.because(format!("only a queue mapping can place an application in {name}")));
        }
        self.check_leaf(cluster, leaf, user)?;
        let lifetime_ms = self.lifetime_ms(existing, submission.lifetime_ms);
        Ok(Admission { queue: leaf, priority, master, master_partition, lifetime_ms })
    }

    /// An application that outlived a restart is taken back whatever the limits say.
    pub(super) fn readmit(&mut self, cluster: &mut Cluster, submission: &Submission) -> Result<Admission, Refusal> {
        let leaf = self.find_or_create_leaf(cluster, &submission.queue)?;
        let label = submission.label.as_deref().or(self.queue(leaf).conf.default_label.as_deref());
        Ok(Admission {
            queue: leaf,
            priority: submission.priority.unwrap_or(0),
            master: self.normalised(submission.master, &cluster.site.maximum_allocation),
            master_partition: cluster.intern_label(label.unwrap_or_default()),
            lifetime_ms: self.lifetime_ms(Some(leaf), submission.lifetime_ms),
        })
    }

    fn map_queue(&self, cluster: &Cluster, submission: &Submission) -> Result<Option<String>, Refusal> {
        let Submission { user, queue, name, .. } = submission;
        let request = Request { queue, user, groups: cluster.site.groups.of(user), app_name: name };
        match self.conf.mappings.place(request, &self.directory) {
            Placement::AsRequested => Ok(None),
            Placement::Mapped(path) => Ok(Some(path)),
            Placement::Rejected => Err(Reason::Placement.because(format!("the queue mappings give {user} no queue"))),
        }
    }

    fn find_or_create_leaf(&mut self, cluster: &mut Cluster, name: &str) -> Result<QueueId, Refusal> {
        if self.directory.role(name).is_some() || !name.contains('.') {
            return self.find_leaf(cluster, name);
        }
        let created = self.create_leaf(cluster, name);
        created.map_err(|cause| Reason::Queue.because(format!("there is no queue {name}, and {cause}")))
    }

    pub(super) fn find_leaf(&self, cluster: &Cluster, name: &str) -> Result<QueueId, Refusal> {
        let cause = match (self.find_queue(cluster, name), self.directory.paths_named(name)) {
            (Some(queue), _) if self.queue(queue).is_leaf => return Ok(queue),
            (Some(_), _) => format!("{name} is a parent queue, and only a leaf takes applications"),
            (None, [first, second, ..]) => format!("the queue {name} could be {first} or {second}: give its full path"),
            (None, _) => format!("there is no queue {name}"),
        };
        Err(Reason::Queue.because(cause))
    }

    fn check_master(
        &self,
        cluster: &mut Cluster,
        queue: Option<QueueId>,
        submission: &Submission,
    ) -> Result<(Resource, PartitionId), Refusal> {
        let label = submission.label.as_deref().map(|label| cluster.intern_label(label));
        if label.is_some_and(|label| label != PartitionId::DEFAULT) && !cluster.site.labels_enabled {
            return Err(Reason::Label.because("the application has a label, and yarn.node-labels.enabled is off"));
        }
        let largest = self.largest_container(cluster, queue);
        check_size(cluster, &submission.master, &largest)?;
        let partition = queue.map_or(Ok(label.unwrap_or_default()), |queue| self.check_label(cluster, queue, label))?;
        Ok((self.normalised(submission.master, &largest), partition))
    }

    /// The largest container that an application in the queue may ask for.
    #[inline]
    pub(super) fn largest_container(&self, cluster: &Cluster, queue: Option<QueueId>) -> Resource {
        let largest = cluster.maximum_allocation();
        let leaf = queue.map(|queue| self.queue(queue)).filter(|queue| queue.is_leaf);
        leaf.map_or(largest, |leaf| largest.each_min(leaf.conf.max_allocation))
    }

    #[inline]
    pub(super) fn normalised(&self, size: Resource, largest: &Resource) -> Resource {
        let step = &self.calc.step;
        let round = |i: usize| round_amount(size[i], step[i], step[i], largest[i]);
        if self.calc.dominant {
            Resource(std::array::from_fn(round))
        } else {
            Resource::new(round(Resource::MEMORY), 1)
        }
    }

    /// The partition for an ask in the queue.
    #[inline]
    pub(super) fn check_label(
        &self,
        cluster: &Cluster,
        id: QueueId,
        label: Option<PartitionId>,
    ) -> Result<PartitionId, Refusal> {
        let queue = self.queue(id);
        let partition = label.unwrap_or(queue.default_partition);
        let cause = if !queue.may_use(partition) {
            format!("{} may not use it (accessible-node-labels)", queue.conf.path)
        } else if !cluster.partitions[partition.index()].is_declared {
            "the cluster does not have it".into()
        } else {
            return Ok(partition);
        };
        Err(Reason::Label.because(format!("the label {} is asked for, and {cause}", cluster.label_name(partition))))
    }

    pub(super) fn check_priority(
        &self,
        cluster: &Cluster,
        queue: Option<QueueId>,
        user: &str,
        asked: Option<i32>,
    ) -> Result<i32, Refusal> {
        let (site, queue) = (&cluster.site, queue.map(|queue| self.queue(queue)));
        let leaf = queue.and_then(|queue| queue.conf.leaf.as_ref());
        let acls = leaf
            .filter(|_| site.acls_enabled && queue.is_some_and(|queue| queue.is_registered))
            .map(|leaf| &leaf.priority_acls);
        let groups = site.groups.of(user);
        let priority = asked.or_else(|| acls?.default_for(user, groups)).or(leaf.map(|leaf| leaf.default_priority));
        let priority = priority.unwrap_or(0).min(site.max_app_priority);
        if acls.is_some_and(|acls| !acls.admits(user, groups, priority)) {
            return Err(
                Reason::Acl.because(format!("{user} may not use priority {priority} (acl_application_max_priority)"))
            );
        }
        Ok(priority)
    }

    /// Either right on the queue or on any ancestor is enough. For a queue that has yet to be created, templates count.
    pub(super) fn check_acl(&self, cluster: &Cluster, name: &str, user: &str) -> Result<(), Refusal> {
        if !cluster.site.acls_enabled {
            return Ok(());
        }
        let (queue, to_create) = match self.find_queue(cluster, name) {
            Some(queue) => (queue, Vec::new()),
            None => match self.preview_creation(cluster, name) {
                Some(preview) => preview,
                None => return Ok(()),
            },
        };
        let existing = cluster.queues.lineage(queue).map(|queue| self.queue(queue)).filter(|queue| queue.is_registered);
        let mut acls =
            existing.map(|queue| &*queue.conf).chain(to_create.iter().map(|conf| &**conf)).flat_map(|conf| &conf.acls);
        if acls.any(|acl| acl.admits(user, cluster.site.groups.of(user))) {
            return Ok(());
        }
        Err(Reason::Acl.because(format!("{user} may not submit to {name} (acl_submit_applications)")))
    }

    /// The existing ancestor of a missing leaf, and the queues that would be created below it.
    fn preview_creation(&self, cluster: &Cluster, path: &str) -> Option<(QueueId, Vec<std::sync::Arc<QueueConf>>)> {
        let (ancestor, missing) = self.nearest_ancestor(cluster, path).ok()?;
        if missing.len() > 1 {
            self.check_depth(cluster, ancestor, missing.len()).ok()?;
        }
        let mut confs = vec![self.queue(ancestor).conf.clone()];
        for (position, name) in missing.iter().enumerate() {
            let conf = match &confs[position].auto_creation {
                AutoCreation::Managed(_) => self.conf.managed_leaf(&confs[position], name),
                _ => self.conf.flexible_queue(&confs[position], name, position + 1 == missing.len()),
            };
            confs.push(conf.ok()?);
        }
        Some((ancestor, confs.split_off(1)))
    }

    /// Whether the leaf takes one more application of this user.
    pub(super) fn check_leaf(&mut self, cluster: &mut Cluster, id: QueueId, user: &str) -> Result<(), Refusal> {
        // Hadoop makes a record of the user even if it then says no.
        self.touch(id);
        let stopped =
            |queue: QueueId| Reason::Stopped.because(format!("{} is stopped", self.queues[queue.index()].conf.path));
        let (queue, leaf) = (&self.queues[id.index()], &mut self.leaves[id.index()]);
        let (path, has_caps) = (&queue.conf.path, queue.creation != Creation::Managed);
        if queue.is_stopped {
            return Err(stopped(id));
        }
        if has_caps && leaf.attempts >= leaf.max_apps {
            let max = leaf.max_apps;
            return Err(
                Reason::MaxApps.because(format!("{path} takes at most {max} applications (maximum-applications)"))
            );
        }
        let user_id = cluster.intern_user(user);
        let slot = leaf.users.slot(cluster, user_id, &queue.conf.user_weights);
        leaf.users.admit(slot);
        let conf = queue.leaf_conf();
        let part = |factor| (leaf.max_apps as f32 * (conf.min_user_limit_percent / 100.0) * factor) as i32;
        let max = conf.user_limit_factor.map_or(leaf.max_apps, |factor| leaf.max_apps.min(part(factor)));
        if has_caps && leaf.users[slot].apps() >= max {
            return Err(Reason::MaxApps.because(format!(
                "{path} takes at most {max} applications of one user (maximum-applications, scaled by the user limit)"
            )));
        }
        cluster
            .queues
            .lineage(id)
            .find(|queue| self.queues[queue.index()].is_stopped)
            .map_or(Ok(()), |queue| Err(stopped(queue)))
    }

    fn lifetime_ms(&self, queue: Option<QueueId>, asked_ms: Option<Millis>) -> Option<Millis> {
        let Some(queue) = queue else { return asked_ms };
        let limit_ms = |seconds: i64| (seconds > 0).then(|| seconds.min(i32::MAX.into()) * 1000);
        let conf = &self.queue(queue).conf;
        let capped = |asked: Millis| limit_ms(conf.max_lifetime_s).map_or(asked, |max| asked.min(max));
        asked_ms.filter(|asked| *asked > 0).map(capped).or(limit_ms(conf.default_lifetime_s))
    }
}
