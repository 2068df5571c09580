- id: casecast-lint
  name: casecast labels lint
  description: Check the labels of process models against naming rules.
  entry: casecast labels lint --compare-with .
  language: python
  files: (?i)\.(bpmn2?|bpmn20\.xml|epml|pnml|ptml)$
  additional_dependencies: [--no-deps, --requirement=requirements-lint.txt]
  # Each run reads all models, to find a step that they word differently.
  require_serial: true
- id: casecast-fix
  name: casecast labels fix
  description: Reword the activities of process models as verb and object, where that is safe.
  entry: casecast labels fix --write
  language: python
  files: (?i)\.(bpmn2?|bpmn20\.xml|epml|pnml|ptml)$
  additional_dependencies: [--no-deps, --requirement=requirements-lint.txt]
  require_serial: true
