<?xml version="1.0" encoding="UTF-8"?>
<!--
  The settings that people most often change, at their defaults. Copy this file
  to ~/.config/bobbin/ or /etc/bobbin/, or pass its folder as -config.
  docs/settings.md lists every key.
-->
<configuration>
  <property>
    <name>framework.name</name>
    <value>local</value>
  </property>
  <property>
    <name>mapreduce.job.reduces</name>
    <value>1</value>
  </property>
  <property>
    <name>mapreduce.local.memory.mb</name>
    <value>auto</value>
  </property>
  <property>
    <name>mapreduce.cluster.local.dir</name>
    <value>${hadoop.tmp.dir}</value>
  </property>
</configuration>
