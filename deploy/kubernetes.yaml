# A native sidecar, for Kubernetes 1.29 and later. Push both images, name them below, and make the token:
#
#   kubectl create secret generic executioner --from-literal=token="$(openssl rand -hex 32)"
#
# The containers talk over the pod's loopback, and share memory without a volume.
apiVersion: v1
kind: Pod
metadata:
  name: executioner-example
spec:
  automountServiceAccountToken: false
  terminationGracePeriodSeconds: 30
  securityContext:
    runAsNonRoot: true
    seccompProfile: {type: RuntimeDefault}
  initContainers:
    - name: executioner
      image: executioner
      imagePullPolicy: IfNotPresent
      restartPolicy: Always
      env:
        - {name: EXECUTIONER_BIND, value: "127.0.0.1:50051"}
        - {name: EXECUTIONER_METRICS, value: "0.0.0.0:9464"}
        - {name: EXECUTIONER_TOKEN_FILE, value: /secrets/token}
      ports:
        - {name: metrics, containerPort: 9464}
      # A gRPC probe dials the pod's address, on which the server does not listen.
      startupProbe:
        exec: {command: [executioner, health]}
        periodSeconds: 2
        timeoutSeconds: 10
        failureThreshold: 60
      livenessProbe:
        exec: {command: [executioner, health]}
        periodSeconds: 15
        timeoutSeconds: 10
        failureThreshold: 4
      # Shared arrays count against this container's memory.
      resources:
        requests: {cpu: 500m, memory: 2Gi}
        limits: {cpu: "2", memory: 2Gi}
      securityContext:
        runAsUser: 10001
        readOnlyRootFilesystem: true
        allowPrivilegeEscalation: false
        capabilities: {drop: [ALL]}
      volumeMounts:
        - {name: token, mountPath: /secrets, readOnly: true}
        - {name: executioner-tmp, mountPath: /tmp}
  containers:
    - name: app
      image: executioner-app
      imagePullPolicy: IfNotPresent
      env:
        - {name: EXECUTIONER_CONNECT, value: "127.0.0.1:50051"}
        - {name: EXECUTIONER_TOKEN_FILE, value: /secrets/token}
        - {name: EXECUTIONER_REQUIRE_SHARED_MEMORY, value: "true"}
      resources:
        requests: {cpu: 500m, memory: 512Mi}
        limits: {cpu: "2", memory: 512Mi}
      securityContext:
        runAsUser: 20002
        readOnlyRootFilesystem: true
        allowPrivilegeEscalation: false
        capabilities: {drop: [ALL]}
      volumeMounts:
        - {name: token, mountPath: /secrets, readOnly: true}
        - {name: app-tmp, mountPath: /tmp}
  volumes:
    - name: token
      secret: {secretName: executioner}
    - {name: executioner-tmp, emptyDir: {}}
    - {name: app-tmp, emptyDir: {}}
