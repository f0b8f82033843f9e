- id: priority-expander-check
  name: Check the priority expander's configuration
  description: Reports every problem of a priorities or policy file, with its line and its fix.
  entry: priority-expander check
  language: python
  files: (^|/)[^/]*(priority-expander|priorities)[^/]*\.(ya?ml|json)$
