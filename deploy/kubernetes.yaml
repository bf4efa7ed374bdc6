# Three nodes over one Valkey, as https://kiln:7878. docs/deployment.md makes the secrets.
apiVersion: apps/v1
kind: Deployment
metadata:
  name: kiln
spec:
  replicas: 3
  selector:
    matchLabels: {app: kiln}
  template:
    metadata:
      labels: {app: kiln}
    spec:
      automountServiceAccountToken: false
      enableServiceLinks: false
      terminationGracePeriodSeconds: 75
      securityContext:
        runAsNonRoot: true
        fsGroup: 10001
        seccompProfile: {type: RuntimeDefault}
      containers:
        - name: kilnd
          image: kiln:0.6.0
          args:
            - --tokens=/etc/kiln/access/tokens
            - --tls-cert=/etc/kiln/tls/tls.crt
            - --tls-key=/etc/kiln/tls/tls.key
            - --cache-size=20G
            - --workers=16
            - --job-memory=2G
            - --pch-memory=2G
            - --body-memory=1G
          env:
            - name: VALKEY_PASSWORD
              valueFrom:
                secretKeyRef: {name: kiln-valkey, key: password}
            - name: KILND_SHARED
              value: valkey://:$(VALKEY_PASSWORD)@kiln-valkey:6379
          ports:
            - {name: https, containerPort: 7878}
          # At its memory limit Kubernetes may kill the whole container, so the limit holds all
          # that the flags allow: 17 jobs, precompiled headers, 3 times the bodies, and 1Gi more.
          resources:
            limits: {cpu: "16", memory: 40Gi}
          startupProbe:
            httpGet: {path: /readyz, port: https, scheme: HTTPS}
            periodSeconds: 2
            failureThreshold: 60
          readinessProbe:
            httpGet: {path: /readyz, port: https, scheme: HTTPS}
            periodSeconds: 5
          livenessProbe:
            httpGet: {path: /healthz, port: https, scheme: HTTPS}
            timeoutSeconds: 5
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
          # kilnd reads a secret again when it changes. One mounted by a subPath never changes.
          volumeMounts:
            - {name: data, mountPath: /var/lib/kiln}
            - {name: access, mountPath: /etc/kiln/access, readOnly: true}
            - {name: tls, mountPath: /etc/kiln/tls, readOnly: true}
      volumes:
        # A new pod fills its store from Valkey, so the disk need not outlive it.
        - name: data
          emptyDir: {sizeLimit: 40Gi}
        - name: access
          secret: {secretName: kiln-tokens}
        - name: tls
          secret: {secretName: kiln-tls}
---
apiVersion: v1
kind: Service
metadata:
  name: kiln
spec:
  selector: {app: kiln}
  ports:
    - {name: https, port: 7878, targetPort: https}
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: kiln-valkey
spec:
  replicas: 1
  strategy: {type: Recreate}
  selector:
    matchLabels: {app: kiln-valkey}
  template:
    metadata:
      labels: {app: kiln-valkey}
    spec:
      automountServiceAccountToken: false
      containers:
        - name: valkey
          image: valkey/valkey:9
          args:
            [valkey-server, --save, "", --maxmemory, 8gb, --maxmemory-policy, allkeys-lru,
             --requirepass, $(PASSWORD)]
          env:
            - name: PASSWORD
              valueFrom:
                secretKeyRef: {name: kiln-valkey, key: password}
          ports:
            - {name: valkey, containerPort: 6379}
          resources:
            limits: {cpu: "2", memory: 10Gi}
          readinessProbe:
            tcpSocket: {port: valkey}
---
apiVersion: v1
kind: Service
metadata:
  name: kiln-valkey
spec:
  selector: {app: kiln-valkey}
  ports:
    - {name: valkey, port: 6379, targetPort: valkey}
---
# Whoever can write to Valkey can put code on every client's GPU.
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: kiln-valkey
spec:
  podSelector:
    matchLabels: {app: kiln-valkey}
  ingress:
    - from:
        - podSelector:
            matchLabels: {app: kiln}
