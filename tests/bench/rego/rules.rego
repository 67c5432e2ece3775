# The five rules of plugins/rules.yaml. A denial is a Function's name and a rule's.
package rules

import data.render

checked := {"list": render.list, "denials": denials}

denials contains [input.items[index].metadata.name, "registry"] if {
	some index
	some container in render.children[index][_].spec.template.spec.containers
	not startswith(container.image, "registry.example/")
}

denials contains [function.metadata.name, "no-latest"] if {
	some function in input.items
	endswith(function.spec.image, ":latest")
}

denials contains [function.metadata.name, "limits"] if {
	some function in input.items
	not function.spec.limits.memory
}

denials contains [function.metadata.name, "owner"] if {
	some function in input.items
	not function.spec.labels.team
}

denials contains [input.items[index].metadata.name, "replicas"] if {
	some index
	some resource in render.children[index]
	resource.kind == "Deployment"
	resource.spec.replicas > 10
}
