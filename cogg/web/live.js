// A subject's event stream. It is read with fetch, since an EventSource cannot send the token.

import { request } from "./api.js";

const SILENCE = 45_000; // without even a keep-alive, after which the connection counts as lost
const LONGEST_PAUSE = 5_000;

// A browser allows six connections to a server, so of the hidden tabs only the last one seen keeps its stream.
const tabs = new BroadcastChannel("cogg");

/** Calls `onEvent(class, payload)` and `onChange(error, or nothing once connected)` until the signal aborts. */
export async function follow(path, signal, onEvent, onChange) {
  let connection;
  let yielded = false;
  tabs.addEventListener("message", () => (yielded = document.hidden) && connection.abort(), { signal });
  document.addEventListener("visibilitychange", () => document.hidden || tabs.postMessage("seen"), { signal });
  signal.addEventListener("abort", () => connection.abort());
  tabs.postMessage("seen");

  for (let pause = 250; !signal.aborted; pause = Math.min(2 * pause, LONGEST_PAUSE)) {
    connection = new AbortController();
    if (!(yielded &&= document.hidden)) {
      let lost = new Error("The stream ended.");
      try {
        let first = true;
        for await (const [name, payload] of frames(path, connection)) {
          if (first) onChange();
          [first, pause] = [false, 250];
          onEvent(name, payload);
        }
      } catch (error) {
        lost = error;
      }
      if (!(signal.aborted || yielded)) onChange(lost);
    }
    await new Promise((resolve) => setTimeout(resolve, yielded ? 250 : pause));
  }
}

async function* frames(path, connection) {
  const response = await request(path, { signal: connection.signal });
  const reader = response.body.pipeThrough(new TextDecoderStream()).getReader();
  for (let unread = ""; ;) {
    const watchdog = setTimeout(() => connection.abort(), SILENCE);
    const { value, done } = await reader.read().finally(() => clearTimeout(watchdog));
    if (done) return;
    const whole = (unread + value).split("\n\n");
    unread = whole.pop();
    for (const frame of whole) {
      const data = frame.split("\n").find((line) => line.startsWith("data:"));
      const event = data && JSON.parse(data.slice("data:".length));
      if (event) yield [event.class, event.payload];
    }
  }
}
