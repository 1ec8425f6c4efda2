# Every replica reports its consumer's whole lag, so the metrics adapter must take `max by (consumer)`.
apiVersion: autoscaling/v2
kind: HorizontalPodAutoscaler
metadata: {name: resolver}
spec:
  scaleTargetRef: {apiVersion: apps/v1, kind: Deployment, name: resolver}
  maxReplicas: 4
  metrics:
    - type: External
      external:
        metric: {name: workcore_consumer_lag, selector: {matchLabels: {consumer: resolver}}}
        target: {type: AverageValue, averageValue: "500"}
---
apiVersion: autoscaling/v2
kind: HorizontalPodAutoscaler
metadata: {name: capability}
spec:
  scaleTargetRef: {apiVersion: apps/v1, kind: Deployment, name: capability}
  maxReplicas: 4
  metrics:
    - type: External
      external:
        metric: {name: workcore_consumer_lag, selector: {matchLabels: {consumer: capability}}}
        target: {type: AverageValue, averageValue: "500"}
---
apiVersion: autoscaling/v2
kind: HorizontalPodAutoscaler
metadata: {name: handoff}
spec:
  scaleTargetRef: {apiVersion: apps/v1, kind: Deployment, name: handoff}
  maxReplicas: 4
  metrics:
    - type: External
      external:
        metric: {name: workcore_consumer_lag, selector: {matchLabels: {consumer: handoff}}}
        target: {type: AverageValue, averageValue: "500"}
---
apiVersion: autoscaling/v2
kind: HorizontalPodAutoscaler
metadata: {name: correlation}
spec:
  scaleTargetRef: {apiVersion: apps/v1, kind: Deployment, name: correlation}
  maxReplicas: 4
  metrics:
    - type: External
      external:
        metric: {name: workcore_consumer_lag, selector: {matchLabels: {consumer: correlation}}}
        target: {type: AverageValue, averageValue: "500"}
---
apiVersion: autoscaling/v2
kind: HorizontalPodAutoscaler
metadata: {name: reaper}
spec:
  scaleTargetRef: {apiVersion: apps/v1, kind: Deployment, name: reaper}
  maxReplicas: 4
  metrics:
    - type: External
      external:
        metric: {name: workcore_consumer_lag, selector: {matchLabels: {consumer: reaper}}}
        target: {type: AverageValue, averageValue: "500"}
---
apiVersion: autoscaling/v2
kind: HorizontalPodAutoscaler
metadata: {name: flow}
spec:
  scaleTargetRef: {apiVersion: apps/v1, kind: Deployment, name: flow}
  maxReplicas: 4
  metrics:
    - type: External
      external:
        metric: {name: workcore_consumer_lag, selector: {matchLabels: {consumer: flow}}}
        target: {type: AverageValue, averageValue: "500"}
