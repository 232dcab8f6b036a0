import { Graph, layout } from '@dagrejs/dagre';

const BOX = { width: 172, height: 78 };
const LABEL = { characterWidth: 6.7, height: 16 };
const GAP = 14;

type Point = { x: number; y: number };

interface Link {
  from: string;
  to: string;
  label: string;
}

/** A curve through the first and last points, which rounds the corners between them. */
function curveThrough(points: Point[]): string {
  const parts = points.map(({ x, y }, at) => {
    const next = points[at + 1];
    if (at === 0 || !next) return `${at === 0 ? 'M' : 'L'}${x},${y}`;
    const end = at === points.length - 2 ? next : { x: (x + next.x) / 2, y: (y + next.y) / 2 };
    return `Q${x},${y} ${end.x},${end.y}`;
  });
  return (points.length > 2 ? parts.slice(0, -1) : parts).join(' ');
}

function arrange<L extends Link>(paths: string[], links: L[], rankdir: 'LR' | 'TB') {
  const graph = new Graph().setGraph({ rankdir, nodesep: GAP, edgesep: 12, ranksep: 44, marginx: 4, marginy: 4 });
  for (const path of paths) graph.setNode(path, { ...BOX });
  for (const { from, to, label } of links)
    graph.setEdge(from, to, { width: label.length * LABEL.characterWidth, height: LABEL.height, labelpos: 'c' });
  layout(graph);
  const { width = 0, height = 0 } = graph.graph();
  return {
    box: BOX,
    width: width as number,
    height: height as number,
    /** In reading order, which is also the order of the Tab key. */
    boxes: paths
      .map((path) => ({ path, x: graph.node(path).x - BOX.width / 2, y: graph.node(path).y - BOX.height / 2 }))
      .sort((a, b) => (rankdir === 'LR' ? a.x - b.x || a.y - b.y : a.y - b.y || a.x - b.x)),
    lines: links.map((link) => {
      const { points, x, y }: Point & { points: Point[] } = graph.edge(link.from, link.to);
      return { ...link, curve: curveThrough(points), x, y, labelWidth: link.label.length * LABEL.characterWidth };
    }),
  };
}

function grid(paths: string[], room: number) {
  const [across, down] = [BOX.width + GAP, BOX.height + GAP];
  const columns = Math.max(1, Math.min(paths.length, Math.floor(room / across)));
  return {
    box: BOX,
    width: columns * across,
    height: Math.ceil(paths.length / columns) * down,
    boxes: paths.map((path, at) => ({
      path,
      x: (at % columns) * across + GAP / 2,
      y: Math.floor(at / columns) * down + GAP / 2,
    })),
    lines: [],
  };
}

/** Lays the nodes out from left to right if that fits in `room`, or else in the direction that is narrower. */
export function layOut<L extends Link>(paths: string[], links: L[], room: number) {
  if (links.length === 0) return grid(paths, room);
  const across = arrange(paths, links, 'LR');
  if (across.width <= room) return across;
  const down = arrange(paths, links, 'TB');
  return down.width < across.width ? down : across;
}
