# The example application. Build it from the root of the checkout, after `make build`.
ARG BASE=docker.io/library/eclipse-temurin:17-jdk

FROM ${BASE}
COPY build/executioner-client.jar deploy/app/App.java /app/
RUN javac -cp /app/executioner-client.jar -d /app /app/App.java
USER 20002:20002
ENTRYPOINT ["java", "-cp", "/app/executioner-client.jar:/app", "App"]
