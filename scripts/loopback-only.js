// Preload with `node --import` to keep a server that names no host, such as server-everything, off the network.
import { Server } from 'node:net';

const { listen } = Server.prototype;

Server.prototype.listen = function (port, ...rest) {
  const namesNoHost = typeof port !== 'object' && typeof rest[0] !== 'string';
  return namesNoHost ? listen.call(this, port, '127.0.0.1', ...rest) : listen.call(this, port, ...rest);
};
