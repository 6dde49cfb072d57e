# Several servers behind one name. Push the image, name it below, and make the two secrets:
#
#   kubectl create secret generic executioner --from-literal=token="$(openssl rand -hex 32)"
#   kubectl create secret tls executioner-tls --cert=server.crt --key=server.key
#
# The certificate is for the name "executioner". Clients have EXECUTIONER_CONNECT=executioner:50051, the token and the
# certificate's authority.
apiVersion: v1
kind: Service
metadata:
  name: executioner
spec:
  # The name then has the address of each pod that is ready, and the client shares its work among them.
  clusterIP: None
  selector: {app: executioner}
  ports:
    - {name: grpc, port: 50051}
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: executioner
spec:
  replicas: 3
  # DNS and the JVM each keep addresses for 30 s, so clients have found a new pod before an old one goes.
  minReadySeconds: 65
  strategy:
    rollingUpdate: {maxSurge: 1, maxUnavailable: 0}
  selector:
    matchLabels: {app: executioner}
  template:
    metadata:
      labels: {app: executioner}
    spec:
      automountServiceAccountToken: false
      # Longer than --drain.
      terminationGracePeriodSeconds: 30
      securityContext:
        runAsNonRoot: true
        seccompProfile: {type: RuntimeDefault}
      containers:
        - name: executioner
          image: executioner
          imagePullPolicy: IfNotPresent
          env:
            - {name: EXECUTIONER_BIND, value: "0.0.0.0:50051,unix:///tmp/server.sock"}
            - {name: EXECUTIONER_METRICS, value: "0.0.0.0:9464"}
            - {name: EXECUTIONER_TOKEN_FILE, value: /secrets/token}
            - {name: EXECUTIONER_TLS_CERT, value: /tls/tls.crt}
            - {name: EXECUTIONER_TLS_KEY, value: /tls/tls.key}
          ports:
            - {name: grpc, containerPort: 50051}
            - {name: metrics, containerPort: 9464}
          # Kubernetes' own gRPC probe cannot speak TLS.
          readinessProbe:
            exec: {command: [executioner, health]}
            periodSeconds: 5
            timeoutSeconds: 10
          livenessProbe:
            exec: {command: [executioner, health]}
            initialDelaySeconds: 60
            periodSeconds: 15
            timeoutSeconds: 10
            failureThreshold: 4
          resources:
            requests: {cpu: "2", memory: 2Gi}
            limits: {cpu: "2", memory: 2Gi}
          securityContext:
            runAsUser: 10001
            readOnlyRootFilesystem: true
            allowPrivilegeEscalation: false
            capabilities: {drop: [ALL]}
          volumeMounts:
            - {name: token, mountPath: /secrets, readOnly: true}
            - {name: tls, mountPath: /tls, readOnly: true}
            - {name: tmp, mountPath: /tmp}
      volumes:
        - name: token
          secret: {secretName: executioner}
        - name: tls
          secret: {secretName: executioner-tls}
        - {name: tmp, emptyDir: {}}
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: executioner
spec:
  maxUnavailable: 1
  selector:
    matchLabels: {app: executioner}
