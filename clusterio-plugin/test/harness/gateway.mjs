// A proxy on loopback that notes each post to Spoor, and lets a test answer in its place.

import { once } from "node:events";
import http from "node:http";
import { buffer } from "node:stream/consumers";
import { gunzipSync } from "node:zlib";

/**
 * `gateway.answer(post, forward)` returns `{ status, body, headers }`, or nothing to cut the
 * connection. `gateway.stored` has the events of the posts that Spoor answered with 200.
 */
export async function startGateway(spoor) {
  const gateway = { posts: [], stored: [], mostInFlight: 0, answer: (post, forward) => forward() };
  let inFlight = 0;

  const server = http.createServer(async (request, response) => {
    gateway.mostInFlight = Math.max(gateway.mostInFlight, ++inFlight);
    const text = gunzipSync(await buffer(request)).toString();
    const headers = Object.entries(request.headers).filter(([name]) => /^(spoor-|authorization)/.test(name));
    const post = { text, producer: request.headers["spoor-producer"], sequence: +request.headers["spoor-sequence"] };
    gateway.posts.push(post);
    const answer = await gateway.answer(post, async (url = request.url) => {
      const upstream = await fetch(spoor.url + url, { method: "POST", headers, body: text });
      if (upstream.ok) gateway.stored.push(...text.trimEnd().split("\n").map((line) => JSON.parse(line)));
      return { status: upstream.status, body: await upstream.text() };
    });
    inFlight--;
    if (answer) response.writeHead(answer.status, answer.headers).end(answer.body);
    else response.destroy();
  });

  await once(server.listen(0, "127.0.0.1"), "listening");
  gateway.url = `http://127.0.0.1:${server.address().port}`;
  gateway.close = () => server.close().closeAllConnections();
  return gateway;
}
