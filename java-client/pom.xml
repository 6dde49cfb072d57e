<?xml version="1.0" encoding="UTF-8"?>
<project xmlns="http://maven.apache.org/POM/4.0.0">
  <modelVersion>4.0.0</modelVersion>

  <groupId>dev.executioner</groupId>
  <artifactId>executioner-parent</artifactId>
  <version>0.3.0</version>
  <packaging>pom</packaging>
  <name>Executioner</name>
  <description>Runs Python for JVM programs in isolated interpreters.</description>
  <!-- scripts/dist.py adds url and scm here. -->

  <licenses>
    <license>
      <name>Apache-2.0</name>
      <url>https://www.apache.org/licenses/LICENSE-2.0</url>
    </license>
  </licenses>
  <developers>
    <developer>
      <name>The Executioner authors</name>
    </developer>
  </developers>

  <modules>
    <module>core/arrays</module>
    <module>core/client</module>
  </modules>

  <properties>
    <project.build.sourceEncoding>UTF-8</project.build.sourceEncoding>
    <!-- Equal sources give equal jars, and so find their cached environments again. -->
    <project.build.outputTimestamp>2026-01-01T00:00:00Z</project.build.outputTimestamp>
    <maven.compiler.release>17</maven.compiler.release>
    <excludedGroups>faults</excludedGroups>
    <forks>1</forks>
    <test.timeout>120s</test.timeout>
    <!-- Tests end before the optimising compiler has earned its time. -->
    <test.jvm>-XX:TieredStopAtLevel=1 -XX:+UseSerialGC</test.jvm>
    <test.opens/>
    <nd4j.version>1.0.0-M2.1</nd4j.version>
    <native.platform>linux-x86_64</native.platform>
  </properties>

  <dependencyManagement>
    <dependencies>
      <!-- Its jar holds its libraries, which a build of all modules would otherwise put beside it. -->
      <dependency>
        <groupId>dev.executioner</groupId>
        <artifactId>executioner-client</artifactId>
        <version>${project.version}</version>
        <exclusions>
          <exclusion>
            <groupId>io.grpc</groupId>
            <artifactId>*</artifactId>
          </exclusion>
          <exclusion>
            <groupId>com.google.code.gson</groupId>
            <artifactId>*</artifactId>
          </exclusion>
          <exclusion>
            <groupId>com.google.guava</groupId>
            <artifactId>*</artifactId>
          </exclusion>
          <exclusion>
            <groupId>com.google.protobuf</groupId>
            <artifactId>*</artifactId>
          </exclusion>
          <exclusion>
            <groupId>org.apache.ant</groupId>
            <artifactId>*</artifactId>
          </exclusion>
        </exclusions>
      </dependency>
    </dependencies>
  </dependencyManagement>

  <dependencies>
    <dependency>
      <groupId>org.junit.jupiter</groupId>
      <artifactId>junit-jupiter</artifactId>
      <version>6.1.3</version>
      <scope>test</scope>
    </dependency>
    <dependency>
      <groupId>org.assertj</groupId>
      <artifactId>assertj-core</artifactId>
      <version>3.27.7</version>
      <scope>test</scope>
    </dependency>
  </dependencies>

  <build>
    <resources>
      <resource>
        <directory>src/main/resources</directory>
      </resource>
      <resource>
        <directory>${project.basedir}/../../..</directory>
        <targetPath>META-INF</targetPath>
        <includes>
          <include>LICENSE</include>
          <include>NOTICE</include>
        </includes>
      </resource>
    </resources>
    <plugins>
      <plugin>
        <artifactId>maven-resources-plugin</artifactId>
        <version>3.3.1</version>
      </plugin>
      <plugin>
        <artifactId>maven-compiler-plugin</artifactId>
        <version>3.14.1</version>
      </plugin>
      <plugin>
        <artifactId>maven-deploy-plugin</artifactId>
        <version>3.1.4</version>
      </plugin>
      <plugin>
        <artifactId>maven-dependency-plugin</artifactId>
        <version>3.8.1</version>
      </plugin>
      <plugin>
        <artifactId>maven-jar-plugin</artifactId>
        <version>3.4.2</version>
        <configuration>
          <!-- Else the client's jar would be relocated a second time. -->
          <forceCreation>true</forceCreation>
          <archive>
            <manifestEntries>
              <Automatic-Module-Name>${module.name}</Automatic-Module-Name>
            </manifestEntries>
          </archive>
        </configuration>
      </plugin>
      <plugin>
        <artifactId>maven-surefire-plugin</artifactId>
        <version>3.5.4</version>
        <configuration>
          <forkCount>${forks}</forkCount>
          <argLine>${test.jvm} ${test.opens}</argLine>
          <systemPropertyVariables>
            <testData>${project.basedir}/../../../tests/data</testData>
            <junit.jupiter.execution.timeout.default>${test.timeout}</junit.jupiter.execution.timeout.default>
          </systemPropertyVariables>
        </configuration>
      </plugin>
    </plugins>
  </build>

  <profiles>
    <!-- Apart, since their libraries are large downloads. -->
    <profile>
      <id>adapters</id>
      <modules>
        <module>integrations/nd4j</module>
        <module>integrations/datavec</module>
        <module>integrations/arrow</module>
        <module>integrations/spark</module>
      </modules>
    </profile>
    <profile>
      <id>integrations</id>
      <modules>
        <module>integrations/observability</module>
        <module>integrations/spring</module>
        <module>integrations/kafka</module>
        <module>integrations/flink</module>
      </modules>
    </profile>
    <profile>
      <id>maven-plugin</id>
      <modules>
        <module>build-tools/maven-plugin</module>
        <module>core/bom</module>
      </modules>
    </profile>
    <!-- Apart, since Gradle's API is a large download. -->
    <profile>
      <id>gradle-plugin</id>
      <modules>
        <module>build-tools/gradle-plugin</module>
        <module>build-tools/gradle-marker</module>
      </modules>
    </profile>
    <!-- With gpg's default key. -->
    <profile>
      <id>signed</id>
      <build>
        <plugins>
          <plugin>
            <artifactId>maven-gpg-plugin</artifactId>
            <version>3.2.8</version>
            <executions>
              <execution>
                <goals>
                  <goal>sign</goal>
                </goals>
              </execution>
            </executions>
          </plugin>
        </plugins>
      </build>
    </profile>
    <!-- `deploy` then publishes, as the user of the server "central" in Maven's settings. -->
    <profile>
      <id>central</id>
      <build>
        <plugins>
          <plugin>
            <groupId>org.sonatype.central</groupId>
            <artifactId>central-publishing-maven-plugin</artifactId>
            <version>0.12.0</version>
            <extensions>true</extensions>
            <configuration>
              <autoPublish>true</autoPublish>
            </configuration>
          </plugin>
        </plugins>
      </build>
    </profile>
    <!-- With sources and Javadoc. -->
    <profile>
      <id>release</id>
      <build>
        <plugins>
          <plugin>
            <artifactId>maven-source-plugin</artifactId>
            <version>3.3.1</version>
            <configuration>
              <forceCreation>true</forceCreation>
            </configuration>
            <executions>
              <execution>
                <goals>
                  <goal>jar-no-fork</goal>
                </goals>
              </execution>
            </executions>
          </plugin>
          <plugin>
            <artifactId>maven-javadoc-plugin</artifactId>
            <version>3.11.2</version>
            <configuration>
              <doclint>all,-missing</doclint>
              <excludePackageNames>*.internal,*.internal.*</excludePackageNames>
              <legacyMode>true</legacyMode>
              <quiet>true</quiet>
            </configuration>
            <executions>
              <execution>
                <phase>prepare-package</phase>
                <goals>
                  <goal>jar</goal>
                </goals>
              </execution>
            </executions>
          </plugin>
        </plugins>
      </build>
    </profile>
    <!-- Error Prone, with every warning an error. 2.42 is the last version that runs on JDK 17. -->
    <profile>
      <id>lint</id>
      <build>
        <directory>${project.basedir}/target/lint</directory>
        <plugins>
          <plugin>
            <artifactId>maven-compiler-plugin</artifactId>
            <configuration>
              <failOnWarning>true</failOnWarning>
              <compilerArgs>
                <arg>-XDcompilePolicy=simple</arg>
                <arg>--should-stop=ifError=FLOW</arg>
                <arg>-Xlint:all,-classfile,-options,-path,-processing,-try</arg>
                <arg>-Xplugin:ErrorProne -XepExcludedPaths:.*/generated-sources/.*</arg>
              </compilerArgs>
              <annotationProcessorPaths>
                <path>
                  <groupId>com.google.errorprone</groupId>
                  <artifactId>error_prone_core</artifactId>
                  <version>2.42.0</version>
                </path>
              </annotationProcessorPaths>
            </configuration>
          </plugin>
          <!-- Everything public has a doc comment. -->
          <plugin>
            <artifactId>maven-checkstyle-plugin</artifactId>
            <version>3.6.0</version>
            <dependencies>
              <dependency>
                <groupId>com.puppycrawl.tools</groupId>
                <artifactId>checkstyle</artifactId>
                <version>12.3.1</version>
              </dependency>
            </dependencies>
            <configuration>
              <excludes>**/internal/**</excludes>
              <!-- Else it would search the whole checkout, which is the folder of the licence. -->
              <includeResources>false</includeResources>
              <checkstyleRules>
                <module name="Checker">
                  <module name="TreeWalker">
                    <module name="MissingJavadocType"/>
                    <module name="MissingJavadocMethod"/>
                    <module name="JavadocVariable">
                      <property name="accessModifiers" value="public"/>
                    </module>
                  </module>
                </module>
              </checkstyleRules>
            </configuration>
            <executions>
              <execution>
                <phase>validate</phase>
                <goals>
                  <goal>check</goal>
                </goals>
              </execution>
            </executions>
          </plugin>
        </plugins>
      </build>
    </profile>
  </profiles>
</project>
