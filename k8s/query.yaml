# service-pod.yaml adds the probes, the secrets and the security settings.
apiVersion: apps/v1
kind: Deployment
metadata:
  name: spoor-query
spec:
  selector:
    matchLabels: { app.kubernetes.io/name: spoor, app.kubernetes.io/component: query }
  template:
    metadata:
      labels: { app.kubernetes.io/name: spoor, app.kubernetes.io/component: query }
    spec:
      containers:
        - name: spoor
          image: spoor
          args: [query]
          envFrom:
            - configMapRef: { name: spoor }
            - configMapRef: { name: spoor-store }
            - secretRef: { name: spoor-store }
            - secretRef: { name: spoor-login, optional: true } # See docs/login.md.
          resources:
            requests: { cpu: 250m, memory: 256Mi }
            limits: { memory: 1Gi }
---
apiVersion: v1
kind: Service
metadata:
  name: spoor-query
  labels: { app.kubernetes.io/name: spoor }
spec:
  selector: { app.kubernetes.io/name: spoor, app.kubernetes.io/component: query }
  ports:
    - { name: http, port: 8420, targetPort: http }
---
apiVersion: autoscaling/v2
kind: HorizontalPodAutoscaler
metadata:
  name: spoor-query
spec:
  scaleTargetRef: { apiVersion: apps/v1, kind: Deployment, name: spoor-query }
  minReplicas: 2
  maxReplicas: 6
  metrics:
    - type: Resource
      resource:
        name: cpu
        target: { type: Utilization, averageUtilization: 70 }
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: spoor-query
spec:
  maxUnavailable: 1
  unhealthyPodEvictionPolicy: AlwaysAllow
  selector:
    matchLabels: { app.kubernetes.io/name: spoor, app.kubernetes.io/component: query }
