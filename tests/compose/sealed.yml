# All that the test changes in docker-compose.yml: nothing can leave its networks, and no port is published.
networks:
  default: {internal: true}
  telemetry: {internal: true}

# Docker would pass the name of a dead container on to this machine's resolver.
services:
  nats1: &no-resolver
    dns: [127.0.0.1]
  nats2: *no-resolver
  nats3: *no-resolver
  git: *no-resolver
  coordinator1: *no-resolver
  coordinator2: *no-resolver
  host: *no-resolver
  operator: *no-resolver
