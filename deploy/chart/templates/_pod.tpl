{{/* The parent chart's globals, if asked for. Unasked, an upgrade would move the image of whoever has them set. */}}
{{- define "fnsmith.pod.globals" -}}
{{- ternary (.Values.global | default dict) dict (eq (toString .Values.useGlobals) "true") | toJson }}
{{- end }}

{{/* The image's repository, with global.imageRegistry in place of its own registry. */}}
{{- define "fnsmith.pod.repository" -}}
{{- $repository := .Values.image.repository }}
{{- with (include "fnsmith.pod.globals" . | fromJson).imageRegistry }}
{{- if not (kindIs "string" .) }}
{{- fail "global.imageRegistry is not a string; write a registry such as mirror.example, or set useGlobals=false" }}
{{- end }}
{{- /* As for a container runtime, the first part is a registry if it has a dot or a port, or is localhost. */}}
{{- $path := regexReplaceAll "^([^/]*[.:][^/]*|localhost)/" $repository "" }}
{{- $repository = printf "%s/%s" (trimSuffix "/" .) $path }}
{{- end }}
{{- $repository }}
{{- end }}

{{/* Beside a digest, a tag is only for readers, so the chart's appVersion is not added: it may be untrue. */}}
{{- define "fnsmith.pod.image" -}}
{{- $image := .Values.image }}
{{- $repository := include "fnsmith.pod.repository" . }}
{{- if $image.digest }}
{{- $name := list $repository $image.tag | compact | join ":" }}
{{- if contains "@" $name }}
{{- fail "image.digest is set, and image.repository or image.tag holds a digest too; keep only image.digest" }}
{{- end }}
{{- printf "%s@%s" $name $image.digest }}
{{- else }}
{{- printf "%s:%s" $repository ($image.tag | default .Chart.AppVersion) }}
{{- end }}
{{- end }}

{{/* The chart's own pull secrets, and then the further ones of global.imagePullSecrets. */}}
{{- define "fnsmith.pod.pullSecrets" -}}
{{- $secrets := .Values.imagePullSecrets | default list }}
{{- $globals := (include "fnsmith.pod.globals" . | fromJson).imagePullSecrets | default list }}
{{- $refusal := "global.imagePullSecrets is not a list of names or of {name: NAME}; correct it, or set useGlobals=false" }}
{{- if not (kindIs "slice" $globals) }}
{{- fail $refusal }}
{{- end }}
{{- range $globals }}
{{- $name := . }}
{{- if kindIs "map" . }}
{{- $name = .name }}
{{- end }}
{{- if not (and $name (kindIs "string" $name)) }}
{{- fail $refusal }}
{{- end }}
{{- $secret := dict "name" $name }}
{{- if not (has $secret $secrets) }}
{{- $secrets = append $secrets $secret }}
{{- end }}
{{- end }}
{{- toJson $secrets }}
{{- end }}

{{/* Whether extraEnv takes the place of the chart's one variable. */}}
{{- define "fnsmith.pod.setsCacheDir" -}}
{{- range .Values.extraEnv }}
{{- if eq .name "FNSMITH_CACHE_DIR" }}true{{ end }}
{{- end }}
{{- end }}

{{/* Fails for variables, volumes and mounts that clash with each other or with the chart's own. */}}
{{- define "fnsmith.pod.checkExtras" -}}
{{- $variables := list }}
{{- range .Values.extraEnv }}
{{- if has .name $variables }}
{{- fail (printf "extraEnv has %q twice; remove one" .name) }}
{{- end }}
{{- $variables = append $variables .name }}
{{- end }}

{{- /* Each is mounted at /NAME. `trust` is reserved even while unused, so that setting trustedKey later cannot clash. */}}
{{- $ownVolumes := list "cache" "trust" }}
{{- $volumes := list }}
{{- range .Values.extraVolumes }}
{{- if has .name $ownVolumes }}
{{- fail (printf "extraVolumes has %q, which is a volume of the chart's own; choose another name" .name) }}
{{- end }}
{{- if has .name $volumes }}
{{- fail (printf "extraVolumes has %q twice; rename one" .name) }}
{{- end }}
{{- $volumes = append $volumes .name }}
{{- end }}

{{- $paths := list }}
{{- range .Values.extraVolumeMounts }}
{{- if not (has .name $volumes) }}
{{- fail (printf "extraVolumeMounts names the volume %q, which is not in extraVolumes; add it there" .name) }}
{{- end }}
{{- $path := clean .mountPath }}
{{- $topFolder := index (splitList "/" $path) 1 }}
{{- if has $topFolder $ownVolumes }}
{{- fail (printf "extraVolumeMounts has the path %q, but /%s is the chart's own; choose a path outside it" .mountPath $topFolder) }}
{{- end }}
{{- if has $path $paths }}
{{- fail (printf "extraVolumeMounts has the path %q twice; change one" $path) }}
{{- end }}
{{- $paths = append $paths $path }}
{{- end }}
{{- end }}
