# The sample game in four shards, on a coordinator and two workers of Citus. docs/shards.md explains it.
# For a developer's machine: there are no keys, and the nodes trust each other.
#
#   docker compose --file docker-compose.citus.yml up
name: tallykeep-citus

x-node: &node
  image: citusdata/citus:13.2
  environment:
    POSTGRES_USER: tallykeep
    POSTGRES_HOST_AUTH_METHOD: trust
  command: ["postgres", "-c", "wal_level=logical", "-c", "max_connections=300", "-c", "citus.recover_2pc_interval=2s", "-c", "citus.node_conninfo=sslmode=prefer"]
  healthcheck:
    # Over TCP, because the image's first start runs a passing server on the Unix socket.
    test: ["CMD", "pg_isready", "--host", "127.0.0.1", "--username", "tallykeep"]
    interval: 2s
    retries: 30
  restart: unless-stopped

services:
  coordinator:
    <<: *node
    volumes:
      - coordinator:/var/lib/postgresql/data

  worker-1:
    <<: *node
    volumes:
      - worker-1:/var/lib/postgresql/data

  worker-2:
    <<: *node
    volumes:
      - worker-2:/var/lib/postgresql/data

  # This and the next change nothing when they run a second time.
  add-workers:
    image: citusdata/citus:13.2
    command:
      - psql
      - postgres://tallykeep@coordinator/tallykeep
      - --set=ON_ERROR_STOP=1
      - --command=select citus_set_coordinator_host('coordinator', 5432)
      - --command=select citus_add_node('worker-1', 5432)
      - --command=select citus_add_node('worker-2', 5432)
    depends_on:
      coordinator:
        condition: service_healthy
      worker-1:
        condition: service_healthy
      worker-2:
        condition: service_healthy

  # Without sslmode=disable, the certificate that Citus makes for itself would be refused.
  reshard:
    build: .
    command: ["reshard", "--database-url", "postgres://tallykeep@coordinator/tallykeep?sslmode=disable", "--shards", "4"]
    depends_on:
      add-workers:
        condition: service_completed_successfully

  tallykeep:
    build: .
    command: ["dev", "--database-url", "postgres://tallykeep@coordinator/tallykeep?sslmode=disable", "--listen", "0.0.0.0:50051", "--config", "/config/tallykeep.toml", "--catalog", "/config/catalog", "--allow-unauthenticated"]
    # Under a strict umask only its owner can read config/. So this is root, with no power but to read it.
    user: "0:0"
    cap_drop: ["ALL"]
    cap_add: ["DAC_OVERRIDE"]
    security_opt: ["no-new-privileges:true"]
    read_only: true
    ports:
      - "127.0.0.1:50051:50051"
    volumes:
      - ./config:/config:ro
    depends_on:
      reshard:
        condition: service_completed_successfully
    healthcheck:
      test: ["CMD", "tallykeep", "health"]
      interval: 5s
      start_period: 30s
    restart: unless-stopped

volumes:
  coordinator:
  worker-1:
  worker-2:
