<?xml version="1.0" encoding="UTF-8"?>
<project xmlns="http://maven.apache.org/POM/4.0.0">
  <modelVersion>4.0.0</modelVersion>
  <parent>
    <groupId>dev.executioner</groupId>
    <artifactId>executioner-parent</artifactId>
    <version>0.1.0</version>
  </parent>

  <artifactId>executioner-bom</artifactId>
  <packaging>pom</packaging>
  <name>Executioner BOM</name>
  <description>The versions of Executioner's libraries that go together.</description>

  <dependencyManagement>
    <dependencies>
      <dependency>
        <groupId>dev.executioner</groupId>
        <artifactId>executioner-arrays</artifactId>
        <version>${project.version}</version>
      </dependency>
      <dependency>
        <groupId>dev.executioner</groupId>
        <artifactId>executioner-arrow</artifactId>
        <version>${project.version}</version>
      </dependency>
      <dependency>
        <groupId>dev.executioner</groupId>
        <artifactId>executioner-client</artifactId>
        <version>${project.version}</version>
      </dependency>
      <dependency>
        <groupId>dev.executioner</groupId>
        <artifactId>executioner-datavec</artifactId>
        <version>${project.version}</version>
      </dependency>
      <dependency>
        <groupId>dev.executioner</groupId>
        <artifactId>executioner-nd4j</artifactId>
        <version>${project.version}</version>
      </dependency>
      <dependency>
        <groupId>dev.executioner</groupId>
        <artifactId>executioner-spark</artifactId>
        <version>${project.version}</version>
      </dependency>
    </dependencies>
  </dependencyManagement>
</project>
