// Uses the web page of the live cluster that tests/live/system/test_clients.py has started.
import assert from "node:assert/strict";
import { createRequire } from "node:module";
import { after, test } from "node:test";

const { CHROMIUM, CLUSTER_TOKEN, CLUSTER_URL } = process.env;
const browser = await createRequire(import.meta.url)("playwright-core").chromium.launch({ executablePath: CHROMIUM });
after(() => browser.close());

async function signIn(token) {
  const page = await browser.newPage();
  assert.equal((await page.goto(CLUSTER_URL)).status(), 401);
  await page.getByLabel("Token").fill(token);
  await page.getByRole("button", { name: "Sign in" }).click();
  return page;
}

const row = (page, text) => page.getByRole("row").filter({ hasText: text });

test("a wrong token shows nothing of the cluster", async () => {
  const page = await signIn("wrong");
  await page.getByText("not a user's token").waitFor();
  assert.equal(await page.getByRole("table").count(), 0);
});

test("the page shows nodes, queues, and why an application waits", async () => {
  const page = await signIn(CLUSTER_TOKEN);
  await page.waitForURL(`${CLUSTER_URL}/cluster`);
  assert.equal(await row(page, "/default-rack").count(), 3);
  assert.match(await row(page, /^root\.etl/).innerText(), /RUNNING\s+25%/);
  assert.match(await row(page, "backfill").innerText(), /user-limit/);
  await row(page, "backfill").getByRole("link").click();
  await page.getByText("root.etl.user-limit-factor").waitFor();
});

test("links lead to a log, and users' text stays text", async () => {
  const page = await signIn(CLUSTER_TOKEN);
  await row(page, "<i>greeting</i>").getByRole("link").click();
  await row(page, "_000002").getByRole("link", { name: "stdout" }).click();
  assert.equal(await page.locator("pre").textContent(), "<b>hello</b>\n");
});

test("the browser's cookie cannot change anything", async () => {
  const page = await signIn(CLUSTER_TOKEN);
  await page.waitForURL(`${CLUSTER_URL}/cluster`);
  const [cookie] = await page.context().cookies();
  const url = `${CLUSTER_URL}/ws/v1/cluster/apps/new-application`;
  assert.equal((await page.request.post(url)).status(), 401);
  assert.equal((await page.request.post(url, { headers: { Authorization: `Bearer ${cookie.value}` } })).status(), 403);
});
