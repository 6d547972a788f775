// Runs against the server at $GENLORE_SERVER, which check.sh starts.
import assert from "node:assert/strict";
import { after, test } from "node:test";
import { connect, status } from "./genlore.js";

const genlore = connect(process.env.GENLORE_SERVER, { token: process.env.GENLORE_TOKEN });
after(genlore.close);

const lines = Array.from({ length: 120 }, (_, n) => `s${n},${(n * 37) % 10},${(n * 37) % 10 < 4 ? "fail" : "pass"}`);
const file = { name: "students.csv", data: Buffer.from(["id,hours,result", ...lines].join("\n")) };
const request = (text) => ({
  spec: { text: `name: node\ndata: {students: students.csv}\n${text}` },
  tables: { students: { file } },
  seed: 1,
});
const teams = "encoding: {type: groups, size: 4}\nfitness: [{balance: hours}]\n";

test("Optimize forms groups, and a repeated request_id gets the same run", async () => {
  const run = await genlore.optimize({ ...request(teams), requestId: "teams" });
  assert.equal(run.state, "SUCCEEDED");
  assert.equal(run.grouping.groups.length, 30);
  assert.equal(new Set(run.grouping.groups.flatMap((group) => group.members)).size, 120);
  assert.equal((await genlore.optimize({ ...request(teams), requestId: "teams" })).id, run.id);
});

test("MineRules finds the planted rule", async () => {
  const { rules } = await genlore.mineRules(request('encoding: {type: rules, then: result == "fail"}'));
  assert.match(rules[0].ifText, /^hours </);
  assert.deepEqual([rules[0].confidence, rules[0].count, rules[0].verdict], [1, "48", "NEW"]);
});

test("an uploaded table is used by a run that is watched to its end", async () => {
  const header = { collection: "node", fileName: file.name };
  const dataset = await genlore.uploadDataset([{ header }, { chunk: file.data }]);
  const started = await genlore.startRun({ ...request(teams), tables: { students: { dataset: dataset.id } } });
  let last;
  for await (last of genlore.watchRun({ run: started.id }));
  assert.equal(last.run.state, "SUCCEEDED");
});

test("errors say what is wrong, and name a near miss", async () => {
  const misspelt = genlore.optimize(request(teams.replace("hours", "huors")));
  await assert.rejects(misspelt, { code: status.INVALID_ARGUMENT, details: /did you mean "hours"/ });
  const unmet = await genlore.optimize(request(`${teams}constraints: [{diverse: result}]`)).catch((error) => error);
  assert.equal(unmet.reason, "CONSTRAINTS_NOT_MET");
  assert.equal((await genlore.getRun({ run: unmet.run })).state, "INFEASIBLE");
});
