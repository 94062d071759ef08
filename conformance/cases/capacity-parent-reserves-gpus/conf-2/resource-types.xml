<?xml version="1.0" encoding="UTF-8"?>
<!-- Written by yarnsim. -->
<configuration>
  <property>
    <name>yarn.resource-types</name>
    <value>yarn.io/gpu</value>
  </property>
</configuration>
