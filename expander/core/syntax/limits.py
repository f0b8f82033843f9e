"""Every fixed limit on input. docs/reference.md lists them for users."""

MIB = 1 << 20

FILE_BYTES = 32 * MIB
SEARCHED_BYTES = 128 * MIB  # of a file that is too large, to tell whether it is ours
TERRAFORM_BYTES = 2 * MIB
DUMP_BYTES = 2048 * MIB  # 50,000 pods of 20 KB, in UTF-16
CONFIG_VALUE_BYTES = MIB  # what a whole ConfigMap may hold
YAML_DEPTH = 64
STRING_DEPTH = 8  # YAML inside a string of YAML
YAML_VALUES = 3_000_000
EXPANDED_VALUES = 250_000  # what aliases add to YAML, and all of a Terraform file with its locals
PRIORITIES = 10_000
PATTERNS = 10_000
PATTERN_INSTRUCTIONS = 20_000
TOTAL_PATTERN_INSTRUCTIONS = 1_000_000
EXCEPT_DEPTH = 32
LADDER_RULES = 1_000_000  # each workload has a ladder of its own over the same tiers and patterns
PROBLEMS = 100

REQUEST_BYTES = 256 * MIB  # the default of --max-request-bytes
OPTIONS = 20_000
GROUP_ID_BYTES = 4_096
POD_ENTRIES = 2_000_000  # over all options
DISTINCT_PODS = 150_000
HTTP_BODY_BYTES = 32 * MIB
JSON_VALUES = 2_000_000
