# Nothing is allowed but DNS, and what the policies below add.
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: default
spec:
  podSelector: {}
  policyTypes: [Ingress, Egress]
  egress:
    - ports:
        - { port: 53, protocol: UDP }
        - { port: 53, protocol: TCP }
---
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: services
spec:
  podSelector:
    matchLabels: { app.kubernetes.io/name: spoor }
  policyTypes: [Ingress, Egress]
  ingress:
    # Label the namespaces of your Ingress controller and your Prometheus.
    - from:
        - namespaceSelector:
            matchLabels: { spoor-client: "true" }
      ports:
        - port: 8420
  egress:
    - to:
        - podSelector:
            matchLabels: { app.kubernetes.io/name: nats }
      ports:
        - port: 4222
---
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: store
spec:
  podSelector:
    matchLabels: { app.kubernetes.io/name: spoor }
    matchExpressions:
      - { key: app.kubernetes.io/component, operator: In, values: [compactor, query] }
  policyTypes: [Egress]
  egress:
    # HTTPS, and the usual ports of S3 servers without it. Add `to` if you know where your store and login providers are.
    - ports:
        - port: 443
        - port: 8333
        - port: 9000
---
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: webhooks
spec:
  podSelector:
    matchLabels: { app.kubernetes.io/name: spoor, app.kubernetes.io/component: alerts }
  policyTypes: [Egress]
  egress:
    # HTTPS and HTTP to the internet. A network in SPOOR_WEBHOOK_ALLOW, or another port, needs a rule here too.
    - to:
        - ipBlock:
            cidr: 0.0.0.0/0
            except: [10.0.0.0/8, 100.64.0.0/10, 169.254.0.0/16, 172.16.0.0/12, 192.168.0.0/16]
        - ipBlock: { cidr: "2000::/3" }
      ports:
        - port: 443
        - port: 80
---
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: nats
spec:
  podSelector:
    matchLabels: { app.kubernetes.io/name: nats }
  policyTypes: [Ingress, Egress]
  ingress:
    - from:
        - podSelector:
            matchLabels: { app.kubernetes.io/name: spoor }
      ports:
        - port: 4222
    - from:
        - podSelector:
            matchLabels: { app.kubernetes.io/name: nats }
      ports:
        - port: 6222
    # The exporter, for Prometheus.
    - from:
        - namespaceSelector:
            matchLabels: { spoor-client: "true" }
      ports:
        - port: 7777
  egress:
    - to:
        - podSelector:
            matchLabels: { app.kubernetes.io/name: nats }
      ports:
        - port: 6222
