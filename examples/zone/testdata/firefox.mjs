// The player of playInFirefox. It walks east until it is spoken to, and answers.

/** @param {import("puppeteer-core").Page} page */
export default async function play(page) {
  /** @param {string} selector */
  const textsOf = (selector) => page.$$eval(selector, (elements) => elements.map((element) => element.textContent));

  await page.waitForSelector("#name", { visible: true });
  await page.keyboard.type("Fox\n");
  await page.waitForSelector("#hero", { visible: true });

  await page.keyboard.down("d");
  await page.waitForSelector("#lines li");
  await page.keyboard.up("d");

  await page.keyboard.type("\nI walked, 你好\n");
  await page.waitForSelector("#lines li:nth-child(3)");
  return { name: await textsOf("#hero-name"), lines: await textsOf("#lines li > *") };
}
