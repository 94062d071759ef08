<configuration>
  <property><name>mapreduce.map.memory.mb</name><value>3072</value></property>
  <property><name>yarn.app.mapreduce.am.resource.mb</name><value>2048</value></property>
</configuration>
