// Steps clients and a real Go server together, on a simulated network and in simulated time.

import assert from "node:assert/strict";
import type { TestContext } from "node:test";
import type { ClientOptions, Transport } from "cellcast";
import { Client, CloseError } from "cellcast";
import { schema } from "../generated/harbour.js";
import type { Program } from "./process.js";
import { start } from "./process.js";
import { seeded } from "./vectors.js";

const tickInterval = 33.333333;

/** A datagram, or with no data a connection that opens or ends. */
interface Event {
  conn: number;
  data: string | null;
}

interface Answer {
  events: Event[];
  moves: Record<"Moves" | "Corrections" | "Forced", number>;
  bought: number;
}

/** The conditions in each direction. Times are in milliseconds. */
export interface Conditions {
  loss: number;
  latency: number;
  jitter: number;
}

export const poor: Conditions = { loss: 0.05, latency: 60, jitter: 30 };

export class Harbour {
  now = 0;
  frameLength = 1000 / 60;
  /** The server's counters as of its last tick. */
  server: Omit<Answer, "events"> = { moves: { Moves: 0, Corrections: 0, Forced: 0 }, bought: 0 };
  /** What the server is to do in its next tick. */
  command = "";
  readonly errors: unknown[] = [];
  readonly #clients: Client[] = [];
  readonly #transports: { error: CloseError | undefined }[] = [];
  readonly #program: Program;
  readonly #random: () => number;
  #up: (Event & { at: number })[] = [];
  #down: (Event & { at: number })[] = [];
  #nextTick = 0;
  /** The connections up to this one carry nothing more. */
  #lastSilenced = 0;

  constructor(t: TestContext, public conditions = poor, seed = 1) {
    this.#program = start(t, "harbour");
    this.#random = seeded(seed);
  }

  addClient(options: ClientOptions = {}): Client {
    const client = new Client(schema, () => this.#dial(), { background: false, onError: (error) => this.errors.push(error), ...options });
    this.#clients.push(client);
    return client;
  }

  /** Connects a client, and steps until it has a pawn. */
  async join(client: Client): Promise<void> {
    client.connect().catch((error: unknown) => this.errors.push(error));
    await this.until(() => client.player.pawn !== undefined);
  }

  /** Silences the open connections, as a new address does. Later dials work. */
  changeAddress(): void {
    this.#lastSilenced = this.#transports.length;
  }

  /** Steps for a time. `frame` runs between the clients' receiving and their sending. */
  async run(milliseconds: number, frame?: () => void): Promise<void> {
    for (const end = this.now + milliseconds; this.now < end; ) await this.#step(frame);
  }

  async until(condition: () => boolean, frame?: () => void): Promise<void> {
    for (const end = this.now + 120_000; !condition(); ) {
      assert.ok(this.now < end, `it never came about that ${String(condition)}`);
      await this.#step(frame);
    }
  }

  async #step(frame?: () => void): Promise<void> {
    this.now += this.frameLength;
    for (; this.#nextTick <= this.now; this.#nextTick += tickInterval) {
      const events = this.#up.filter(({ at }) => at <= this.#nextTick);
      this.#up = this.#up.filter(({ at }) => at > this.#nextTick);
      this.#program.write(JSON.stringify({ events, command: this.command }));
      this.command = "";
      const answer = JSON.parse(await this.#program.read()) as Answer;
      this.server = answer;
      for (const event of answer.events) this.#carry(this.#down, event, this.#nextTick);
    }
    for (const client of this.#clients) client.receive(this.now);
    frame?.();
    for (const client of this.#clients) client.send();
  }

  #carry(queue: (Event & { at: number })[], event: Event, now: number): void {
    const { loss, latency, jitter } = this.conditions;
    if (event.conn <= this.#lastSilenced) return;
    if (event.data === null || this.#random() >= loss) queue.push({ ...event, at: now + latency + jitter * (event.data === null ? 1 : this.#random()) });
  }

  #dial(): Transport {
    const conn = this.#transports.length + 1;
    const transport = {
      open: true,
      error: undefined as CloseError | undefined,
      receive: (into: Uint8Array[]) => {
        const due = this.#down.filter((event) => event.conn === conn && event.at <= this.now);
        this.#down = this.#down.filter((event) => !due.includes(event));
        for (const { data } of due) {
          if (data === null) transport.error = new CloseError("transport", "", true);
          else into.push(new Uint8Array(Buffer.from(data, "base64")));
        }
      },
      send: (datagram: Uint8Array) => {
        assert.ok(datagram.length <= 1200);
        this.#carry(this.#up, { conn, data: Buffer.from(datagram).toString("base64") }, this.now);
      },
      close: () => undefined,
    };
    this.#transports.push(transport);
    this.#up.push({ conn, data: null, at: this.now });
    return transport;
  }
}
