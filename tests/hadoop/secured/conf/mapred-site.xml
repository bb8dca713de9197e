<?xml version="1.0" encoding="UTF-8"?>
<configuration>
  <property><name>mapreduce.framework.name</name><value>yarn</value></property>
  <property><name>mapreduce.jobhistory.http.policy</name><value>HTTPS_ONLY</value></property>
  <property><name>mapreduce.jobhistory.keytab</name><value>${rig.keytab}</value></property>
  <property><name>mapreduce.jobhistory.principal</name><value>${rig.principal}</value></property>
  <!-- 100 years. The tests publish recorded jobs, and the server deletes an older job on arrival, even with its cleaner off. -->
  <property><name>mapreduce.jobhistory.max-age-ms</name><value>3153600000000</value></property>
</configuration>
