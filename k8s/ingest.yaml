# service-pod.yaml adds the probes, the secrets and the security settings.
apiVersion: apps/v1
kind: Deployment
metadata:
  name: spoor-ingest
spec:
  selector:
    matchLabels: { app.kubernetes.io/name: spoor, app.kubernetes.io/component: ingest }
  template:
    metadata:
      labels: { app.kubernetes.io/name: spoor, app.kubernetes.io/component: ingest }
    spec:
      containers:
        - name: spoor
          image: spoor
          args: [ingest]
          envFrom:
            - configMapRef: { name: spoor }
          resources:
            requests: { cpu: 250m, memory: 128Mi }
            limits: { memory: 512Mi }
---
apiVersion: v1
kind: Service
metadata:
  name: spoor-ingest
  labels: { app.kubernetes.io/name: spoor }
spec:
  selector: { app.kubernetes.io/name: spoor, app.kubernetes.io/component: ingest }
  ports:
    - { name: http, port: 8420, targetPort: http }
---
apiVersion: autoscaling/v2
kind: HorizontalPodAutoscaler
metadata:
  name: spoor-ingest
spec:
  scaleTargetRef: { apiVersion: apps/v1, kind: Deployment, name: spoor-ingest }
  minReplicas: 2
  maxReplicas: 10
  metrics:
    - type: Resource
      resource:
        name: cpu
        target: { type: Utilization, averageUtilization: 70 }
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: spoor-ingest
spec:
  maxUnavailable: 1
  unhealthyPodEvictionPolicy: AlwaysAllow
  selector:
    matchLabels: { app.kubernetes.io/name: spoor, app.kubernetes.io/component: ingest }
