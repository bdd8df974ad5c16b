// Stands in for Lambda's runtime: loads the handler in the working folder, and invokes it for each request.
import { createServer } from 'node:http';
import { json } from 'node:stream/consumers';
import { pathToFileURL } from 'node:url';

const [port, timeoutSeconds] = process.argv.slice(2).map(Number);
const { handler } = await import(pathToFileURL('index.mjs').href);

createServer(async (request, response) => {
  const endsAt = Date.now() + timeoutSeconds * 1000;
  const context = { awsRequestId: crypto.randomUUID(), getRemainingTimeInMillis: () => endsAt - Date.now() };
  response.setHeader('connection', 'close');
  try {
    response.end(JSON.stringify(await handler(await json(request), context)));
  } catch (error) {
    response.writeHead(500).end(error.stack);
  }
}).listen(port, '127.0.0.1', () => console.log('listening'));
