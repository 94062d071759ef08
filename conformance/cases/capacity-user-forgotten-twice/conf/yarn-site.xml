<?xml version="1.0" encoding="UTF-8"?>
<!-- Written by yarnsim. -->
<!-- Only the settings that affect scheduling: merge them into the cluster's own file. -->
<configuration>
  <property>
    <name>yarn.resourcemanager.scheduler.class</name>
    <value>org.apache.hadoop.yarn.server.resourcemanager.scheduler.capacity.CapacityScheduler</value>
  </property>
  <property>
    <name>yarn.cluster.max-application-priority</name>
    <value>10</value>
  </property>
  <property>
    <name>yarn.resourcemanager.monitor.capacity.preemption.max_ignored_over_capacity</name>
    <value>0.3</value>
  </property>
</configuration>
