<?xml version="1.0" encoding="UTF-8"?>
<project xmlns="http://maven.apache.org/POM/4.0.0">
  <modelVersion>4.0.0</modelVersion>
  <parent>
    <groupId>dev.executioner</groupId>
    <artifactId>executioner-parent</artifactId>
    <version>0.3.0</version>
    <relativePath>../../pom.xml</relativePath>
  </parent>

  <artifactId>executioner-spark</artifactId>
  <name>Executioner for Spark</name>
  <description>Applies Python functions to a Dataset, in Arrow batches. One jar serves Spark 3.5 and 4.</description>

  <properties>
    <module.name>dev.executioner.spark</module.name>
    <spark.version>4.3.0</spark.version>
    <spark.scala>2.13</spark.scala>
    <test.opens>
      --add-opens=java.base/java.lang=ALL-UNNAMED
      --add-opens=java.base/java.lang.invoke=ALL-UNNAMED
      --add-opens=java.base/java.net=ALL-UNNAMED
      --add-opens=java.base/java.nio=ALL-UNNAMED
      --add-opens=java.base/java.util=ALL-UNNAMED
      --add-opens=java.base/java.util.concurrent=ALL-UNNAMED
      --add-opens=java.base/sun.nio.ch=ALL-UNNAMED
      --add-opens=java.base/sun.util.calendar=ALL-UNNAMED
    </test.opens>
  </properties>

  <dependencies>
    <dependency>
      <groupId>dev.executioner</groupId>
      <artifactId>executioner-arrow</artifactId>
      <version>${project.version}</version>
    </dependency>
    <dependency>
      <groupId>org.apache.spark</groupId>
      <artifactId>spark-sql_${spark.scala}</artifactId>
      <version>${spark.version}</version>
      <scope>provided</scope>
    </dependency>
  </dependencies>

  <build>
    <plugins>
      <plugin>
        <artifactId>maven-surefire-plugin</artifactId>
        <configuration>
          <!-- Executors of a local cluster start from this folder, which the tests fill. -->
          <environmentVariables>
            <SPARK_HOME>${project.build.directory}/spark-${spark.version}</SPARK_HOME>
            <SPARK_SCALA_VERSION>${spark.scala}</SPARK_SCALA_VERSION>
            <SPARK_LOCAL_IP>127.0.0.1</SPARK_LOCAL_IP>
          </environmentVariables>
        </configuration>
      </plugin>
    </plugins>
  </build>
</project>
