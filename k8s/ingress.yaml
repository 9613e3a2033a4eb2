apiVersion: networking.k8s.io/v1
kind: Ingress
metadata:
  name: spoor
  annotations:
    # Controllers carry WebSockets as they are, and fanout's pings keep them open.
    # Only NGINX needs telling that a batch may have over 1 MiB.
    nginx.ingress.kubernetes.io/proxy-body-size: 9m
spec:
  tls:
    - hosts: [spoor.example.com]
      secretName: spoor-tls
  rules:
    - host: spoor.example.com
      http:
        # No rule catches everything. That keeps /metrics private with any controller.
        paths:
          - path: /v1/events
            pathType: Exact
            backend:
              service: { name: spoor-ingest, port: { name: http } }
          - path: /v1/live
            pathType: Exact
            backend:
              service: { name: spoor-fanout, port: { name: http } }
          - path: /v1
            pathType: Prefix
            backend:
              service: { name: spoor-query, port: { name: http } }
          - path: /map
            pathType: Prefix
            backend:
              service: { name: spoor-query, port: { name: http } }
          - path: /openapi.json
            pathType: ImplementationSpecific
            backend:
              service: { name: spoor-query, port: { name: http } }
          - path: /
            pathType: Exact
            backend:
              service: { name: spoor-query, port: { name: http } }
