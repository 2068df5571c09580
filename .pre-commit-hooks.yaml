- id: casecast-lint
  name: casecast labels lint
  description: Check the labels of process models against naming rules.
  entry: casecast labels lint
  language: python
  files: (?i)\.(bpmn2?|bpmn20\.xml|epml|pnml|ptml)$
  # One run sees all changed files, and so finds a step that they word differently.
  require_serial: true
- id: casecast-fix
  name: casecast labels fix
  description: Reword the activities of process models as verb and object.
  entry: casecast labels fix --write
  language: python
  files: (?i)\.(bpmn2?|bpmn20\.xml|epml|pnml|ptml)$
  require_serial: true
