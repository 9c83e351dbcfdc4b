// Runs a test's script in headless Firefox: node firefox.js FIREFOX PROFILE SCRIPT URL.
// The script's default export gets a tab at the URL. What it returns is printed as JSON, with the page's errors.

import process from "node:process";
import { pathToFileURL } from "node:url";
import puppeteer from "puppeteer-core";

const [executablePath, userDataDir, script, url] = process.argv.slice(2);
/** It is generous, since it only ends a test that would fail anyway. */
const patience = 120_000;

const browser = await puppeteer.launch({
  browser: "firefox",
  executablePath,
  userDataDir,
  timeout: patience,
  // A test's pages are all at 127.0.0.1, and the browser's own services stay unreached.
  extraPrefsFirefox: { "network.dns.disabled": true, "network.proxy.type": 0 },
});
/** @type {string[]} */
const problems = [];
try {
  const [page] = await browser.pages();
  page.setDefaultTimeout(patience);
  page.on("pageerror", (error) => problems.push(String(error)));
  page.on("console", (message) => message.type() === "error" && problems.push(message.text()));
  await page.goto(url);
  const { default: run } = await import(pathToFileURL(script).href);
  console.log(JSON.stringify({ result: await run(page), problems }));
} catch (error) {
  console.error("The page's errors:", problems);
  throw error;
} finally {
  await browser.close();
}
