# Two controllers and their slaves. The image is yours: master, slave, /jobs and /plugins.
#
# The secret millrace-master holds MILLRACE_REPO and MILLRACE_TOKEN, and millrace-work holds
# MILLRACE_REDIS and the variables that steps name. The secret millrace-tls is a certificate
# for the name millrace.
apiVersion: apps/v1
kind: Deployment
metadata: {name: millrace-controller}
spec:
  replicas: 2
  selector: {matchLabels: {app: millrace-controller}}
  template:
    metadata: {labels: {app: millrace-controller}}
    spec:
      terminationGracePeriodSeconds: 60
      automountServiceAccountToken: false
      enableServiceLinks: false
      containers:
        - name: master
          image: millrace:latest
          command: [master, serve, --listen, ":8420", --jobs, /jobs, --plugins, /plugins, --log-format, json,
                    --tls-cert, /tls/tls.crt, --tls-key, /tls/tls.key]
          envFrom: [{secretRef: {name: millrace-master}}, {secretRef: {name: millrace-work}}]
          ports: [{name: https, containerPort: 8420}]
          livenessProbe: {httpGet: {path: /healthz, port: https, scheme: HTTPS}}
          volumeMounts: [{name: tls, mountPath: /tls, readOnly: true}]
      volumes: [{name: tls, secret: {secretName: millrace-tls}}]
---
apiVersion: v1
kind: Service
metadata: {name: millrace}
spec:
  selector: {app: millrace-controller}
  ports: [{name: https, port: 443, targetPort: https}]
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: millrace-slave}
spec:
  replicas: 4
  selector: {matchLabels: {app: millrace-slave}}
  template:
    metadata: {labels: {app: millrace-slave}}
    spec:
      terminationGracePeriodSeconds: 60
      automountServiceAccountToken: false
      enableServiceLinks: false
      containers:
        - name: slave
          image: millrace:latest
          command: [slave, --plugins, /plugins, --metrics, ":8421", --log-format, json]
          envFrom: [{secretRef: {name: millrace-work}}]
          ports: [{name: metrics, containerPort: 8421}]
          livenessProbe: {httpGet: {path: /healthz, port: metrics}}
          readinessProbe: {httpGet: {path: /readyz, port: metrics}}
