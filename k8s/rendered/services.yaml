# Written by `npm run generate` from helm/matchfleet.
---
apiVersion: v1
kind: Service
metadata:
  name: matchfleet
  namespace: "matchfleet"
  labels:
    app.kubernetes.io/name: matchfleet
    app.kubernetes.io/instance: "matchfleet"
    app.kubernetes.io/component: control-plane
spec:
  type: ClusterIP
  selector:
    app.kubernetes.io/name: matchfleet
    app.kubernetes.io/instance: "matchfleet"
    app.kubernetes.io/component: control-plane
  ports:
    - name: http
      port: 7700
      targetPort: http
---
# Separate, so that publishing the API never publishes the hosts' port.
apiVersion: v1
kind: Service
metadata:
  name: matchfleet-internal
  namespace: "matchfleet"
  labels:
    app.kubernetes.io/name: matchfleet
    app.kubernetes.io/instance: "matchfleet"
    app.kubernetes.io/component: control-plane-internal
spec:
  selector:
    app.kubernetes.io/name: matchfleet
    app.kubernetes.io/instance: "matchfleet"
    app.kubernetes.io/component: control-plane
  ports:
    - name: internal
      port: 7701
      targetPort: internal
