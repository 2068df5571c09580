// Prints what bpmn-moddle reads from each file, without the names of activities.
const { readFileSync } = require("node:fs");
const { BpmnModdle } = require("bpmn-moddle");

function withoutNames(key, value) {
  return key === "name" && this.$instanceOf?.("bpmn:Activity") ? undefined : value;
}

(async () => {
  for (const path of process.argv.slice(2)) {
    const read = await new BpmnModdle().fromXML(readFileSync(path, "utf8"));
    const references = read.references.map(({ property, id }) => [property, id]);
    const facts = { tree: read.rootElement, references, warnings: read.warnings.length };
    console.log(JSON.stringify(facts, withoutNames));
  }
})();
