# What the five Deployments have in common.
apiVersion: apps/v1
kind: Deployment
metadata:
  name: any
spec:
  strategy:
    rollingUpdate: { maxSurge: 1, maxUnavailable: 0 }
  template:
    spec:
      automountServiceAccountToken: false
      enableServiceLinks: false # They would be variables that begin with SPOOR_.
      terminationGracePeriodSeconds: 40 # The pause below, and then up to 10 s for a compactor's last commit.
      securityContext:
        runAsNonRoot: true
        runAsUser: 10001
        runAsGroup: 10001
        seccompProfile: { type: RuntimeDefault }
      topologySpreadConstraints:
        - topologyKey: kubernetes.io/hostname
          maxSkew: 1
          whenUnsatisfiable: ScheduleAnyway
          labelSelector:
            matchLabels: { app.kubernetes.io/name: spoor }
          matchLabelKeys: [app.kubernetes.io/component]
      containers:
        - name: spoor
          ports:
            - { name: http, containerPort: 8420 }
          env:
            - name: SPOOR_AUTH_SECRET
              valueFrom:
                secretKeyRef: { name: spoor, key: auth-secret }
            - name: SPOOR_AUTH_SECRET_PREVIOUS
              valueFrom:
                secretKeyRef: { name: spoor, key: auth-secret-previous, optional: true }
            - name: NATS_TOKEN
              valueFrom:
                secretKeyRef: { name: spoor, key: nats-token }
            - name: SPOOR_NATS_URL
              value: nats://$(NATS_TOKEN)@nats-0.nats:4222,nats://$(NATS_TOKEN)@nats-1.nats:4222,nats://$(NATS_TOKEN)@nats-2.nats:4222
          # /healthz depends on neither NATS nor the store, and answers while the service starts.
          livenessProbe:
            httpGet: { path: /healthz, port: http }
            timeoutSeconds: 5
          readinessProbe:
            httpGet: { path: /readyz, port: http }
            periodSeconds: 5
            timeoutSeconds: 3
          lifecycle:
            preStop:
              sleep: { seconds: 5 } # Until the Ingress has stopped sending requests here.
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: { drop: [ALL] }
