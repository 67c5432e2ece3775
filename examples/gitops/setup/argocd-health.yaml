# Health checks for every kind that fnsmith serves. This is a patch, and not a whole ConfigMap:
#
#   kubectl patch configmap argocd-cm -n argocd --type merge --patch-file setup/argocd-health.yaml
data:
  resource.customizations.health.openfaas.com_Function: &check |
    local status = obj.status or {}
    if status.observedGeneration ~= obj.metadata.generation then
      return {status = "Progressing", message = "Waiting for fnsmith to see this spec"}
    end

    local conditions = {}
    for key, entry in pairs(status.conditions or {}) do
      if entry.type then
        conditions[entry.type] = entry
      else
        -- Function Mesh has a map, and other names for the reason and the message.
        conditions[key] = {status = entry.status, reason = entry.condition, message = entry.action}
      end
    end

    local function is(name, value)
      return conditions[name] ~= nil and conditions[name].status == value
    end

    local function verdict(health, name)
      local condition = conditions[name]
      return {status = health, message = (condition.reason or name) .. ": " .. (condition.message or "")}
    end

    if is("Stalled", "True") then return verdict("Degraded", "Stalled") end
    if is("Suspended", "True") then return verdict("Suspended", "Suspended") end
    if is("Ready", "True") then return verdict("Healthy", "Ready") end
    if is("Ready", "False") then return verdict("Degraded", "Ready") end
    if is("Ready", "Unknown") then return verdict("Progressing", "Ready") end

    -- Upstream's CRD leaves a FunctionMesh only this. Its action is one of upstream's words, or else why it is stalled.
    local mesh = status.condition or {}
    local upstream_actions = {Create = true, Update = true, Delete = true, Wait = true, NoAction = true}
    if mesh.status == "True" then
      return {status = "Healthy", message = "Every part is ready"}
    end
    if mesh.action and not upstream_actions[mesh.action] then
      return {status = "Degraded", message = mesh.action}
    end
    return {status = "Progressing", message = "Waiting for it to be ready"}
  resource.customizations.health.kubeless.io_Function: *check
  resource.customizations.health.kubeless.io_HTTPTrigger: *check
  resource.customizations.health.kubeless.io_CronJobTrigger: *check
  resource.customizations.health.compute.functionmesh.io_Function: *check
  resource.customizations.health.compute.functionmesh.io_Source: *check
  resource.customizations.health.compute.functionmesh.io_Sink: *check
  resource.customizations.health.compute.functionmesh.io_FunctionMesh: *check
