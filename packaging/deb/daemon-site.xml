<?xml version="1.0" encoding="UTF-8"?>
<!--
  This machine's own settings. They outrank the bundle's yarn-site.xml, and copying
  a bundle here leaves them alone. /usr/share/doc/bobbin/settings.md lists every key.
-->
<configuration>
  <property>
    <name>bobbin.data.dir</name>
    <value>/var/lib/bobbin/@ROLE@</value>
  </property>
</configuration>
