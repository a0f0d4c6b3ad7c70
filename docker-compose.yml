# For a developer's machine: there are no keys, so the port is published on loopback alone.
services:
  postgres:
    image: postgres:17
    environment:
      POSTGRES_USER: tallykeep
      POSTGRES_PASSWORD: tallykeep
    volumes:
      - postgres:/var/lib/postgresql/data
    healthcheck:
      # Over TCP, because the image's first start runs a passing server on the Unix socket.
      test: ["CMD", "pg_isready", "--host", "127.0.0.1", "--username", "tallykeep"]
      interval: 2s
      retries: 30
    restart: unless-stopped

  tallykeep:
    build: .
    # As `tallykeep dev`: the test clock, player tokens and the console are on, and a saved catalog is published.
    command: ["dev", "--database-url", "postgres://tallykeep:tallykeep@postgres/tallykeep", "--listen", "0.0.0.0:50051", "--config", "/config/tallykeep.toml", "--catalog", "/config/catalog", "--allow-unauthenticated"]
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
      postgres:
        condition: service_healthy
    healthcheck:
      test: ["CMD", "tallykeep", "health"]
      interval: 5s
      start_period: 30s
    restart: unless-stopped

volumes:
  postgres:
