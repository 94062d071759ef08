<?xml version="1.0" encoding="UTF-8"?>
<!-- Written by yarnsim. -->
<configuration>
  <property>
    <name>yarn.scheduler.capacity.resource-calculator</name>
    <value>org.apache.hadoop.yarn.util.resource.DominantResourceCalculator</value>
  </property>
  <property>
    <name>yarn.scheduler.capacity.root.ann.capacity</name>
    <value>2.75w</value>
  </property>
  <property>
    <name>yarn.scheduler.capacity.root.ml.accessible-node-labels.ssd.capacity</name>
    <value>7.75w</value>
  </property>
  <property>
    <name>yarn.scheduler.capacity.root.ops.accessible-node-labels.big.maximum-capacity</name>
    <value>70</value>
  </property>
  <property>
    <name>yarn.scheduler.capacity.root.ops.maximum-applications</name>
    <value>50</value>
  </property>
  <property>
    <name>yarn.scheduler.capacity.root.queues</name>
    <value>ml,ops,ann</value>
  </property>
</configuration>
