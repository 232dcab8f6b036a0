/** Imports point down this list. Folders on one line may import each other. */
const LAYERS = [
  'cli',
  'sandbox',
  'web',
  'bot|worker',
  'chat|git-host|health',
  'features',
  'pipeline',
  'provisioning',
  'state',
  'jobs',
  'policy',
  'runs|deployments|notifications',
  'stacks',
  'clouds',
  'engines',
  'cards',
  'store|config|secrets|http',
  'lib',
];

const folders = (...names) => `^src/(${names.join('|')})/`;
const rule = (name, from, to) => ({ name, severity: 'error', from, to });

export default {
  forbidden: [
    ...LAYERS.slice(1).map((layer, at) =>
      rule('imports-point-down', { path: folders(layer) }, { path: folders(...LAYERS.slice(0, at + 1)) }),
    ),
    rule('no-circular', {}, { circular: true }),
    rule('every-folder-has-a-layer', {}, { path: '^src/', pathNot: folders(...LAYERS) }),
    rule('bot-imports-no-worker', { path: '^(src/bot|commands)/' }, { path: '^src/(worker/|features/.+/worker\\.ts)' }),
    rule('worker-imports-no-front-end', { path: folders('worker') }, { path: folders('bot', 'chat') }),
    rule('only-cli-imports-sandbox', { pathNot: folders('cli', 'sandbox') }, { path: folders('sandbox') }),
  ],
  options: {
    // TypeScript 7 has no JavaScript API to parse with.
    parser: 'swc',
    includeOnly: '^(src|commands)/',
    // Its swc parser cannot read JSX.
    exclude: '\\.(tsx|css)$',
  },
};
