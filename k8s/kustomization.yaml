# Spoor on Kubernetes: `kubectl apply -k k8s`, after the steps in docs/deployment.md.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
namespace: spoor

resources:
  - namespace.yaml
  - nats.yaml
  - ingest.yaml
  - fanout.yaml
  - compactor.yaml
  - query.yaml
  - alerts.yaml
  - ingress.yaml
  - network-policies.yaml
  # With the Prometheus Operator:
  # - monitoring

images:
  - name: spoor
    newName: spoor # Where you pushed the image.
    newTag: 0.1.0

# A change here gives the ConfigMap another name, which restarts the pods that use it.
configMapGenerator:
  - name: spoor
    literals:
      - SPOOR_LISTEN=0.0.0.0:8420
      - SPOOR_LOG_FORMAT=json
      - SPOOR_REPLICAS=3
      - SPOOR_MAP_URL=https://spoor.example.com/ # The host in ingress.yaml. Alerts link to it.
      # The network policy lets in only your Ingress controller and your Prometheus.
      - SPOOR_TRUSTED_PROXIES=10.0.0.0/8,172.16.0.0/12,192.168.0.0/16,100.64.0.0/10,fc00::/7
  - name: spoor-store
    literals:
      - SPOOR_STORE=s3://spoor/history
      - AWS_ENDPOINT=https://s3.example.com
      - AWS_REGION=us-east-1
  - name: nats
    files:
      - nats.conf

patches:
  - path: service-pod.yaml
    target: { kind: Deployment }
