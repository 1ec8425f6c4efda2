# A runner has a name and a disk of its own, so it is scaled by hand: add its login, then raise `replicas`.
apiVersion: apps/v1
kind: StatefulSet
metadata: {name: runner}
spec:
  replicas: 1
  podManagementPolicy: Parallel
  selector: {matchLabels: {app: runner}}
  template:
    metadata:
      labels: {app: runner}
      annotations: {prometheus.io/scrape: "true", prometheus.io/port: "9420"}
    spec:
      automountServiceAccountToken: false
      enableServiceLinks: false
      terminationGracePeriodSeconds: 90
      # The sandbox makes namespaces and mounts a /proc of its own. That takes no privilege, but a user
      # namespace for the pod, an unmasked /proc, and neither of the default profiles.
      hostUsers: false
      securityContext:
        runAsNonRoot: true
        fsGroup: 10001
        fsGroupChangePolicy: OnRootMismatch
        seccompProfile: {type: Unconfined}
        appArmorProfile: {type: Unconfined}
      containers:
        - name: workcore
          image: workcore-runner
          args: [serve, runner]
          envFrom: [{configMapRef: {name: settings}}, {secretRef: {name: model-keys, optional: true}}]
          env: [{name: WORKCORE_RUNNER, valueFrom: {fieldRef: {fieldPath: metadata.name}}}]
          ports: [{name: monitor, containerPort: 9420}]
          startupProbe: {httpGet: {path: /healthz, port: monitor}, periodSeconds: 1, failureThreshold: 60}
          livenessProbe: {httpGet: {path: /healthz, port: monitor}, timeoutSeconds: 10, failureThreshold: 6}
          readinessProbe: {httpGet: {path: /readyz, port: monitor}, timeoutSeconds: 3}
          resources:
            requests: {cpu: "2", memory: 4Gi}
          securityContext:
            procMount: Unmasked
            allowPrivilegeEscalation: false
            capabilities: {drop: [ALL]}
          volumeMounts:
            - {name: data, mountPath: /var/lib/workcore}
            # Of all the runners' logins, a pod sees only the one under its own name.
            - name: credentials
              mountPath: /run/workcore/WORKCORE_NATS_URL
              subPathExpr: $(WORKCORE_RUNNER)
              readOnly: true
      volumes: [{name: credentials, secret: {secretName: runners}}]
  volumeClaimTemplates:
    - metadata: {name: data}
      spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 50Gi}}}
