# The swarm on Prosody, one agent to a container. docs/deployment.md is the manual.
#
#   docker compose up -d
#   docker compose --profile client run --rm client train iris --target species --name iris
#   docker compose --profile client run --rm client predict iris petal_length=1.4

name: nbswarm

x-confined: &confined
  pull_policy: never # the images are built here, and never taken from a registry
  cap_drop: [ALL]
  security_opt: ["no-new-privileges"]

x-after-init: &after-init
  init: { condition: service_completed_successfully }

x-swarm: &swarm
  NBSWARM_COORDINATOR: coordinator@localhost
  NBSWARM_HOST: prosody
  NBSWARM_HEALTH_FILE: /run/health/alive

x-pace: &pace
  interval: 5s
  timeout: 4s
  retries: 3
  start_period: 60s

x-agent: &agent
  <<: *confined
  image: localhost/nbswarm
  depends_on: *after-init
  environment: *swarm
  restart: unless-stopped
  tmpfs: ["/run/health:mode=1777"] # empty at each start, so a killed agent's file can't pass
  healthcheck:
    <<: *pace
    # An agent touches this file while it is connected, and the coordinator lists it.
    test: ["CMD-SHELL", "find /run/health/alive -newermt '5 seconds ago' | grep -q ."]

services:
  # Makes the CA, the certificate and a random password for each role, if they are missing.
  # It ends at once, and is the only container that sees every secret.
  init:
    <<: *confined
    image: localhost/nbswarm
    build: { context: ., target: nbswarm }
    command: [init]
    restart: "no"
    network_mode: none
    volumes:
      - ca:/var/lib/nbswarm/ca
      - tls:/var/lib/nbswarm/tls
      - accounts:/var/lib/nbswarm/accounts
      - coordinator-secret:/var/lib/nbswarm/secrets/coordinator
      - data-server-secret:/var/lib/nbswarm/secrets/data-server
      - miner-secret:/var/lib/nbswarm/secrets/miner
      - classifier-secret:/var/lib/nbswarm/secrets/classifier
      - gateway-secret:/var/lib/nbswarm/secrets/gateway
      - client-secret:/var/lib/nbswarm/secrets/client
      - site-secret:/var/lib/nbswarm/secrets/site

  prosody:
    <<: *confined
    image: localhost/nbswarm-prosody
    build: { context: ., target: prosody }
    depends_on: *after-init
    restart: unless-stopped
    ports: ["127.0.0.1:${NBSWARM_XMPP_PORT:-5222}:5222"]
    volumes:
      - tls:/var/lib/nbswarm/tls:ro
      - accounts:/var/lib/nbswarm/accounts:ro
    healthcheck:
      <<: *pace
      test: ["CMD", "bash", "/etc/nbswarm/prosody/healthcheck.sh"]

  coordinator:
    <<: *agent
    command: [agent, coordinator, --wait]
    environment:
      <<: *swarm
      NBSWARM_PUBLIC_ADDRESS: "127.0.0.1:${NBSWARM_XMPP_PORT:-5222}"
    volumes:
      - models:/var/lib/nbswarm
      - ca:/var/lib/nbswarm/ca:ro
      - accounts:/var/lib/nbswarm/accounts
      - coordinator-secret:/var/lib/nbswarm/secrets/coordinator:ro

  data-server:
    <<: *agent
    command: [agent, data-server, --wait, --data, /data]
    volumes:
      - uploads:/var/lib/nbswarm
      - ca:/var/lib/nbswarm/ca:ro
      - data-server-secret:/var/lib/nbswarm/secrets/data-server:ro
      - ${NBSWARM_DATA_DIR:-./data}:/data:ro

  miner:
    <<: *agent
    command: [agent, miner, --wait]
    volumes:
      - ca:/var/lib/nbswarm/ca:ro
      - miner-secret:/var/lib/nbswarm/secrets/miner:ro

  classifier:
    <<: *agent
    command: [agent, classifier, --wait]
    volumes:
      - ca:/var/lib/nbswarm/ca:ro
      - classifier-secret:/var/lib/nbswarm/secrets/classifier:ro

  gateway:
    <<: *agent
    command: [agent, gateway, --wait]
    environment:
      <<: *swarm
      NBSWARM_HTTP_HOST: 0.0.0.0
      NBSWARM_HTTP_PORT: "8080"
      NBSWARM_HTTP_URL: "http://127.0.0.1:${NBSWARM_HTTP_PORT:-8080}"
    ports: ["127.0.0.1:${NBSWARM_HTTP_PORT:-8080}:8080"]
    volumes:
      - token:/var/lib/nbswarm
      - ca:/var/lib/nbswarm/ca:ro
      - gateway-secret:/var/lib/nbswarm/secrets/gateway:ro

  client:
    <<: *confined
    image: localhost/nbswarm
    profiles: [client]
    entrypoint: [nbswarm]
    command: [status]
    depends_on: *after-init
    environment:
      <<: *swarm
      NBSWARM_HEALTH_FILE: ""
    working_dir: /data
    volumes:
      - ca:/var/lib/nbswarm/ca:ro
      - client-secret:/var/lib/nbswarm/secrets/client:ro
      - ${NBSWARM_DATA_DIR:-./data}:/data:ro

volumes:
  models:
  uploads:
  token:
  ca:
  tls:
  accounts:
  coordinator-secret:
  data-server-secret:
  miner-secret:
  classifier-secret:
  gateway-secret:
  client-secret:
  site-secret:
