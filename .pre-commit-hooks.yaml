# Both always run, since a source may depend on any file: by a $ref, or by an import.
- id: toolcast-check
  name: toolcast check
  description: Fail if a generated package is out of date.
  entry: toolcast check
  language: python
  always_run: true
  pass_filenames: false

- id: toolcast-generate
  name: toolcast generate
  description: Bring every generated package up to date.
  entry: toolcast generate
  language: python
  always_run: true
  pass_filenames: false
