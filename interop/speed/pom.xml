<?xml version="1.0" encoding="UTF-8"?>
<!-- This only names RabbitMQ's PerfTest, for make bench to find its class path. -->
<project xmlns="http://maven.apache.org/POM/4.0.0">
  <modelVersion>4.0.0</modelVersion>
  <groupId>interop</groupId>
  <artifactId>speed</artifactId>
  <version>0</version>

  <dependencies>
    <dependency>
      <groupId>com.rabbitmq</groupId>
      <artifactId>perf-test</artifactId>
      <version>2.22.1</version>
    </dependency>
  </dependencies>
</project>
