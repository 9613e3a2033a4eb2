# service-pod.yaml adds the probes, the secrets and the security settings.
apiVersion: apps/v1
kind: Deployment
metadata:
  name: spoor-alerts
spec:
  selector:
    matchLabels: { app.kubernetes.io/name: spoor, app.kubernetes.io/component: alerts }
  template:
    metadata:
      labels: { app.kubernetes.io/name: spoor, app.kubernetes.io/component: alerts }
    spec:
      containers:
        - name: spoor
          image: spoor
          args: [alerts]
          envFrom:
            - configMapRef: { name: spoor }
          resources:
            requests: { cpu: 100m, memory: 64Mi }
            limits: { memory: 512Mi }
---
apiVersion: v1
kind: Service
metadata:
  name: spoor-alerts
  labels: { app.kubernetes.io/name: spoor }
spec:
  # Only for Prometheus, which must still find a replica that an outage of NATS has made unready.
  clusterIP: None
  publishNotReadyAddresses: true
  selector: { app.kubernetes.io/name: spoor, app.kubernetes.io/component: alerts }
  ports:
    - { name: http, port: 8420, targetPort: http }
---
apiVersion: autoscaling/v2
kind: HorizontalPodAutoscaler
metadata:
  name: spoor-alerts
spec:
  scaleTargetRef: { apiVersion: apps/v1, kind: Deployment, name: spoor-alerts }
  minReplicas: 2
  maxReplicas: 8 # One for each partition. More would have nothing to do.
  metrics:
    - type: Resource
      resource:
        name: cpu
        target: { type: Utilization, averageUtilization: 70 }
  behavior:
    scaleDown: # Slowly, because a pod that stops hands over its partitions.
      stabilizationWindowSeconds: 900
      policies:
        - { type: Pods, value: 1, periodSeconds: 300 }
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: spoor-alerts
spec:
  maxUnavailable: 1
  unhealthyPodEvictionPolicy: AlwaysAllow
  selector:
    matchLabels: { app.kubernetes.io/name: spoor, app.kubernetes.io/component: alerts }
