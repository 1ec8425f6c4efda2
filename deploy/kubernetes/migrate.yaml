apiVersion: batch/v1
kind: Job
metadata: {name: migrate}
spec:
  # A Job cannot be changed, so it makes way for the next version's.
  ttlSecondsAfterFinished: 60
  backoffLimit: 20
  template:
    metadata: {labels: {app: migrate}}
    spec:
      restartPolicy: OnFailure
      automountServiceAccountToken: false
      enableServiceLinks: false
      securityContext:
        runAsNonRoot: true
        seccompProfile: {type: RuntimeDefault}
      containers:
        - name: workcore
          image: workcore
          args: [migrate]
          envFrom: [{configMapRef: {name: settings}}]
          securityContext:
            allowPrivilegeEscalation: false
            capabilities: {drop: [ALL]}
          volumeMounts: [{name: credentials, mountPath: /run/workcore, readOnly: true}]
      volumes: [{name: credentials, secret: {secretName: migrate}}]
