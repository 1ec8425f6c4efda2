# every-service.yaml adds the image, probes and limits to each.
apiVersion: apps/v1
kind: Deployment
metadata: {name: resolver}
spec:
  selector: {matchLabels: {app: resolver}}
  template:
    metadata: {labels: {app: resolver}}
    spec:
      containers:
        - name: workcore
          args: [serve, resolver]
          envFrom: [{configMapRef: {name: settings}}]
      volumes: [{name: credentials, secret: {secretName: resolver}}]
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: capability}
spec:
  selector: {matchLabels: {app: capability}}
  template:
    metadata: {labels: {app: capability}}
    spec:
      containers:
        - name: workcore
          args: [serve, capability]
          envFrom: [{configMapRef: {name: settings}}]
      volumes: [{name: credentials, secret: {secretName: capability}}]
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: handoff}
spec:
  selector: {matchLabels: {app: handoff}}
  template:
    metadata: {labels: {app: handoff}}
    spec:
      containers:
        - name: workcore
          args: [serve, handoff]
          envFrom: [{configMapRef: {name: settings}}]
      volumes: [{name: credentials, secret: {secretName: handoff}}]
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: correlation}
spec:
  selector: {matchLabels: {app: correlation}}
  template:
    metadata: {labels: {app: correlation}}
    spec:
      containers:
        - name: workcore
          args: [serve, correlation]
          envFrom: [{configMapRef: {name: settings}}]
      volumes: [{name: credentials, secret: {secretName: correlation}}]
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: reaper}
spec:
  selector: {matchLabels: {app: reaper}}
  template:
    metadata: {labels: {app: reaper}}
    spec:
      containers:
        - name: workcore
          args: [serve, reaper]
          envFrom: [{configMapRef: {name: settings}}]
      volumes: [{name: credentials, secret: {secretName: reaper}}]
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: flow}
spec:
  selector: {matchLabels: {app: flow}}
  template:
    metadata: {labels: {app: flow}}
    spec:
      containers:
        - name: workcore
          args: [serve, flow]
          envFrom: [{configMapRef: {name: settings}}]
      volumes: [{name: credentials, secret: {secretName: adapters}}]
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: engines}
spec:
  selector: {matchLabels: {app: engines}}
  template:
    metadata: {labels: {app: engines}}
    spec:
      containers:
        - name: workcore
          args: [serve, engines]
          envFrom: [{configMapRef: {name: settings}}, {secretRef: {name: connections, optional: true}}]
      volumes: [{name: credentials, secret: {secretName: adapters}}]
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: policy}
spec:
  selector: {matchLabels: {app: policy}}
  template:
    metadata: {labels: {app: policy}}
    spec:
      containers:
        - name: workcore
          args: [serve, policy]
          envFrom: [{configMapRef: {name: settings}}]
      volumes: [{name: credentials, secret: {secretName: adapters}}]
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: trackers}
spec:
  selector: {matchLabels: {app: trackers}}
  template:
    metadata: {labels: {app: trackers}}
    spec:
      containers:
        - name: workcore
          args: [serve, trackers]
          envFrom: [{configMapRef: {name: settings}}, {secretRef: {name: connections, optional: true}}]
          env: [{name: WORKCORE_URL, value: "http://gateway:8420"}]
      volumes: [{name: credentials, secret: {secretName: trackers}}]
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: gateway}
spec:
  replicas: 2
  selector: {matchLabels: {app: gateway}}
  template:
    metadata: {labels: {app: gateway}}
    spec:
      containers:
        - name: workcore
          args: [serve, gateway]
          envFrom: [{configMapRef: {name: settings}}, {secretRef: {name: connections, optional: true}}]
          ports: [{name: http, containerPort: 8420}]
      volumes: [{name: credentials, secret: {secretName: gateway}}]
---
apiVersion: v1
kind: Service
metadata: {name: gateway}
spec:
  selector: {app: gateway}
  ports: [{name: http, port: 8420}]
