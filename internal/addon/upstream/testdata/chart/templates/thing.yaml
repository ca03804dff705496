apiVersion: example.com/v1
kind: Thing
metadata:
  name: {{ .Release.Name }}
  namespace: {{ .Release.Namespace }}
spec: {{ toJson .Values.a }}
kubernetes: {{ .Capabilities.KubeVersion.Version }}
