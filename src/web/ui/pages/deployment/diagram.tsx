import { useEffect, useLayoutEffect, useMemo, useRef, useState } from 'preact/hooks';
import { useLocation } from 'preact-iso/router';
import type { DeploymentBody, DiagramEdge, DiagramNode } from '../../../api/deployment/schema.ts';
import { Empty, Loading } from '../../components/states.tsx';
import { counted } from '../../numbers.ts';
import { pathOf } from './view.ts';

/** A wider diagram scrolls, since smaller text cannot be read. */
const SMALLEST_SCALE = 0.85;

/** dagre can take minutes over several hundred long edges, and nobody could follow them. */
const MOST_LINKS = 120;

/** SVG text does not wrap. The end of a path says the most. */
const shortened = (text: string, most: number) => (text.length > most ? `…${text.slice(1 - most)}` : text);

function countsOf({ machines, resources }: DiagramNode): string {
  const counts = [machines > 0 && counted(machines, 'machine'), resources > 0 && counted(resources, 'resource')];
  return counts.filter(Boolean).join(', ') || 'No resources';
}

/** Names the nodes on the other end of a node's edges, each with the outputs that pass between them. */
export function wiringOf(path: string, edges: DiagramEdge[] | null): string[] {
  const sentence = (start: string, here: 'from' | 'to', there: 'from' | 'to') => {
    const others = (edges ?? [])
      .filter((edge) => edge[here] === path)
      .map((edge) => {
        const via = edge.via.filter((each) => each !== 'depends_on');
        return via.length > 0 ? `${edge[there]} (${via.join(', ')})` : edge[there];
      });
    return others.length > 0 ? [`${start} ${others.join(', ')}`] : [];
  };
  return [...sentence('Depends on', 'to', 'from'), ...sentence('Needed by', 'from', 'to')];
}

/** All that the picture says of a node, for a screen reader. */
function descriptionOf(node: DiagramNode, edges: DiagramEdge[] | null): string {
  const drift = node.findings > 0 && counted(node.findings, 'drift finding');
  return [`${node.path}, ${node.kind}`, countsOf(node), drift, ...wiringOf(node.path, edges)]
    .filter(Boolean)
    .join('. ');
}

function linksOf({ nodes, edges }: DeploymentBody) {
  const wires = (edges ?? []).map(({ from, to, via: [first = '', ...others] }) => {
    const label = shortened(first, 18) + (others.length > 0 ? ` +${others.length}` : '');
    return { from, to, label, isWire: true };
  });
  const parts = nodes
    .filter(({ path }) => path.includes('.'))
    .map(({ path }) => ({ from: path.replace(/\.[^.]+$/, ''), to: path, label: 'contains', isWire: false }));
  return [...wires, ...parts];
}

export function Diagram({ deployment, chosen }: { deployment: DeploymentBody; chosen?: string }) {
  const { name, nodes, edges } = deployment;
  const { route } = useLocation();
  const frame = useRef<HTMLDivElement>(null);
  const [room, setRoom] = useState(0);
  const [engine, setEngine] = useState<typeof import('./layout.ts') | 'failed'>();
  useEffect(() => {
    import('./layout.ts').then(setEngine, () => setEngine('failed'));
  }, []);
  useLayoutEffect(() => {
    const observer = new ResizeObserver(([entry]) => setRoom(Math.floor(entry?.contentRect.width ?? 0)));
    if (frame.current) observer.observe(frame.current);
    return () => observer.disconnect();
  }, []);

  const allLinks = linksOf(deployment);
  const [paths, links] = [nodes.map(({ path }) => path), allLinks.length > MOST_LINKS ? [] : allLinks];
  const drawn = useMemo(
    () => typeof engine === 'object' && room > 0 && engine.layOut(paths, links, room / SMALLEST_SCALE),
    [engine, room, JSON.stringify([paths, links])],
  );

  function picture() {
    if (engine === 'failed') return <Empty title="The diagram did not load">Reload the page to try again.</Empty>;
    if (!drawn) return <Loading what="the diagram" />;
    const { width, height, box, boxes, lines } = drawn;
    const scale = Math.max(SMALLEST_SCALE, Math.min(1, room / width));
    return (
      // biome-ignore lint/a11y/useSemanticElements: an SVG cannot be a fieldset
      <svg
        role="group"
        aria-label={`Nodes of ${name}`}
        viewBox={`0 0 ${width} ${height}`}
        width={width * scale}
        height={height * scale}
      >
        <marker id="diagram-arrow" viewBox="0 0 8 8" refX="8" refY="4" markerWidth="6" markerHeight="6" orient="auto">
          <path d="M0,0 L8,4 L0,8 z" />
        </marker>
        {lines.map(({ from, to, curve, label, isWire, x, y, labelWidth }) => (
          <g key={`${from} ${to}`} class="diagram-edge" data-chosen={chosen === from || chosen === to} aria-hidden>
            <path d={curve} class={isWire ? 'wire' : 'part'} />
            <rect x={x - labelWidth / 2 - 2} y={y - 8} width={labelWidth + 4} height="16" rx="4" />
            <text x={x} y={y}>
              {label}
            </text>
          </g>
        ))}
        {boxes.map(({ path, x, y }) => {
          const node = nodes.find((each) => each.path === path);
          if (!node) return null;
          const href = pathOf(name, { node: path === chosen ? undefined : path });
          // The router follows only HTML links.
          const choose = (event: MouseEvent) => {
            if (event.ctrlKey || event.metaKey) return;
            event.preventDefault();
            route(href);
          };
          return (
            <a
              key={path}
              class="diagram-node"
              href={href}
              aria-label={descriptionOf(node, edges)}
              aria-current={path === chosen}
              data-drifted={node.findings > 0}
              onClick={choose}
            >
              <title>{path}</title>
              <g transform={`translate(${x} ${y})`}>
                <rect {...box} rx="8" />
                <text x="12" y="21" class="kind">
                  {node.kind}
                </text>
                {node.findings > 0 && (
                  <text x={box.width - 12} y="21" class="drift">
                    {counted(node.findings, 'finding')}
                  </text>
                )}
                <text x="12" y="43" class="name">
                  {shortened(path, 17)}
                </text>
                <text
                  x="12"
                  y="64"
                  class="counts"
                  {...(countsOf(node).length > 23 && { textLength: box.width - 24, lengthAdjust: 'spacingAndGlyphs' })}
                >
                  {countsOf(node)}
                </text>
              </g>
            </a>
          );
        })}
      </svg>
    );
  }
  return (
    <div ref={frame} class="diagram">
      {links !== allLinks && (
        <p class="muted small">There are too many arrows to draw. Choose a node to read its wiring.</p>
      )}
      {picture()}
    </div>
  );
}
