import { once } from 'node:events';
import { readFileSync } from 'node:fs';
import { request } from 'node:http';
import { createServer } from 'node:https';
import { pipeline } from 'node:stream';
import { certificateIn } from '../../provisioning/endpoint/certificate.ts';

/** A reverse proxy that ends TLS, and takes the `ports` on loopback in turn. */
export async function startLoadBalancer(folder) {
  const { cert, key } = await certificateIn(folder, 'balancer', { PATH: process.env.PATH });
  const server = createServer({ cert: readFileSync(cert.file), key: readFileSync(key.file) });
  let turn = 0;
  const balancer = {
    ca: cert,
    url: '',
    ports: [],
    passesWebSockets: true,
    /** The open WebSockets, by machine name. */
    open: new Map(),
    stop() {
      for (const { cut } of balancer.open.values()) cut();
      server.close().closeAllConnections();
    },
  };
  const forward = ({ method, url }, headers) =>
    request({
      host: '127.0.0.1',
      port: balancer.ports[turn++ % balancer.ports.length],
      method,
      path: url,
      headers,
      agent: false,
    });
  const headOf = ({ statusCode, statusMessage, headers }) => {
    const lines = Object.entries(headers).filter(([name]) => name !== 'transfer-encoding');
    return [`HTTP/1.1 ${statusCode} ${statusMessage}`, ...lines.map((pair) => pair.join(': ')), '', ''].join('\r\n');
  };

  server.on('request', (incoming, outgoing) => {
    const inner = forward(incoming, incoming.headers).on('error', () => outgoing.destroy());
    inner.on('response', (reply) => reply.pipe(outgoing.writeHead(reply.statusCode, reply.headers)));
    incoming.pipe(inner);
  });
  server.on('upgrade', (incoming, outer) => {
    const { upgrade: _upgrade, connection: _connection, ...plain } = incoming.headers;
    const inner = forward(incoming, balancer.passesWebSockets ? incoming.headers : plain).end();
    for (const each of [inner, outer]) each.on('error', () => outer.destroy());
    inner.on('response', (reply) => outer.write(headOf(reply)) && reply.pipe(outer));
    inner.on('upgrade', (reply, socket, head) => {
      const name = incoming.url.split('/').at(-2);
      const connection = { port: socket.remotePort, cut: () => outer.destroy() };
      balancer.open.set(name, connection);
      outer.write(Buffer.concat([Buffer.from(headOf(reply)), head]));
      pipeline(outer, socket, outer, () => balancer.open.get(name) === connection && balancer.open.delete(name));
    });
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  balancer.url = `https://127.0.0.1:${server.address().port}/muster`;
  return balancer;
}
