# Alerts on what `--metrics` writes. docs/monitoring.md says what to do about each.
groups:
  - name: zkstore
    rules:
      - alert: ZooKeeperDataNotRestorable
        expr: zkstore_restorable{command="check"} == 0
        labels: { severity: critical }
        annotations:
          summary: "The latest state of {{ $labels.source }} cannot be restored. Run zkstore check on it."

      - alert: ZooKeeperWouldNotStart
        expr: zkstore_server_starts == 0
        labels: { severity: critical }
        annotations:
          summary: "Do not restart the server of {{ $labels.source }}: it would not start. Run zkstore check on it."

      - alert: ZooKeeperDataFinding
        # The server's own purge must be off where zkstore purges. If nothing purges, the disk's alert fires.
        expr: max without (severity) (zkstore_findings{severity=~"error|warning", code!="autopurge-off"}) > 0
        for: 30m
        labels: { severity: warning }
        annotations:
          summary: "zkstore check reports {{ $labels.code }} for {{ $labels.source }}."

      - alert: ZooKeeperDataStale
        expr: zkstore_last_transaction_age_seconds{command="check"} > 24 * 3600
        labels: { severity: warning }
        annotations:
          summary: "{{ $labels.source }} has had no transaction for a day. Its server may be down."

      - alert: ZooKeeperNearLimit
        expr: zkstore_limit_used_ratio >= 0.75
        labels: { severity: warning }
        annotations:
          summary: "{{ $labels.source }} has used {{ $value | humanizePercentage }} of the limit {{ $labels.limit }}."

      - alert: ZooKeeperDiskNearlyFull
        # The next snapshot or log needs as much room as the others take, and some to spare.
        expr: zkstore_disk_free_bytes < 1024^3 + 2 * zkstore_file_bytes / clamp_min(zkstore_files, 1)
        for: 5m
        labels: { severity: critical }
        annotations:
          summary: "The {{ $labels.kind }} disk of {{ $labels.source }} is nearly full."

      - alert: ZkstoreArchiveIncomplete
        expr: zkstore_archive_missing_objects > 0
        labels: { severity: critical }
        annotations:
          summary: "The archive of {{ $labels.source }} lacks objects. Run zkstore check on its URL."

      - alert: ZkstoreJobFailing
        # A check that gave a verdict has done its job, and has alerts of its own.
        expr: (zkstore_success == 0 unless zkstore_restorable{command="check"}) or zkstore_archive_upkeep_success == 0
        for: 10m
        labels: { severity: warning }
        annotations:
          summary: "zkstore {{ $labels.command }} is failing for {{ $labels.source }}."

      - alert: ZkstoreJobNotRunning
        # An archive is checked once a week.
        expr: >-
          (time() - zkstore_last_run_timestamp_seconds > 26 * 3600)
          unless (time() - zkstore_last_run_timestamp_seconds{command="check", source=~".*://.*"} < 8 * 24 * 3600)
        labels: { severity: warning }
        annotations:
          summary: "zkstore {{ $labels.command }} has stopped reporting for {{ $labels.source }}."

      - alert: ZkstoreCheckNeverRan
        # A service that cannot start writes no file, so no other alert sees it.
        expr: >-
          absent(zkstore_server_starts)
          or (group by (instance) (zkstore_success{command="purge"}) unless on (instance) zkstore_success{command="check"})
        for: 26h
        labels: { severity: warning }
        annotations:
          summary: "No zkstore check has reported for a day. Start zkstore-check.timer on each member."

      - alert: ZkstoreServiceNeverRan
        # Each member that is checked should have both. Delete the line of a service that you do not use.
        expr: >-
          label_replace(group by (instance) (zkstore_server_starts) unless on (instance) zkstore_success{command="purge"}, "command", "purge", "", "")
          or label_replace(group by (instance) (zkstore_server_starts) unless on (instance) zkstore_success{command="archive"}, "command", "archive", "", "")
        for: 1h
        labels: { severity: warning }
        annotations:
          summary: "zkstore {{ $labels.command }} has never reported on {{ $labels.instance }}."

      - alert: ZkstoreBackupUnverified
        expr: zkstore_backup_verified == 0
        labels: { severity: warning }
        annotations:
          summary: "Nothing proves that the last backup of {{ $labels.source }} is exact."

      - alert: ZkstoreCopyBehind
        # The lag goes on growing after the job has stopped writing its file.
        expr: zkstore_lag_seconds + time() - zkstore_last_run_timestamp_seconds > 300
        labels: { severity: critical }
        annotations:
          summary: "The {{ $labels.command }} of {{ $labels.source }} is {{ $value | humanizeDuration }} behind."
