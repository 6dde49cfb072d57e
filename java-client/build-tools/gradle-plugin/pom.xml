<?xml version="1.0" encoding="UTF-8"?>
<project xmlns="http://maven.apache.org/POM/4.0.0">
  <modelVersion>4.0.0</modelVersion>
  <parent>
    <groupId>dev.executioner</groupId>
    <artifactId>executioner-parent</artifactId>
    <version>0.3.0</version>
    <relativePath>../../pom.xml</relativePath>
  </parent>

  <artifactId>executioner-gradle-plugin</artifactId>
  <name>Executioner Gradle plugin</name>
  <description>Locks, packages and tests a project's Python, and generates its Java interfaces.</description>

  <properties>
    <module.name>dev.executioner.gradle</module.name>
  </properties>

  <dependencies>
    <dependency>
      <groupId>dev.executioner</groupId>
      <artifactId>executioner-client</artifactId>
    </dependency>
    <!-- Only to compile against. Gradle does not publish its API to Maven Central. -->
    <dependency>
      <groupId>dev.gradleplugins</groupId>
      <artifactId>gradle-api</artifactId>
      <version>7.6</version>
      <scope>provided</scope>
      <exclusions>
        <exclusion>
          <groupId>*</groupId>
          <artifactId>*</artifactId>
        </exclusion>
      </exclusions>
    </dependency>
    <dependency>
      <groupId>org.codehaus.groovy</groupId>
      <artifactId>groovy</artifactId>
      <version>3.0.13</version>
      <scope>provided</scope>
    </dependency>
  </dependencies>
</project>
