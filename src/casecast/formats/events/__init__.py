"""The parts of reading and writing event logs. `casecast.formats.logs` is the way in."""
