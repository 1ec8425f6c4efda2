# What all the Deployments in services.yaml have in common.
apiVersion: apps/v1
kind: Deployment
metadata: {name: each}
spec:
  template:
    metadata:
      annotations: {prometheus.io/scrape: "true", prometheus.io/port: "9420"}
    spec:
      automountServiceAccountToken: false
      enableServiceLinks: false
      securityContext:
        runAsNonRoot: true
        seccompProfile: {type: RuntimeDefault}
      containers:
        - name: workcore
          image: workcore
          ports: [{name: monitor, containerPort: 9420}]
          startupProbe: {httpGet: {path: /healthz, port: monitor}, periodSeconds: 1, failureThreshold: 60}
          livenessProbe: {httpGet: {path: /healthz, port: monitor}, timeoutSeconds: 5}
          readinessProbe: {httpGet: {path: /readyz, port: monitor}, timeoutSeconds: 3}
          resources:
            requests: {cpu: 50m, memory: 160Mi}
            limits: {memory: 1Gi}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
          volumeMounts:
            - {name: credentials, mountPath: /run/workcore, readOnly: true}
            - {name: tmp, mountPath: /tmp}
      volumes:
        - {name: tmp, emptyDir: {}}
