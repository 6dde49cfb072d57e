<?xml version="1.0" encoding="UTF-8"?>
<!-- The server, for the jar to carry. The client unpacks it into its cache. -->
<assembly xmlns="http://maven.apache.org/ASSEMBLY/2.2.0">
  <id>server</id>
  <formats>
    <format>zip</format>
  </formats>
  <includeBaseDirectory>false</includeBaseDirectory>
  <fileSets>
    <fileSet>
      <directory>${project.basedir}/../../../executioner</directory>
      <outputDirectory>executioner</outputDirectory>
      <includes>
        <include>**/*.py</include>
        <include>**/*.pyi</include>
        <include>py.typed</include>
      </includes>
    </fileSet>
  </fileSets>
</assembly>
