<?xml version="1.0" encoding="UTF-8"?>
<!-- Written by yarnsim. -->
<!-- Only the settings that affect scheduling: merge them into the cluster's own file. -->
<configuration>
  <property>
    <name>yarn.resourcemanager.scheduler.class</name>
    <value>org.apache.hadoop.yarn.server.resourcemanager.scheduler.capacity.CapacityScheduler</value>
  </property>
</configuration>
