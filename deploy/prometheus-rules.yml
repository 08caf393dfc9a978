# Alerts for Prometheus. The first matters most, because yearbook cannot send it itself. Scrape with a token from
# `yearbook token add prometheus`:
#
#   - job_name: yearbook
#     scrape_interval: 1m
#     authorization: { credentials_file: /etc/prometheus/yearbook.token }
#     scheme: https
#     static_configs: [{ targets: [archive.example.edu] }]
groups:
  - name: yearbook
    rules:
      - alert: YearbookDown
        expr: up{job="yearbook"} == 0 or time() - yearbook_scheduler_timestamp_seconds > 3600
        for: 30m
        labels: { severity: critical }
        annotations: { summary: "yearbook is not responding, or its scheduler has stopped. See: journalctl -u yearbook" }
      - alert: YearbookCrawlMissed
        expr: yearbook_next_crawl_timestamp_seconds < time() + 60
        for: 6h
        labels: { severity: critical }
        annotations: { summary: "The crawl of {{ $labels.collection }} is due and does not run. See: yearbook status" }
      - alert: YearbookCrawlFailed
        expr: yearbook_last_crawl_verdict{verdict="failed"} == 1
        for: 6h
        labels: { severity: critical }
        annotations: { summary: "The crawls of {{ $labels.collection }} capture nothing. See: yearbook report" }
      - alert: YearbookCrawlNeedsAttention
        expr: yearbook_last_crawl_verdict{verdict="attention"} == 1
        labels: { severity: warning }
        annotations: { summary: "The last crawl of {{ $labels.collection }} needs attention. See: yearbook report" }
      - alert: YearbookCrawlPaused
        expr: yearbook_crawl_paused == 1
        for: 3d
        labels: { severity: warning }
        annotations: { summary: "The crawl of {{ $labels.collection }} is paused. Run: yearbook resume" }
      - alert: YearbookDiskFilling
        expr: yearbook_disk_full_timestamp_seconds - time() < 90 * 86400
        for: 1d
        labels: { severity: warning }
        annotations: { summary: "The archive's disk will be full within 90 days." }
      - alert: YearbookDamage
        expr: yearbook_damaged_warcs > 0
        labels: { severity: critical }
        annotations: { summary: "WARCs are damaged or missing. Run: yearbook verify --repair" }
      - alert: YearbookBackupFailing
        expr: yearbook_backup_failing == 1 or time() - yearbook_backup_success_timestamp_seconds > 45 * 86400
        for: 1d
        labels: { severity: critical }
        annotations: { summary: "The archive has no recent backup. See: yearbook status" }
      - alert: YearbookNeedsMending
        expr: yearbook_settings_valid == 0 or yearbook_unsent_messages > 0
        for: 3h
        labels: { severity: warning }
        annotations: { summary: "The settings are invalid, or alerts cannot be sent. See: yearbook status" }
      - alert: YearbookClusterFailing
        expr: yearbook_cluster_failing == 1
        for: 3h
        labels: { severity: warning }
        annotations: { summary: "Sending to the search cluster is failing. See: yearbook status" }
