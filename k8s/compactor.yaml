# service-pod.yaml adds the probes, the secrets and the security settings.
apiVersion: apps/v1
kind: Deployment
metadata:
  name: spoor-compactor
spec:
  selector:
    matchLabels: { app.kubernetes.io/name: spoor, app.kubernetes.io/component: compactor }
  template:
    metadata:
      labels: { app.kubernetes.io/name: spoor, app.kubernetes.io/component: compactor }
    spec:
      containers:
        - name: spoor
          image: spoor
          args: [compactor]
          envFrom:
            - configMapRef: { name: spoor }
            - configMapRef: { name: spoor-store }
            - secretRef: { name: spoor-store }
          resources:
            requests: { cpu: 250m, memory: 192Mi }
            limits: { memory: 1Gi }
---
apiVersion: v1
kind: Service
metadata:
  name: spoor-compactor
  labels: { app.kubernetes.io/name: spoor }
spec:
  # Only for Prometheus, which must still find a compactor that an outage of the store has made unready.
  clusterIP: None
  publishNotReadyAddresses: true
  selector: { app.kubernetes.io/name: spoor, app.kubernetes.io/component: compactor }
  ports:
    - { name: http, port: 8420, targetPort: http }
---
apiVersion: autoscaling/v2
kind: HorizontalPodAutoscaler
metadata:
  name: spoor-compactor
spec:
  scaleTargetRef: { apiVersion: apps/v1, kind: Deployment, name: spoor-compactor }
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
  name: spoor-compactor
spec:
  maxUnavailable: 1
  unhealthyPodEvictionPolicy: AlwaysAllow
  selector:
    matchLabels: { app.kubernetes.io/name: spoor, app.kubernetes.io/component: compactor }
