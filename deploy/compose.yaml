# docker compose up -d; docker compose logs yearbook   # has the link that makes the first curator
# docker compose exec yearbook yearbook status
services:
  yearbook:
    build:
      context: ..
      dockerfile: deploy/Containerfile
    restart: unless-stopped
    stop_grace_period: 5m
    environment:
      TZ: Europe/Athens # of the schedule
    # Keep the same numbers on both sides, or set public_url and replay_url.
    ports:
      - 127.0.0.1:8080:8080
      - 127.0.0.1:8081:8081
    volumes:
      - data:/data
      # For to = "/backup" under [backup]. The folder belongs on another disk, and to the user 10001.
      # - /mnt/second-disk/yearbook:/backup
    read_only: true
    tmpfs:
      - /tmp
    cap_drop:
      - ALL
    security_opt:
      - no-new-privileges:true
    ulimits:
      nofile: 65536
volumes:
  data:
