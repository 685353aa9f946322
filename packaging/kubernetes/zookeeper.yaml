# Three members, each with `zkstore prestart` before it, and a purge and an archive beside it.
#
# This is for ZooKeeper's own image. For Bitnami's, take the value after each "Bitnami:".
# Fill in your-zkstore-image, the archive's URL, the release, and the sizes of the volumes.
# The pods' service account must have the right to use the bucket.

apiVersion: v1
kind: ConfigMap
metadata: { name: zookeeper }
data:
  # The images would write this file as they start, which is too late for an init container.
  zoo.cfg: |
    # Bitnami: /bitnami/zookeeper/data
    dataDir=/data
    # Bitnami: /bitnami/zookeeper/datalog
    dataLogDir=/datalog
    clientPort=2181
    tickTime=2000
    initLimit=10
    syncLimit=5
    quorumListenOnAllIPs=true
    autopurge.purgeInterval=0
    server.1=zookeeper-1.zookeeper:2888:3888
    server.2=zookeeper-2.zookeeper:2888:3888
    server.3=zookeeper-3.zookeeper:2888:3888
---
apiVersion: v1
kind: Service
metadata: { name: zookeeper }
spec:
  clusterIP: None
  publishNotReadyAddresses: true
  selector: { app: zookeeper }
  ports:
    - { name: client, port: 2181 }
---
apiVersion: apps/v1
kind: StatefulSet
metadata: { name: zookeeper }
spec:
  serviceName: zookeeper
  replicas: 3
  ordinals: { start: 1 }
  podManagementPolicy: Parallel
  selector:
    matchLabels: { app: zookeeper }
  template:
    metadata:
      labels: { app: zookeeper }
    spec:
      securityContext:
        runAsUser: 1000 # Bitnami: 1001
        fsGroup: 1000 # Bitnami: 1001
        fsGroupChangePolicy: OnRootMismatch
      initContainers:
        # It runs once for each pod. If the server's container keeps failing, delete the pod to run it again.
        - name: prestart
          image: your-zkstore-image
          command: [zkstore, prestart, /conf/zoo.cfg, --apply, --server-stopped, --server-version, "3.9.4", --peer, "s3://backups/zookeeper"]
          # `kubectl describe pod` then shows why the server is not ready, and what to run.
          terminationMessagePolicy: FallbackToLogsOnError
          securityContext: { readOnlyRootFilesystem: true }
          volumeMounts: &mounts
            - { name: config, mountPath: /conf }
            - { name: data, mountPath: /data } # Bitnami: /bitnami/zookeeper
            - { name: datalog, mountPath: /datalog } # Bitnami: /bitnami/zookeeper/datalog
            - { name: scratch, mountPath: /tmp }
      containers:
        - name: zookeeper
          image: zookeeper:3.9.4 # Bitnami: your copy of their image
          env:
            - name: ZOO_MY_ID # Bitnami: ZOO_SERVER_ID
              valueFrom:
                fieldRef: { fieldPath: "metadata.labels['apps.kubernetes.io/pod-index']" }
            # Bitnami: also ALLOW_ANONYMOUS_LOGIN, or their settings for a login
          volumeMounts:
            - { name: config, mountPath: /conf/zoo.cfg, subPath: zoo.cfg } # Bitnami: /opt/bitnami/zookeeper/conf/zoo.cfg
            - { name: data, mountPath: /data } # Bitnami: /bitnami/zookeeper
            - { name: datalog, mountPath: /datalog } # Bitnami: /bitnami/zookeeper/datalog
        # On a new volume, these two exit 2 until the server has written its first file, and are started again.
        - name: purge
          image: your-zkstore-image
          command: [zkstore, purge, /conf/zoo.cfg, --every, 1h, --keep-for, 2d, --archive, "s3://backups/zookeeper"]
          securityContext: { readOnlyRootFilesystem: true }
          volumeMounts: *mounts
        - name: archive
          image: your-zkstore-image
          command: [zkstore, archive, /conf/zoo.cfg, --follow, --keep-for, 30d, --to, "s3://backups/zookeeper"]
          securityContext: { readOnlyRootFilesystem: true }
          volumeMounts: *mounts
      volumes:
        - { name: config, configMap: { name: zookeeper } }
        - { name: scratch, emptyDir: {} }
  volumeClaimTemplates:
    - metadata: { name: data }
      spec: { accessModes: [ReadWriteOnce], resources: { requests: { storage: 10Gi } } }
    - metadata: { name: datalog }
      spec: { accessModes: [ReadWriteOnce], resources: { requests: { storage: 10Gi } } }
