// @ts-check
// Uses the page as a visitor would, in headless Chromium. `.ci/browser` builds it first.
import assert from "node:assert/strict";
import { once } from "node:events";
import { readFile } from "node:fs/promises";
import { createServer } from "node:http";
import { after, test } from "node:test";
import { chromium } from "playwright-core";

const FILES = new Map([
  ["/index.html", "text/html"],
  ["/page.js", "text/javascript"],
  ["/pkg/burn_rng_browser.js", "text/javascript"],
  ["/pkg/burn_rng_browser_bg.wasm", "application/wasm"],
]);
const server = createServer(async ({ url = "" }, response) => {
  const type = FILES.get(url);
  if (!type) return response.writeHead(404).end();
  response.writeHead(200, { "content-type": type }).end(await readFile(new URL(`..${url}`, import.meta.url)));
}).listen(0, "127.0.0.1");
await once(server, "listening");
const { port } = /** @type {import("node:net").AddressInfo} */ (server.address());

const driver = JSON.parse(await readFile(new URL("../webdriver.json", import.meta.url), "utf8"));
const browser = await chromium.launch({
  executablePath: process.env.CHROMIUM,
  args: driver["goog:chromeOptions"].args,
});
after(() => Promise.all([browser.close(), server.close()]));

/** @param {() => void} [beforeLoading] */
async function visit(beforeLoading = () => {}) {
  const page = await browser.newPage();
  page.setDefaultTimeout(300_000);
  await page.addInitScript(beforeLoading);
  await page.goto(`http://127.0.0.1:${port}/index.html`);

  /** @param {string} seed */
  async function draw(seed) {
    const ready = () => page.locator("button:enabled").waitFor();
    await ready();
    await page.getByLabel("Seed").fill(seed);
    await page.keyboard.press("Enter");
    await ready();
    const pictures = await page.$$eval("canvas", (canvases) => canvases.map((canvas) => canvas.toDataURL()));
    return { verdict: await page.getByRole("status").innerText(), pictures };
  }
  return { page, draw };
}

test("both devices draw what the seed says, and agree", async () => {
  const { draw } = await visit();
  const [first, other, again] = [await draw("7"), await draw("18446744073709551615"), await draw(" 007 ")];
  console.log(first.verdict);
  for (const { verdict } of [first, other]) assert.match(verdict, /^The two agree\. Their raw bits are identical/);
  assert.equal(first.pictures.length, 4);
  first.pictures.forEach((picture, at) => assert.notEqual(picture, other.pictures[at]));
  assert.deepEqual(again, first);
});

test("a seed that is no number is named, as text", async () => {
  const { page, draw } = await visit();
  for (const seed of ["<b>bold</b>", "", "-1", "1.5", "18446744073709551616"]) {
    const { verdict } = await draw(seed);
    assert.equal(verdict, `The seed must be a whole number from 0 to 18446744073709551615, but is “${seed}”.`);
    assert.equal(await page.locator("b").count(), 0);
  }
  assert.match((await draw("1")).verdict, /^The two agree/);
});

test("without WebGPU the processor draws alone, and the page says so", async () => {
  const { draw } = await visit(() => Reflect.deleteProperty(Navigator.prototype, "gpu"));
  const [first, other] = [await draw("1"), await draw("2")];
  assert.match(first.verdict, /^Only the processor drew/);
  assert.notEqual(first.pictures[0], other.pictures[0]);
});
