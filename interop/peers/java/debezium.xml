<?xml version="1.0" encoding="UTF-8"?>
<!-- Debezium's Postgres connector, as a Kafka Connect plugin. -->
<project>
  <modelVersion>4.0.0</modelVersion>
  <groupId>asof.peers</groupId>
  <artifactId>debezium</artifactId>
  <version>1</version>
  <packaging>pom</packaging>
  <dependencies>
    <dependency>
      <groupId>io.debezium</groupId>
      <artifactId>debezium-connector-postgres</artifactId>
      <version>3.5.2.Final</version>
      <exclusions>
        <!-- The worker supplies these to its plugins. -->
        <exclusion>
          <groupId>org.apache.kafka</groupId>
          <artifactId>*</artifactId>
        </exclusion>
        <exclusion>
          <groupId>org.slf4j</groupId>
          <artifactId>*</artifactId>
        </exclusion>
      </exclusions>
    </dependency>
  </dependencies>
</project>
