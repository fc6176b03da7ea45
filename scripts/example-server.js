// A real MCP server to try Pinfold on, at http://127.0.0.1:3001/mcp.
import './loopback-only.js';

process.env.PORT ??= '3001';
process.argv[2] = 'streamableHttp';
// It narrates every request.
console.log = () => {};
await import('@modelcontextprotocol/server-everything/dist/index.js');
