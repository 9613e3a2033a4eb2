// A reverse proxy on loopback that serves Spoor under a sub-path, WebSockets included.

import { once } from "node:events";
import http from "node:http";

/** Serves `upstream` under `prefix`, such as `/factorio/map`, and answers 404 to all else. A function picks it by request. */
export async function startProxy(upstream, prefix) {
  const sockets = new Set();

  function forward({ url, method, headers }) {
    const rest = url.slice(prefix.length);
    if (!url.startsWith(prefix) || !/^($|[/?])/.test(rest)) return null;
    const { hostname, port } = new URL(typeof upstream === "function" ? upstream({ url }) : upstream);
    return http.request({ hostname, port, method, headers, agent: false, path: rest.replace(/^\/?/, "/") });
  }

  const server = http.createServer((request, response) => {
    const outgoing = forward(request);
    if (!outgoing) return response.writeHead(404).end();
    outgoing.on("response", (answer) => answer.pipe(response.writeHead(answer.statusCode, answer.headers)));
    outgoing.on("error", () => response.destroy());
    request.pipe(outgoing);
  });

  server.on("upgrade", (request, socket) => {
    const outgoing = forward(request);
    if (!outgoing) return socket.destroy();
    outgoing.on("upgrade", (answer, peer, head) => {
      const headers = Object.entries(answer.headers).map(([name, value]) => `${name}: ${value}\r\n`);
      socket.write(`HTTP/1.1 101 Switching Protocols\r\n${headers.join("")}\r\n`);
      socket.write(head);
      socket.pipe(peer).pipe(socket);
      socket.on("close", () => peer.destroy());
      peer.on("error", () => socket.destroy());
    });
    for (const event of ["response", "error"]) outgoing.on(event, () => socket.destroy());
    socket.on("error", () => outgoing.destroy());
    outgoing.end();
  });

  server.on("connection", (socket) => sockets.add(socket.on("close", () => sockets.delete(socket))));
  await once(server.listen(0, "127.0.0.1"), "listening");
  return {
    url: `http://127.0.0.1:${server.address().port}${prefix}`,
    async close() {
      server.close();
      for (const socket of sockets) socket.destroy();
      await once(server, "close");
    },
  };
}
