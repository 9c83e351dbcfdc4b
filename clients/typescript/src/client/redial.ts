// Until its challenge has come, a connection has no session to resume, and nothing to lose by starting afresh. So one that
// is stuck, as after a change of address, dials again. It still listens on the old transport until the new one connects.

import { Link } from "../link/link.js";
import { CloseError } from "../wire/errors.js";
import type { Connection } from "./connection.js";
import { Phase } from "./connection.js";
import type { Core } from "./core.js";

const patience = 2000;
/** The pause after a transport has failed. */
const pause = 250;
/** How overdue an acknowledgement is when a connection that has said hello counts as stuck. */
const unansweredHello = 1000;

/** Reports whether it is time for another dial. Each wait is twice the last, in case the path is only slow. */
function isStuck({ redial, phase, lost, link, connectedAt }: Connection, now: number): boolean {
  const waited = (now - Math.max(redial.dialledAt, connectedAt)) / 2 ** redial.count;
  // A dial fetches a token, and may try WebTransport before a WebSocket.
  if (phase === Phase.Dialling) return waited > 2 * patience;
  if (!lost) return waited > patience && link.flights.overdue(now) > unansweredHello;
  return waited > (redial.transport ? patience : pause);
}

/** Tends a connection that has no challenge yet, and returns why it cannot go on, if so. It calls `greet` on starting afresh. */
export function tendRedial(core: Core, connection: Connection, greet: () => void): CloseError | undefined {
  const { redial, lost } = connection;
  const now = core.time.elapsed;
  // The dial has failed, or the server has turned the connection away.
  if (lost && (connection.phase === Phase.Dialling || lost.remote)) return lost;
  if (isStuck(connection, now)) {
    connection.abandonRedial();
    Object.assign(redial, { transport: core.dial(connection.target), count: redial.count + 1, dialledAt: now });
  }
  const { transport } = redial;
  transport?.receive([]);
  if (transport?.error) {
    // If the dial has worked, the network has cut this connection too, and another may last.
    const wasCut = transport.open && !transport.error.remote;
    connection.abandonRedial();
    return wasCut ? undefined : lost;
  }
  if (!transport?.open) return undefined;

  if (connection.phase === Phase.Dialling) {
    connection.connectedAt = now;
  } else {
    // A server that was only slow need not keep a place for the old connection.
    connection.link.close(now, new CloseError("left"));
    connection.link.abort(connection.output);
  }
  if (!lost) connection.transport?.close();
  // The silence goes on, so that a server which takes connections and answers none still times out.
  const link = new Link(now - connection.silence(now));
  link.refusesState = connection.link.refusesState;
  redial.transport = undefined;
  Object.assign(connection, { link, transport, phase: Phase.Greeting, lost: undefined });
  greet();
  return undefined;
}
