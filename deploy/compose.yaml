# docker compose up -d; docker compose logs yearbook   # shows the link that creates the first curator
# docker compose exec yearbook yearbook status
services:
  yearbook:
    build:
      context: ..
      dockerfile: deploy/Containerfile
    restart: unless-stopped
    stop_grace_period: 5m
    environment:
      TZ: Europe/Athens # the time zone of the crawl schedule
    # Keep the same numbers on both sides, or set public_url and replay_url.
    ports:
      - 127.0.0.1:8080:8080
      - 127.0.0.1:8081:8081
    volumes:
      - data:/data
      # For to = "/backup" under [backup]. Put the folder on another disk, and give it to the user 10001.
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
