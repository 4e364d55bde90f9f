# POSTGRES_PASSWORD=... docker compose -f docker/compose.yaml up --build
# It serves the demo at http://127.0.0.1:8080. For your own game, put it in docker/game/ (or set
# GAME_FOLDER) and set GAME=/game/your_game.py.

x-worker: &worker
  build:
    context: ..
    dockerfile: docker/Dockerfile
  image: thinkwheel
  environment:
    THINKWHEEL_STORE: postgresql://thinkwheel@postgres/thinkwheel
    THINKWHEEL_LOG_FORMAT: json
    # Well within the lease, so that a stuck think costs the worker's other worlds only a pause.
    THINKWHEEL_LIMIT: stuck_seconds=3
    PGPASSWORD: ${POSTGRES_PASSWORD:?set POSTGRES_PASSWORD}
  volumes:
    - ${GAME_FOLDER:-./game}:/game:ro
  depends_on:
    postgres:
      condition: service_healthy
  restart: unless-stopped
  stop_grace_period: 15s

services:
  postgres:
    image: postgres:17.6-bookworm
    environment:
      POSTGRES_USER: thinkwheel
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:?set POSTGRES_PASSWORD}
    volumes:
      - saves:/var/lib/postgresql/data
    healthcheck:
      test: ["CMD", "pg_isready", "--host", "127.0.0.1", "--username", "thinkwheel"]
      interval: 2s
      retries: 30
    restart: unless-stopped

  # Each has a fixed address, since nginx looks a name up only when it starts.
  worker-a:
    <<: *worker
    command: ["serve", "${GAME:-thinkwheel.examples.blob}", "--public-url", "?worker=a"]
    networks:
      default:
        ipv4_address: 172.29.87.11

  worker-b:
    <<: *worker
    command: ["serve", "${GAME:-thinkwheel.examples.blob}", "--public-url", "?worker=b"]
    networks:
      default:
        ipv4_address: 172.29.87.12

  nginx:
    image: nginx:1.28.0-bookworm
    volumes:
      - ./nginx-main.conf:/etc/nginx/nginx.conf:ro
      - ./nginx.conf:/etc/nginx/conf.d/default.conf:ro
    ports:
      - "${LISTEN:-127.0.0.1:8080}:8080"
    depends_on: [worker-a, worker-b]
    restart: unless-stopped

networks:
  default:
    ipam:
      config:
        - subnet: 172.29.87.0/24

volumes:
  saves:
