// A session outlives its transport. When that fails or stops answering, the client dials again while it still listens on
// the old one, and asks the server to move the session to the new one.

import { isSessionPacket } from "../link/link.js";
import { BitWriter, concat } from "../wire/bits.js";
import { CloseError } from "../wire/errors.js";
import { hmac, sha256 } from "../wire/sha256.js";
import type { Transport } from "../wire/transport.js";
import type { Connection } from "./connection.js";
import type { Core } from "./core.js";

/** How overdue an acknowledgement is, beyond two ticks, when the session counts as interrupted. */
const interruptAfter = 300;
const requestInterval = 100;
/** How many attempts must be refused to end a session whose old connection is silent but still open. */
const leastRefusals = 3;
const resumeSignal = 0x0c;
const answerSignal = 0x10;

/** A new transport that the session has yet to move to. */
interface Attempt {
  readonly transport: Transport;
  /** The request, once it has connected. */
  request?: Uint8Array;
  askAt: number;
  deadline: number;
}

export interface Outage {
  readonly error: CloseError;
  readonly began: number;
  attempt: Attempt | undefined;
  /** The earliest time for the next dial, and the pause after that one. */
  dialAt: number;
  pause: number;
  /** How long an attempt has to connect, and at most to be answered. A dial can hang on a network that the machine has left. */
  patience: number;
  /** Whether any request has been sent, so that the server may have hung up in order to move the session. */
  hasAsked: boolean;
  refusals: number;
}

export function isResumeAnswer(datagram: Uint8Array): boolean {
  return datagram.length === 2 && datagram[0] === answerSignal && datagram[1] <= 1;
}

/** Reports whether the server has ended the transport's connection, other than to move the session. */
export function wasHungUpOn({ lost, outage }: Connection): boolean {
  return lost?.remote === true && !outage?.hasAsked;
}

function resumeRequest(key: Uint8Array, attempt: number): Uint8Array {
  const signed = concat(Uint8Array.of(resumeSignal), sha256(key).subarray(0, 8), new BitWriter().bits(attempt, 32).take());
  return concat(signed, hmac(key, signed).subarray(0, 16));
}

/**
 * Begins, continues or ends a connection's interruption, and returns why the session cannot go on, if so.
 * If the session moves, `inbox` has what has come by the new transport.
 */
export function tendOutage(core: Core, connection: Connection, inbox: Uint8Array[]): CloseError | undefined {
  const { link, key, lost } = connection;
  if (!key || (connection === core.current && core.released)) {
    connection.abandonAttempt();
    return lost;
  }
  connection.abandonRedial();
  const isCutOff = lost !== undefined || link.flights.overdue(core.time.elapsed) > interruptAfter + 2 * connection.interval;
  if (!isCutOff && !connection.outage?.attempt?.request) {
    // The old connection answers, and no request is on its way that would end it.
    connection.abandonAttempt();
    connection.outage = undefined;
    return undefined;
  }
  link.isSuspended ||= isCutOff;
  connection.outage ??= {
    error: lost ?? new CloseError("timeout"), began: core.time.passed, attempt: undefined,
    dialAt: 0, pause: 250, patience: 2000 + Math.min(8 * link.flights.roundTrip, 2000), hasAsked: false, refusals: 0,
  };
  return tendAttempt(core, connection, connection.outage, key, inbox);
}

function tendAttempt(core: Core, connection: Connection, outage: Outage, key: Uint8Array, inbox: Uint8Array[]): CloseError | undefined {
  const now = core.time.elapsed;
  if (!outage.attempt && now < outage.dialAt) return undefined;
  if (!outage.attempt) {
    connection.attempts++;
    outage.attempt = { transport: core.dial(connection.target), askAt: 0, deadline: now + outage.patience };
    outage.dialAt = now + outage.pause;
    outage.pause = Math.min(2 * outage.pause, 1000);
  }
  const { attempt } = outage;
  const { transport } = attempt;
  const came: Uint8Array[] = [];
  transport.receive(came);
  if (transport.open && !attempt.request) {
    attempt.request = resumeRequest(key, connection.attempts);
    // An answer takes one round trip, which the dial has bounded.
    const dialTime = now - (attempt.deadline - outage.patience);
    attempt.deadline = now + Math.min(outage.patience, 4000 + dialTime);
  }

  // Data stands for an answer that was lost, since a server sends none on a connection until that has a session.
  const answer = came.find((datagram) => isSessionPacket(datagram) || isResumeAnswer(datagram));
  if (answer && (isSessionPacket(answer) || answer[1] === 1)) {
    if (!connection.lost) connection.transport?.close();
    Object.assign(connection, { transport, lost: undefined, outage: undefined });
    connection.link.resume(now);
    inbox.push(...came);
  } else if (answer) {
    // A refusal has no proof, and may be another server's, so it does not end a connection that may yet come back.
    connection.abandonAttempt();
    const isGone = ++outage.refusals >= leastRefusals && connection.silence(now) > core.settings.timeout;
    return connection.lost ?? (isGone ? outage.error : undefined);
  } else if (transport.error) {
    connection.abandonAttempt();
    // A server that has hung up and cannot be dialled is gone.
    if (transport.error.reason === "refused" || (!attempt.request && wasHungUpOn(connection))) return connection.lost;
  } else if (now > attempt.deadline) {
    outage.patience *= 2;
    connection.abandonAttempt();
  } else if (attempt.request && now >= attempt.askAt) {
    attempt.askAt = now + requestInterval;
    outage.hasAsked = true;
    transport.send(attempt.request);
  }
  return undefined;
}
