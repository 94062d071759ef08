<?xml version="1.0" encoding="UTF-8"?>
<!-- Written by yarnsim. -->
<configuration>
  <property>
    <name>yarn.scheduler.capacity.root.eng.auto-create-child-queue.enabled</name>
    <value>true</value>
  </property>
  <property>
    <name>yarn.scheduler.capacity.root.ml.capacity</name>
    <value>3.5w</value>
  </property>
  <property>
    <name>yarn.scheduler.capacity.root.queues</name>
    <value>ops,ml,eng</value>
  </property>
</configuration>
