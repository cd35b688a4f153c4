<?xml version="1.0" encoding="UTF-8"?>
<!-- Postgres's JDBC driver. -->
<project>
  <modelVersion>4.0.0</modelVersion>
  <groupId>asof.peers</groupId>
  <artifactId>jdbc</artifactId>
  <version>1</version>
  <packaging>pom</packaging>
  <dependencies>
    <dependency>
      <groupId>org.postgresql</groupId>
      <artifactId>postgresql</artifactId>
      <version>42.7.7</version>
    </dependency>
  </dependencies>
</project>
