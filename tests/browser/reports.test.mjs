// Opens the reports in $REPORTS with the browser in $CHROMIUM, and uses them as a reader would.
import assert from "node:assert/strict";
import { createRequire } from "node:module";
import { after, test } from "node:test";
import { pathToFileURL } from "node:url";

// `require` searches NODE_PATH, which `import` does not.
const { chromium } = createRequire(import.meta.url)("playwright-core");
const browser = await chromium.launch({ executablePath: process.env.CHROMIUM });
after(() => browser.close());

async function open(path, width = 1280) {
  const page = await browser.newPage({ viewport: { width, height: 800 }, offline: true });
  const problems = [];
  page.on("pageerror", (error) => problems.push(error.message));
  page.on("console", (message) => problems.push(message.text()));
  page.on("request", (request) => request.isNavigationRequest() || problems.push(request.url()));
  await page.goto(pathToFileURL(`${process.env.REPORTS}/${path}`).href);
  assert.deepEqual(problems, []);
  return page;
}

const section = (page, title) => page.locator("section", { has: page.getByRole("heading", { name: title, exact: true }) });

/** Clicks a heading, and returns what its column then holds. */
async function sortBy(table, name) {
  const heading = table.getByRole("button", { name: new RegExp(`^${name}\\W*$`) });
  await heading.click();
  const column = await heading.evaluate((button) => button.parentNode.cellIndex + 1);
  const cells = table.locator(`td:nth-child(${column})`);
  return cells.evaluateAll((all) => all.map((cell) => ("n" in cell.dataset ? Number(cell.dataset.n) : cell.textContent)));
}

test("the index links to each report", async () => {
  const page = await open("index.html");
  await page.getByRole("link", { name: "day-fair" }).click();
  assert.equal(await page.locator("h1").textContent(), "day-fair");
});

test("durations sort by length, longest first and then shortest first", async () => {
  const table = section(await open("day-fifo/report.html"), "Applications");
  const descending = await sortBy(table, "runtime");
  assert.ok(descending[0] > descending.at(-1));
  assert.deepEqual(descending, [...descending].sort((a, b) => b - a));
  assert.deepEqual(await sortBy(table, "runtime"), descending.reverse());
});

test("names sort from A", async () => {
  const table = section(await open("day-fifo/report.html"), "Queues");
  assert.deepEqual(await sortBy(table, "queue"), ["root.adhoc", "root.etl", "root.science"]);
});

test("a filter hides the other rows until it is cleared", async () => {
  const table = section(await open("day-fifo/report.html"), "Users");
  const shown = table.locator("tbody tr:visible");
  const all = await shown.count();
  await table.getByRole("searchbox").fill("BILL");
  assert.deepEqual(await shown.locator("td:first-child").allTextContents(), ["billing"]);
  await table.getByRole("searchbox").fill("");
  assert.equal(await shown.count(), all);
});

test("the pages have charts, and fit a laptop and a phone", async () => {
  for (const path of ["index.html", "day-fair/report.html"]) {
    for (const width of [1280, 390]) {
      const page = await open(path, width);
      assert.ok((await page.locator("svg").count()) >= 3);
      assert.equal(await page.evaluate(() => document.documentElement.scrollWidth), width);
    }
  }
});
