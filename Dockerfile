# The sidecar. Put the packages that your snippets import in deploy/requirements.txt, or name another file in this
# folder with --build-arg REQUIREMENTS=FILE. They go into /opt/python, and the server's own into /opt/executioner.
ARG BASE=docker.io/library/python:3.12-slim

FROM ${BASE} AS build
ARG REQUIREMENTS=deploy/requirements.txt
RUN python3 -m venv /opt/python && python3 -m venv /opt/executioner
COPY ${REQUIREMENTS} /source/requirements.txt
RUN /opt/python/bin/pip install --no-cache-dir --requirement /source/requirements.txt \
  && /opt/python/bin/pip install --no-cache-dir numpy
COPY pyproject.toml README.md LICENSE /source/
COPY executioner /source/executioner
RUN /opt/executioner/bin/pip install --no-cache-dir /source

FROM ${BASE}
RUN apt-get update && apt-get install --yes --no-install-recommends tini && rm -rf /var/lib/apt/lists/* \
  && groupadd --gid 10001 executioner && useradd --uid 10001 --gid 10001 --home-dir /tmp executioner \
  && install --directory --owner 10001 --group 10001 --mode 750 /run/executioner
COPY --from=build /opt/python /opt/python
COPY --from=build /opt/executioner /opt/executioner
ENV PATH=/opt/python/bin:/opt/executioner/bin:$PATH EXECUTIONER_PYTHON=/opt/python \
  EXECUTIONER_BIND=unix:///run/executioner/server.sock
USER 10001:10001
WORKDIR /tmp
VOLUME /run/executioner
HEALTHCHECK --interval=15s --timeout=10s --start-period=60s CMD ["executioner", "health"]
ENTRYPOINT ["tini", "--", "executioner"]
CMD ["serve"]
