<?xml version="1.0" encoding="UTF-8"?>
<project xmlns="http://maven.apache.org/POM/4.0.0">
  <modelVersion>4.0.0</modelVersion>
  <groupId>com.example</groupId>
  <artifactId>iris</artifactId>
  <version>1</version>

  <properties>
    <project.build.sourceEncoding>UTF-8</project.build.sourceEncoding>
    <maven.compiler.source>17</maven.compiler.source>
    <maven.compiler.target>17</maven.compiler.target>
  </properties>

  <dependencies>
    <dependency>
      <groupId>dev.executioner</groupId>
      <artifactId>executioner-client</artifactId>
      <version>0.3.0</version>
    </dependency>
  </dependencies>

  <build>
    <finalName>iris</finalName>
    <plugins>
      <plugin>
        <groupId>dev.executioner</groupId>
        <artifactId>executioner-maven-plugin</artifactId>
        <version>0.3.0</version>
        <configuration>
          <javaPackage>com.example</javaPackage>
          <platforms>linux-64</platforms>
          <bundle>interpreter</bundle>
        </configuration>
        <executions>
          <execution>
            <goals>
              <goal>generate</goal>
              <goal>package</goal>
              <goal>test</goal>
            </goals>
          </execution>
        </executions>
      </plugin>
      <!-- One jar that has everything. -->
      <plugin>
        <artifactId>maven-shade-plugin</artifactId>
        <version>3.6.1</version>
        <executions>
          <execution>
            <goals>
              <goal>shade</goal>
            </goals>
            <configuration>
              <createDependencyReducedPom>false</createDependencyReducedPom>
              <transformers>
                <transformer implementation="org.apache.maven.plugins.shade.resource.ManifestResourceTransformer">
                  <mainClass>com.example.Main</mainClass>
                </transformer>
              </transformers>
            </configuration>
          </execution>
        </executions>
      </plugin>
    </plugins>
  </build>
</project>
