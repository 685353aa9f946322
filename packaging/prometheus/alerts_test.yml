# promtool test rules alerts_test.yml
# Each alert must be quiet just before its condition is met, and fire after.
rule_files: [alerts.yml]
tests:
  - interval: 1m
    input_series:
      - series: 'zkstore_restorable{command="check",source="zk"}'
        values: 1 1 0
    alert_rule_test:
      - { alertname: ZooKeeperDataNotRestorable, eval_time: 1m, exp_alerts: [] }
      - alertname: ZooKeeperDataNotRestorable
        eval_time: 2m
        exp_alerts:
          - exp_labels: { source: zk, command: check, severity: critical }
            exp_annotations:
              summary: "The latest state of zk cannot be restored. Run zkstore check on it."

  - interval: 1m
    input_series:
      - series: 'zkstore_server_starts{command="check",source="zk"}'
        values: 1 1 0
    alert_rule_test:
      - { alertname: ZooKeeperWouldNotStart, eval_time: 1m, exp_alerts: [] }
      - alertname: ZooKeeperWouldNotStart
        eval_time: 2m
        exp_alerts:
          - exp_labels: { source: zk, command: check, severity: critical }
            exp_annotations:
              summary: "Do not restart the server of zk: it would not start. Run zkstore check on it."

  - interval: 1m
    input_series:
      - series: 'zkstore_findings{command="check",source="zk",code="stray-file",severity="warning"}'
        values: 1x40
      - series: 'zkstore_findings{command="check",source="zk",code="log-torn",severity="note"}'
        values: 1x40
      - series: 'zkstore_findings{command="check",source="zk",code="autopurge-off",severity="warning"}'
        values: 1x40
    alert_rule_test:
      - { alertname: ZooKeeperDataFinding, eval_time: 29m, exp_alerts: [] }
      - alertname: ZooKeeperDataFinding
        eval_time: 31m
        exp_alerts:
          - exp_labels: { source: zk, command: check, code: stray-file, severity: warning }
            exp_annotations:
              summary: "zkstore check reports stray-file for zk."

  - interval: 1m
    input_series:
      - series: 'zkstore_last_transaction_age_seconds{command="check",source="zk"}'
        values: 86400 86400 86460
    alert_rule_test:
      - { alertname: ZooKeeperDataStale, eval_time: 1m, exp_alerts: [] }
      - alertname: ZooKeeperDataStale
        eval_time: 2m
        exp_alerts:
          - exp_labels: { source: zk, command: check, severity: warning }
            exp_annotations:
              summary: "zk has had no transaction for a day. Its server may be down."

  - interval: 1m
    input_series:
      - series: 'zkstore_limit_used_ratio{command="check",source="zk",limit="children"}'
        values: 0.1 0.74 0.8
    alert_rule_test:
      - { alertname: ZooKeeperNearLimit, eval_time: 1m, exp_alerts: [] }
      - alertname: ZooKeeperNearLimit
        eval_time: 2m
        exp_alerts:
          - exp_labels: { source: zk, command: check, limit: children, severity: warning }
            exp_annotations:
              summary: "zk has used 80% of the limit children."

  - interval: 1m
    input_series:
      - series: 'zkstore_disk_free_bytes{command="check",source="zk",kind="snapshot"}'
        values: 4e9x10 3e9x10
      - series: 'zkstore_file_bytes{command="check",source="zk",kind="snapshot"}'
        values: 3e9x30
      - series: 'zkstore_files{command="check",source="zk",kind="snapshot"}'
        values: 3x30
    alert_rule_test:
      - { alertname: ZooKeeperDiskNearlyFull, eval_time: 10m, exp_alerts: [] }
      - alertname: ZooKeeperDiskNearlyFull
        eval_time: 17m
        exp_alerts:
          - exp_labels: { source: zk, command: check, kind: snapshot, severity: critical }
            exp_annotations:
              summary: "The snapshot disk of zk is nearly full."

  - interval: 1m
    input_series:
      - series: 'zkstore_success{command="purge",source="zk"}'
        values: 1 0x20
    alert_rule_test:
      - { alertname: ZkstoreJobFailing, eval_time: 10m, exp_alerts: [] }
      - alertname: ZkstoreJobFailing
        eval_time: 12m
        exp_alerts:
          - exp_labels: { source: zk, command: purge, severity: warning }
            exp_annotations:
              summary: "zkstore purge is failing for zk."

  - interval: 1m
    input_series:
      - series: 'zkstore_success{command="archive",source="zk"}'
        values: 1x20
      - series: 'zkstore_archive_upkeep_success{command="archive",source="zk"}'
        values: 1 0x20
    alert_rule_test:
      - { alertname: ZkstoreJobFailing, eval_time: 10m, exp_alerts: [] }
      - alertname: ZkstoreJobFailing
        eval_time: 12m
        exp_alerts:
          - exp_labels: { source: zk, command: archive, severity: warning }
            exp_annotations:
              summary: "zkstore archive is failing for zk."

  - interval: 1m
    input_series:
      - series: 'zkstore_last_run_timestamp_seconds{command="backup",source="zk"}'
        values: 0x1700
    alert_rule_test:
      - { alertname: ZkstoreJobNotRunning, eval_time: 25h, exp_alerts: [] }
      - alertname: ZkstoreJobNotRunning
        eval_time: 27h
        exp_alerts:
          - exp_labels: { source: zk, command: backup, severity: warning }
            exp_annotations:
              summary: "zkstore backup has stopped reporting for zk."

  - interval: 1m
    input_series:
      - series: 'zkstore_last_run_timestamp_seconds{command="mirror",source="zk"}'
        values: 0x20
      - series: 'zkstore_lag_seconds{command="mirror",source="zk"}'
        values: 0x20
    alert_rule_test:
      - { alertname: ZkstoreCopyBehind, eval_time: 5m, exp_alerts: [] }
      - alertname: ZkstoreCopyBehind
        eval_time: 6m
        exp_alerts:
          - exp_labels: { source: zk, command: mirror, severity: critical }
            exp_annotations:
              summary: "The mirror of zk is 6m 0s behind."

  - interval: 1m
    input_series:
      - series: 'zkstore_last_run_timestamp_seconds{command="archive",source="zk"}'
        values: 0 60 120
      - series: 'zkstore_lag_seconds{command="archive",source="zk"}'
        values: 1 300 360
    alert_rule_test:
      - { alertname: ZkstoreCopyBehind, eval_time: 1m, exp_alerts: [] }
      - alertname: ZkstoreCopyBehind
        eval_time: 2m
        exp_alerts:
          - exp_labels: { source: zk, command: archive, severity: critical }
            exp_annotations:
              summary: "The archive of zk is 6m 0s behind."

  - interval: 1m
    input_series:
      - series: 'zkstore_success{command="check",source="unreadable"}'
        values: 0x20
      - series: 'zkstore_success{command="check",source="judged"}'
        values: 0x20
      - series: 'zkstore_restorable{command="check",source="judged"}'
        values: 1x20
    alert_rule_test:
      - alertname: ZkstoreJobFailing
        eval_time: 12m
        exp_alerts:
          - exp_labels: { source: unreadable, command: check, severity: warning }
            exp_annotations:
              summary: "zkstore check is failing for unreadable."

  - interval: 1m
    input_series:
      - series: 'zkstore_archive_missing_objects{command="archive",source="zk"}'
        values: 0 1x20
      - series: 'zkstore_restorable{command="archive",source="zk"}'
        values: 1 0x20
      - series: 'zkstore_success{command="archive",source="zk"}'
        values: 1 0x20
    alert_rule_test:
      - { alertname: ZkstoreArchiveIncomplete, eval_time: 0m, exp_alerts: [] }
      - { alertname: ZooKeeperDataNotRestorable, eval_time: 1m, exp_alerts: [] }
      - alertname: ZkstoreArchiveIncomplete
        eval_time: 1m
        exp_alerts:
          - exp_labels: { source: zk, command: archive, severity: critical }
            exp_annotations:
              summary: "The archive of zk lacks objects. Run zkstore check on its URL."
      - alertname: ZkstoreJobFailing
        eval_time: 12m
        exp_alerts:
          - exp_labels: { source: zk, command: archive, severity: warning }
            exp_annotations:
              summary: "zkstore archive is failing for zk."

  - interval: 1m
    input_series:
      - series: 'zkstore_backup_verified{command="backup",source="zk"}'
        values: 1 1 0
    alert_rule_test:
      - { alertname: ZkstoreBackupUnverified, eval_time: 1m, exp_alerts: [] }
      - alertname: ZkstoreBackupUnverified
        eval_time: 2m
        exp_alerts:
          - exp_labels: { source: zk, command: backup, severity: warning }
            exp_annotations:
              summary: "Nothing proves that the last backup of zk is exact."
      - { alertname: ZkstoreCheckNeverRan, eval_time: 25h, exp_alerts: [] }
      - alertname: ZkstoreCheckNeverRan
        eval_time: 27h
        exp_alerts:
          - exp_labels: { severity: warning }
            exp_annotations:
              summary: "No zkstore check has reported for a day. Start zkstore-check.timer on each member."

  - interval: 4m
    input_series:
      - series: 'zkstore_server_starts{command="check",instance="a"}'
        values: 1x3000
      - series: 'zkstore_success{command="check",instance="a"}'
        values: 1x3000
      - series: 'zkstore_success{command="purge",instance="a"}'
        values: 1x3000
      - series: 'zkstore_last_run_timestamp_seconds{command="check",source="s3://b/zk"}'
        values: 0x3000
    alert_rule_test:
      - { alertname: ZkstoreCheckNeverRan, eval_time: 27h, exp_alerts: [] }
      - { alertname: ZkstoreServiceNeverRan, eval_time: 59m, exp_alerts: [] }
      - alertname: ZkstoreServiceNeverRan
        eval_time: 61m
        exp_alerts:
          - exp_labels: { instance: a, command: archive, severity: warning }
            exp_annotations:
              summary: "zkstore archive has never reported on a."
      - { alertname: ZkstoreJobNotRunning, eval_time: 191h, exp_alerts: [] }
      - alertname: ZkstoreJobNotRunning
        eval_time: 193h
        exp_alerts:
          - exp_labels: { source: "s3://b/zk", command: check, severity: warning }
            exp_annotations:
              summary: "zkstore check has stopped reporting for s3://b/zk."
