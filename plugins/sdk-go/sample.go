package fnsmith

// Sample gives the OpenFaaS Function openfaas-fn/echo, with a small Deployment and a Service.
func Sample() TestInput {
	const image = "registry.example/echo:1.0"
	// Each use gets a map of its own, so that a test can change one of them.
	labels := func() Object { return Object{"faas_function": "echo"} }
	metadata := func() Object { return Object{"name": "echo", "namespace": "openfaas-fn", "labels": labels()} }

	function := Object{
		"apiVersion": "openfaas.com/v1",
		"kind":       "Function",
		"metadata":   Object{"name": "echo", "namespace": "openfaas-fn"},
		"spec":       Object{"name": "echo", "image": image},
	}
	deployment := Object{
		"apiVersion": "apps/v1",
		"kind":       "Deployment",
		"metadata":   metadata(),
		"spec": Object{
			"selector": Object{"matchLabels": labels()},
			"template": Object{
				"metadata": Object{"labels": labels()},
				"spec":     Object{"containers": []any{Object{"name": "echo", "image": image}}},
			},
		},
	}
	service := Object{
		"apiVersion": "v1",
		"kind":       "Service",
		"metadata":   metadata(),
		"spec":       Object{"selector": labels(), "ports": []any{Object{"name": "http", "port": 8080}}},
	}
	return TestInput{Function: function, Resources: []Object{deployment, service}}
}
