# The children of each Function in a List, as the default pipeline and the chart give them.
package render

list := {"apiVersion": "v1", "kind": "List", "items": [child | some pair in children; some child in pair]}

children := [[deployment(function.spec), service(function.spec)] | some function in input.items]

labels(spec) := object.union(spec.labels, {"faas_function": spec.name})

annotations(spec) := object.union({"prometheus.io.scrape": "false"}, spec.annotations)

deployment(spec) := {
	"apiVersion": "apps/v1",
	"kind": "Deployment",
	"metadata": {
		"name": spec.name,
		"namespace": "openfaas-fn",
		"labels": labels(spec),
		"annotations": object.union(annotations(spec), {"fnsmith.dev/container": spec.name}),
	},
	"spec": {
		"replicas": to_number(object.get(spec.labels, "com.openfaas.scale.min", "1")),
		"revisionHistoryLimit": 5,
		"selector": {"matchLabels": selector},
		"strategy": {"type": "RollingUpdate", "rollingUpdate": {"maxSurge": 1, "maxUnavailable": 0}},
		"template": {
			"metadata": {"labels": object.union(labels(spec), selector), "annotations": annotations(spec)},
			"spec": {
				"terminationGracePeriodSeconds": 32,
				"nodeSelector": {parts[0]: parts[1] | some text in spec.constraints; parts := split(text, "=")},
				"containers": [container(spec)],
			},
		},
	},
} if {
	selector := {"app": spec.name, "controller": spec.name}
}

container(spec) := {
	"name": spec.name,
	"image": spec.image,
	"imagePullPolicy": "Always",
	"ports": [{"containerPort": 8080, "protocol": "TCP"}],
	"securityContext": {"allowPrivilegeEscalation": false, "readOnlyRootFilesystem": false},
	"env": [{"name": name, "value": value} | some name, value in spec.environment],
	"resources": {"limits": spec.limits, "requests": spec.requests},
	"livenessProbe": probe,
	"readinessProbe": probe,
} if {
	probe := {
		"httpGet": {"path": spec.annotations["com.openfaas.health.http.path"], "port": 8080},
		"initialDelaySeconds": 2,
		"periodSeconds": 2,
		"timeoutSeconds": 1,
		"failureThreshold": 3,
		"successThreshold": 1,
	}
}

service(spec) := {
	"apiVersion": "v1",
	"kind": "Service",
	"metadata": {
		"name": spec.name,
		"namespace": "openfaas-fn",
		"labels": labels(spec),
		"annotations": annotations(spec),
	},
	"spec": {
		"type": "ClusterIP",
		"selector": {"faas_function": spec.name},
		"ports": [{"name": "http", "protocol": "TCP", "port": 8080, "targetPort": 8080}],
	},
}
