<?xml version="1.0" encoding="UTF-8"?>
<project xmlns="http://maven.apache.org/POM/4.0.0">
  <modelVersion>4.0.0</modelVersion>
  <parent>
    <groupId>dev.executioner</groupId>
    <artifactId>executioner-parent</artifactId>
    <version>0.3.0</version>
    <relativePath>../../pom.xml</relativePath>
  </parent>

  <artifactId>executioner-client</artifactId>
  <name>Executioner client</name>
  <description>Runs Python in isolated interpreters, with checked shared-memory arrays.</description>

  <properties>
    <module.name>dev.executioner</module.name>
    <!-- The JVM's own defaults, since some races show only in optimised code. -->
    <test.jvm/>
    <grpc.version>1.85.1</grpc.version>
    <!-- Older ones call sun.misc.Unsafe. Generated code must never be newer than the runtime. -->
    <protobuf.version>4.36.2</protobuf.version>
  </properties>

  <dependencies>
    <dependency>
      <groupId>dev.executioner</groupId>
      <artifactId>executioner-arrays</artifactId>
      <version>${project.version}</version>
    </dependency>
    <dependency>
      <groupId>io.grpc</groupId>
      <artifactId>grpc-netty-shaded</artifactId>
      <version>${grpc.version}</version>
    </dependency>
    <dependency>
      <groupId>io.grpc</groupId>
      <artifactId>grpc-protobuf-lite</artifactId>
      <version>${grpc.version}</version>
      <exclusions>
        <exclusion>
          <groupId>com.google.protobuf</groupId>
          <artifactId>protobuf-javalite</artifactId>
        </exclusion>
      </exclusions>
    </dependency>
    <dependency>
      <groupId>io.grpc</groupId>
      <artifactId>grpc-util</artifactId>
      <version>${grpc.version}</version>
    </dependency>
    <dependency>
      <groupId>com.google.protobuf</groupId>
      <artifactId>protobuf-java</artifactId>
      <version>${protobuf.version}</version>
    </dependency>
    <dependency>
      <groupId>com.google.guava</groupId>
      <artifactId>guava</artifactId>
      <version>33.6.0-android</version>
    </dependency>
    <dependency>
      <groupId>com.google.code.gson</groupId>
      <artifactId>gson</artifactId>
      <version>2.14.0</version>
    </dependency>
    <!-- For its readers of tar and bzip2, which unlike those of Commons Compress need no other library. -->
    <dependency>
      <groupId>org.apache.ant</groupId>
      <artifactId>ant</artifactId>
      <version>1.10.18</version>
      <exclusions>
        <exclusion>
          <groupId>*</groupId>
          <artifactId>*</artifactId>
        </exclusion>
      </exclusions>
    </dependency>
    <dependency>
      <groupId>com.tngtech.archunit</groupId>
      <artifactId>archunit</artifactId>
      <version>1.5.1</version>
      <scope>test</scope>
    </dependency>
    <dependency>
      <groupId>org.ow2.asm</groupId>
      <artifactId>asm</artifactId>
      <version>9.9.1</version>
      <scope>test</scope>
    </dependency>
    <dependency>
      <groupId>com.fasterxml.jackson.core</groupId>
      <artifactId>jackson-databind</artifactId>
      <version>2.22.1</version>
      <scope>test</scope>
    </dependency>
    <dependency>
      <groupId>org.jetbrains.kotlin</groupId>
      <artifactId>kotlin-stdlib</artifactId>
      <version>2.2.21</version>
      <scope>test</scope>
    </dependency>
    <dependency>
      <groupId>org.reactivestreams</groupId>
      <artifactId>reactive-streams-tck-flow</artifactId>
      <version>1.0.4</version>
      <scope>test</scope>
    </dependency>
    <dependency>
      <groupId>org.scala-lang</groupId>
      <artifactId>scala-library</artifactId>
      <version>2.13.16</version>
      <scope>test</scope>
    </dependency>
  </dependencies>

  <build>
    <plugins>
      <plugin>
        <artifactId>maven-compiler-plugin</artifactId>
        <executions>
          <!-- Else the JVM generates classes at each first use of + on strings, which slows start(). -->
          <execution>
            <id>default-compile</id>
            <configuration>
              <compilerArgs combine.children="append">
                <arg>-XDstringConcat=inline</arg>
              </compilerArgs>
            </configuration>
          </execution>
          <!-- The tests of JavaObject pass keywords. -->
          <execution>
            <id>default-testCompile</id>
            <configuration>
              <parameters>true</parameters>
            </configuration>
          </execution>
        </executions>
      </plugin>
      <plugin>
        <groupId>io.github.ascopes</groupId>
        <artifactId>protobuf-maven-plugin</artifactId>
        <version>3.10.3</version>
        <configuration>
          <protocVersion>${protobuf.version}</protocVersion>
          <sourceDirectories>
            <sourceDirectory>${project.build.directory}/proto</sourceDirectory>
          </sourceDirectories>
          <ignoreProjectDependencies>true</ignoreProjectDependencies>
          <embedSourcesInClassOutputs>false</embedSourcesInClassOutputs>
        </configuration>
        <executions>
          <execution>
            <goals>
              <goal>generate</goal>
            </goals>
          </execution>
        </executions>
      </plugin>
      <plugin>
        <artifactId>maven-assembly-plugin</artifactId>
        <version>3.7.1</version>
        <executions>
          <execution>
            <phase>process-classes</phase>
            <goals>
              <goal>single</goal>
            </goals>
            <configuration>
              <descriptors>
                <descriptor>src/assembly/server.xml</descriptor>
              </descriptors>
              <outputDirectory>${project.build.outputDirectory}/dev/executioner/internal/launch</outputDirectory>
              <finalName>server</finalName>
              <appendAssemblyId>false</appendAssemblyId>
              <attach>false</attach>
            </configuration>
          </execution>
        </executions>
      </plugin>
      <plugin>
        <artifactId>maven-shade-plugin</artifactId>
        <version>3.6.1</version>
        <executions>
          <execution>
            <goals>
              <goal>shade</goal>
            </goals>
            <configuration>
              <dependencyReducedPomLocation>${project.build.directory}/reduced-pom.xml</dependencyReducedPomLocation>
              <artifactSet>
                <excludes>
                  <exclude>dev.executioner:executioner-arrays</exclude>
                </excludes>
              </artifactSet>
              <filters>
                <filter>
                  <artifact>org.apache.ant:ant</artifact>
                  <includes>
                    <include>org/apache/tools/bzip2/**</include>
                    <include>org/apache/tools/tar/**</include>
                    <include>org/apache/tools/zip/*Encoding*</include>
                  </includes>
                </filter>
                <!-- Annotations, which nothing needs at run time. -->
                <filter>
                  <artifact>*:*</artifact>
                  <excludes>
                    <exclude>android/**</exclude>
                    <exclude>com/google/errorprone/**</exclude>
                    <exclude>com/google/j2objc/**</exclude>
                    <exclude>javax/annotation/**</exclude>
                    <exclude>org/codehaus/**</exclude>
                    <exclude>org/jspecify/**</exclude>
                  </excludes>
                </filter>
                <filter>
                  <artifact>*:*</artifact>
                  <excludes>
                    <exclude>**/*.proto</exclude>
                    <exclude>**/module-info.class</exclude>
                    <exclude>META-INF/maven/**</exclude>
                    <exclude>META-INF/native/*tcnative*</exclude>
                    <exclude>META-INF/native-image/**</exclude>
                    <exclude>META-INF/proguard/**</exclude>
                    <exclude>META-INF/services/reactor.*</exclude>
                    <exclude>META-INF/versions/**</exclude>
                  </excludes>
                </filter>
              </filters>
              <relocations>
                <relocation>
                  <pattern>io.grpc</pattern>
                  <shadedPattern>dev.executioner.shaded.io.grpc</shadedPattern>
                </relocation>
                <relocation>
                  <pattern>io.perfmark</pattern>
                  <shadedPattern>dev.executioner.shaded.io.perfmark</shadedPattern>
                </relocation>
                <relocation>
                  <pattern>com.google</pattern>
                  <shadedPattern>dev.executioner.shaded.com.google</shadedPattern>
                </relocation>
                <relocation>
                  <pattern>org.apache.tools</pattern>
                  <shadedPattern>dev.executioner.shaded.org.apache.tools</shadedPattern>
                </relocation>
                <!-- Netty finds its native library by the prefix of its own package. -->
                <relocation>
                  <pattern>META-INF/native/libio_grpc</pattern>
                  <shadedPattern>META-INF/native/libdev_executioner_shaded_io_grpc</shadedPattern>
                  <rawString>true</rawString>
                </relocation>
              </relocations>
              <transformers>
                <transformer implementation="org.apache.maven.plugins.shade.resource.ManifestResourceTransformer"/>
                <transformer implementation="org.apache.maven.plugins.shade.resource.ServicesResourceTransformer"/>
              </transformers>
            </configuration>
          </execution>
        </executions>
      </plugin>
      <!-- Both steps shorten start(), most of which is the loading of classes. -->
      <plugin>
        <artifactId>maven-antrun-plugin</artifactId>
        <version>3.1.0</version>
        <executions>
          <!-- See Entries.java. The client uses no map whose keys are numbers. -->
          <execution>
            <id>lists-for-maps</id>
            <phase>initialize</phase>
            <goals>
              <goal>run</goal>
            </goals>
            <configuration>
              <target>
                <copy todir="${project.build.directory}/proto" encoding="UTF-8">
                  <fileset dir="${project.basedir}/../../../proto" includes="**/*.proto"/>
                  <filterchain>
                    <replaceregex pattern="^syntax .*" replace="\0 import &quot;entry.proto&quot;;"/>
                    <replaceregex pattern="^  map.string, [a-z]+." replace="  repeated Entry"/>
                    <replaceregex pattern="^  map.uint.*?&gt;" replace="  repeated bytes"/>
                  </filterchain>
                </copy>
                <copy todir="${project.build.directory}/proto" file="${project.basedir}/src/main/proto/entry.proto"/>
              </target>
            </configuration>
          </execution>
          <!-- The packages of which a start loads much. They make the jar 9 MB larger. -->
          <execution>
            <id>uncompressed-classes</id>
            <phase>package</phase>
            <goals>
              <goal>run</goal>
            </goals>
            <configuration>
              <target>
                <property name="jar" value="${project.build.directory}/${project.build.finalName}.jar"/>
                <patternset id="early">
                  <include name="META-INF/MANIFEST.MF"/>
                  <include name="dev/executioner/internal/**"/>
                  <include name="**/io/grpc/*"/>
                  <include name="**/io/grpc/internal/*"/>
                  <include name="**/io/grpc/netty/*"/>
                  <include name="**/io/netty/buffer/*"/>
                  <include name="**/io/netty/channel/**"/>
                  <include name="**/io/netty/handler/codec/http2/*"/>
                  <include name="**/io/netty/util/**"/>
                </patternset>
                <zip destfile="${jar}.early" compress="false" modificationtime="2026-01-01T00:00:00Z">
                  <zipfileset src="${jar}">
                    <patternset refid="early"/>
                  </zipfileset>
                </zip>
                <zip destfile="${jar}.whole" keepcompression="true" duplicate="preserve" modificationtime="2026-01-01T00:00:00Z">
                  <zipfileset src="${jar}.early"/>
                  <zipfileset src="${jar}"/>
                </zip>
                <delete file="${jar}.early"/>
                <move file="${jar}.whole" tofile="${jar}"/>
              </target>
            </configuration>
          </execution>
        </executions>
      </plugin>
    </plugins>
  </build>
</project>
