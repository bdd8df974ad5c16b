// The page's script. Preact builds nodes and never parses markup, so whatever is in the content stays text.

import { render } from 'preact';
import type { Content } from '../content.ts';
import { modelOf } from '../views/model.ts';
import { App } from './app.tsx';

async function readContent(): Promise<Content> {
  const text = atob(document.getElementById('content')?.textContent ?? '');
  const bytes = new Uint8Array(text.length);
  for (let at = 0; at < text.length; at++) bytes[at] = text.charCodeAt(at);
  const stream = new Blob([bytes]).stream().pipeThrough(new DecompressionStream('gzip'));
  return new Response(stream).json();
}

const content = await readContent();
const model = modelOf(content);
const root = document.getElementById('page') as HTMLElement;
root.replaceChildren();
render(<App content={content} model={model} />, root);
