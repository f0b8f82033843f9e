- id: priority-expander-check
  name: Check the priority expander's configuration
  description: Reports every problem of the priorities and the policy, in whichever file they are, with its line and its fix.
  entry: priority-expander check --skip-unrelated
  language: python
  files: \.(ya?ml|json|tf|tofu|tfvars|tftpl|hcl|ya?ml\.(tpl|tmpl|gotmpl|j2)|sh|bash|jsonnet|libsonnet)$
  exclude: (^|/)(node_modules|vendor|\.terraform)/
  verbose: true  # or else "not checked" would be hidden behind "Passed"
