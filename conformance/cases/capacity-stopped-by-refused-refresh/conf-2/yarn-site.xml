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
    <name>yarn.resourcemanager.am-scheduling.node-blacklisting-enabled</name>
    <value>true</value>
  </property>
</configuration>
