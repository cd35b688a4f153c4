# Three processes share the job in job.sql. Put your brokers in that file and your image below, and then:
#
#   kubectl create configmap asof-job --from-file=examples/kubernetes/job.sql
#   kubectl apply -f examples/kubernetes/statefulset.yaml
#
# The pods talk only to Kafka, so there is no Service.
apiVersion: apps/v1
kind: StatefulSet
metadata:
  name: asof
spec:
  serviceName: asof
  replicas: 3
  podManagementPolicy: Parallel
  selector:
    matchLabels:
      app: asof
  template:
    metadata:
      labels:
        app: asof
    spec:
      # After SIGTERM a member commits, checkpoints and leaves the group, in 30 seconds at most.
      terminationGracePeriodSeconds: 45
      automountServiceAccountToken: false
      securityContext:
        runAsNonRoot: true
        fsGroup: 65532
      containers:
        - name: asof
          image: asof
          imagePullPolicy: IfNotPresent
          args:
            - run
            - --data-dir=/data/v1
            - --set=execution.group=enrich
            - /etc/asof/job.sql
          resources:
            requests:
              cpu: "2"
              memory: 2Gi
            limits:
              memory: 2Gi
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
          volumeMounts:
            - name: data
              mountPath: /data
            - name: job
              mountPath: /etc/asof
              readOnly: true
      volumes:
        - name: job
          configMap:
            name: asof-job
  # A pod that loses its volume only has to read the dimension again.
  volumeClaimTemplates:
    - metadata:
        name: data
      spec:
        accessModes: [ReadWriteOnce]
        resources:
          requests:
            storage: 20Gi
