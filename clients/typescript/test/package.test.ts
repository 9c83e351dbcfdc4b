import assert from "node:assert/strict";
import { execFile } from "node:child_process";
import { cpSync, mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { test } from "node:test";
import { fileURLToPath } from "node:url";
import { promisify } from "node:util";
import { gzipSync } from "node:zlib";
import { build } from "esbuild";
import { start } from "./support/process.js";

const root = fileURLToPath(new URL("..", import.meta.url));

/** The gzipped bytes that each set of imports may take, which is a little more than it does. */
const budgets: [string, number][] = [
  ["{ Client, Schema, webDialer }", 42_000],
  ["{ Client, Schema, webDialer, Prediction, Movement }", 47_500],
  ["*", 54_000],
];

// TS-14: a game's download has only the parts that it imports, and none of them evaluates text as code.
test("size", async (t) => {
  for (const [imports, budget] of budgets) {
    const stdin = { contents: `export ${imports} from "cellcast";`, resolveDir: root };
    const [{ contents, text }] = (await build({ stdin, bundle: true, minify: true, format: "esm", write: false })).outputFiles;
    const size = gzipSync(contents, { level: 9 }).length;
    t.diagnostic(`${imports}: ${size} bytes, minified and gzipped`);
    assert.ok(size <= budget, `${imports} takes ${size} bytes`);
    assert.doesNotMatch(text, /\beval\b|\bFunction\(/);
  }
});

/** Stands in for a page on which the right arrow is held, until the sprite is further than a client goes with no answer from its server. */
const page = (origin: string, ws: string): string => `
  globalThis.location = new URL(${JSON.stringify(origin)});
  globalThis.WebSocket = (await import(${JSON.stringify(ws)})).WebSocket;
  globalThis.addEventListener = (type, listener) => type === "keydown" && listener({ key: "ArrowRight" });
  globalThis.requestAnimationFrame = (frame) => setTimeout(() => frame(performance.now()), 16);
  const fillText = (text, x) => {
    if (x < 310 + 20 * 10) return;
    console.log(text, "has walked 10 metres");
    process.exit();
  };
  globalThis.document = { querySelector: () => ({ getContext: () => ({ clearRect() {}, fillRect() {}, fillText }) }) };
  await import("./main.js");
`;

// TS-14: packed, and installed in an empty project, the client compiles and runs the manual's program.
test("the manual's program", async (t) => {
  const project = mkdtempSync(join(tmpdir(), "cellcast-"));
  t.after(rmSync.bind(undefined, project, { recursive: true }));
  const run = async (program: string, ...args: string[]): Promise<string> =>
    (await promisify(execFile)(program, args, { cwd: project, timeout: 300_000 })).stdout.trim();

  // The other tests are reading dist, which packing would otherwise build again.
  const tarball = await run("npm", "pack", "--ignore-scripts", "--silent", root);
  writeFileSync(join(project, "package.json"), '{ "type": "module" }');
  await run("npm", "install", "--prefer-offline", "--no-audit", "--no-fund", `./${tarball}`);
  cpSync(join(root, "manual"), project, { recursive: true });
  await run(process.execPath, join(root, "node_modules/typescript/bin/tsc"), "--noEmit", "false");

  const origin = await start(t, "stroll", "-address", "127.0.0.1:0").read();
  writeFileSync(join(project, "page.js"), page(origin, new URL("../node_modules/ws/wrapper.mjs", import.meta.url).href));
  assert.equal(await run(process.execPath, "--disallow-code-generation-from-strings", "page.js"), "Sailor has walked 10 metres");
});
