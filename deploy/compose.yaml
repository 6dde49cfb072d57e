# From the root of the checkout: make build && docker compose -f deploy/compose.yaml up --build
#
# The two containers share the socket's folder and a group. Neither has a network.
name: executioner

services:
  executioner:
    build: ..
    image: executioner
    command: [serve, --socket-group, executioner]
    volumes: [socket:/run/executioner]
    tmpfs: [/tmp]
    network_mode: none
    read_only: true
    cap_drop: [ALL]
    security_opt: [no-new-privileges:true]
    mem_limit: 2g
    restart: unless-stopped
    stop_grace_period: 30s

  app:
    build: {context: .., dockerfile: deploy/app/Dockerfile}
    image: executioner-app
    environment:
      EXECUTIONER_CONNECT: unix:///run/executioner/server.sock
      EXECUTIONER_REQUIRE_SHARED_MEMORY: "true"
    group_add: ["10001"]
    volumes: [socket:/run/executioner]
    # The client unpacks Netty's native library there.
    tmpfs: ["/tmp:exec"]
    network_mode: none
    read_only: true
    cap_drop: [ALL]
    security_opt: [no-new-privileges:true]
    mem_limit: 512m
    depends_on:
      executioner: {condition: service_healthy}

volumes:
  socket:
