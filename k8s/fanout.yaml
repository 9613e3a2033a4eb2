# service-pod.yaml adds the probes, the secrets and the security settings.
apiVersion: apps/v1
kind: Deployment
metadata:
  name: spoor-fanout
spec:
  selector:
    matchLabels: { app.kubernetes.io/name: spoor, app.kubernetes.io/component: fanout }
  template:
    metadata:
      labels: { app.kubernetes.io/name: spoor, app.kubernetes.io/component: fanout }
    spec:
      containers:
        - name: spoor
          image: spoor
          args: [fanout]
          envFrom:
            - configMapRef: { name: spoor }
          resources:
            requests: { cpu: 250m, memory: 128Mi }
            limits: { memory: 1Gi }
---
apiVersion: v1
kind: Service
metadata:
  name: spoor-fanout
  labels: { app.kubernetes.io/name: spoor }
spec:
  selector: { app.kubernetes.io/name: spoor, app.kubernetes.io/component: fanout }
  ports:
    - { name: http, port: 8420, targetPort: http }
---
apiVersion: autoscaling/v2
kind: HorizontalPodAutoscaler
metadata:
  name: spoor-fanout
spec:
  scaleTargetRef: { apiVersion: apps/v1, kind: Deployment, name: spoor-fanout }
  minReplicas: 2
  maxReplicas: 10
  metrics:
    - type: Resource
      resource:
        name: cpu
        target: { type: Utilization, averageUtilization: 70 }
  behavior:
    scaleDown: # Slowly, because a pod that stops makes its viewers reconnect.
      stabilizationWindowSeconds: 900
      policies:
        - { type: Pods, value: 1, periodSeconds: 300 }
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: spoor-fanout
spec:
  maxUnavailable: 1
  unhealthyPodEvictionPolicy: AlwaysAllow
  selector:
    matchLabels: { app.kubernetes.io/name: spoor, app.kubernetes.io/component: fanout }
