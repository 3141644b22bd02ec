// Events kept on disk until the daemon takes them. docs/events.md describes the format.

import { randomBytes } from "node:crypto";
import { mkdirSync, readdirSync, renameSync, writeFileSync } from "node:fs";
import { mkdir, readdir, rename, stat, writeFile } from "node:fs/promises";
import { join } from "node:path";

import { withheld } from "./exclusions.mjs";

const FOLDER = { recursive: true, mode: 0o700 };
const FILE = { flag: "wx", mode: 0o600, flush: true };

export class Spool {
  #home;
  #folder;
  #stamp = 0n;

  constructor(home) {
    this.#home = home;
    this.#folder = join(home, "spool");
  }

  /** The names of its files, oldest first. */
  async waiting() {
    return spooled(await readdir(this.#folder).catch(() => []));
  }

  /** For how long the oldest file has waited, or 0. */
  async ageMs() {
    const [oldest] = await this.waiting();
    const file = oldest && (await stat(join(this.#folder, oldest)).catch(() => null));
    return file ? Date.now() - file.mtimeMs : 0;
  }

  async write(events) {
    await mkdir(this.#folder, FOLDER);
    const { draft, file, content } = this.#plan(events, await readdir(this.#folder));
    await writeFile(draft, content, FILE);
    await rename(draft, file);
  }

  /** For a process that is exiting, and will run no more callbacks. */
  writeSync(events) {
    mkdirSync(this.#folder, FOLDER);
    const { draft, file, content } = this.#plan(events, readdirSync(this.#folder));
    writeFileSync(draft, content, FILE);
    renameSync(draft, file);
  }

  /** The name sorts after every waiting file, even if the clock was set back. */
  #plan(events, names) {
    const stamps = spooled(names).map((name) => BigInt(/^\d+(?=-)/.exec(name)?.[0] ?? 0));
    const clock = BigInt(Date.now()) * 1_000_000n;
    this.#stamp = [clock, ...stamps].reduce((latest, stamp) => (stamp > latest ? stamp : latest), this.#stamp) + 1n;
    const name = `${String(this.#stamp).padStart(20, "0")}-${randomBytes(4).toString("hex")}.json`;
    const content = JSON.stringify({ version: 1, events: withheld(this.#home, events) });
    return { draft: join(this.#folder, `.${name}`), file: join(this.#folder, name), content };
  }
}

function spooled(names) {
  return names.filter((name) => name.endsWith(".json") && !name.startsWith(".")).sort();
}
