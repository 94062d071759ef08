<?xml version="1.0" encoding="UTF-8"?>
<!-- Written by yarnsim. -->
<!-- Only the settings that affect scheduling: merge them into the cluster's own file. -->
<configuration>
  <property>
    <name>yarn.resourcemanager.scheduler.class</name>
    <value>org.apache.hadoop.yarn.server.resourcemanager.scheduler.capacity.CapacityScheduler</value>
  </property>
  <property>
    <name>hadoop.user.group.static.mapping.overrides</name>
    <value>ann=eng,ml;bob=eng;cy=ops,ml;dee=sales,ops;eve.x=guests</value>
  </property>
  <property>
    <name>yarn.cluster.max-application-priority</name>
    <value>3</value>
  </property>
  <property>
    <name>yarn.node-labels.enabled</name>
    <value>true</value>
  </property>
  <property>
    <name>yarn.resourcemanager.monitor.capacity.preemption.intra-queue-preemption.enabled</name>
    <value>false</value>
  </property>
  <property>
    <name>yarn.resourcemanager.monitor.capacity.preemption.preemption-to-balance-queue-after-satisfied.enabled</name>
    <value>true</value>
  </property>
  <property>
    <name>yarn.resourcemanager.monitor.capacity.preemption.select_based_on_reserved_containers</name>
    <value>true</value>
  </property>
  <property>
    <name>yarn.resourcemanager.scheduler.monitor.enable</name>
    <value>true</value>
  </property>
</configuration>
