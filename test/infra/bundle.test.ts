import { createServer } from 'node:http';
import { join } from 'node:path';
import { expect, it } from 'vitest';
import { bundle, ROOT } from '../../infra/bundle.ts';
import { tempFile } from '../rig/ashore.ts';
import { listenOnLoopback, output, tempDir } from '../rig/processes.ts';

it('refuses an import() of CommonJS, whose named exports a bundle would lose', async () => {
  const entry = tempFile('entry.ts', `await import(${JSON.stringify(join(ROOT, 'node_modules/yaml/dist/index.js'))});`);

  await expect(bundle(entry, tempDir())).rejects.toThrow(/entry\.ts has an import\(\) of .*yaml.*CommonJS/);
});

it("keeps the name and message of Parameter Store's errors, and tells a missing parameter from the others", async () => {
  const server = createServer(async (request, response) => {
    const { Name } = JSON.parse((await request.toArray()).join(''));
    response.writeHead(400).end(JSON.stringify({ __type: Name.slice(1), message: 'the cause' }));
  });
  const port = await listenOnLoopback(server);
  const from = (path: string) => JSON.stringify(join(ROOT, path));
  const program = `
    import { SSMClient } from ${from('node_modules/@aws-sdk/client-ssm/dist-es/index.js')};
    import { Parameters } from ${from('lib/clients/fleet/parameters.ts')};
    const parameters = new Parameters(new SSMClient({ endpoint: process.argv[2], maxAttempts: 1 }), '');
    for (const name of ['ParameterNotFound', 'ThrottlingException', 'AccessDeniedException'])
      console.log(await parameters.read(name).catch(String));`;
  const dir = tempDir();
  await bundle(tempFile('entry.ts', program), dir);

  const env = { AWS_REGION: 'us-east-1', AWS_ACCESS_KEY_ID: 'test', AWS_SECRET_ACCESS_KEY: 'test' };
  const printed = await output(process.execPath, [join(dir, 'index.mjs'), `http://127.0.0.1:${port}`], { env });

  expect(printed).toBe('undefined\nThrottlingException: the cause\nAccessDeniedException: the cause\n');
});
