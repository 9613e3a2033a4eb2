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
