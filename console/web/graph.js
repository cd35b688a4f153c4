import { html, svg } from './dom.js';
import { count, gateHolds, perSecond, percent, short } from './format.js';

const width = 184;
const height = 66;
const across = 256;
const down = 84;
const stacked = 96;
// A plan with more columns than this is folded.
const columns = 4;

const clip = (text, most) => ([...text].length > most ? `${[...text].slice(0, most - 1).join('')}…` : text);

// label splits a line of EXPLAIN into what kind of node it is, and what it works on.
function label(node) {
  if (node.Source) return [`${node.Source.Dimension ? 'Dimension' : 'Source'} · ${node.Source.Connector || 'stored'}`, node.Source.Table];
  const title = node.Title.replace(/ \[.*\]$/, '');
  const [, kind, rest] = title.match(/^(Filter|Project|Sort|Limit|Values),? (.*)$/s) ?? [title, title, node.Details?.[0]];
  return [kind, node.Join?.Dimension ?? rest ?? ''];
}

function note(node) {
  if (node.Source?.Stuck) return ['bad', `${node.Source.Stuck} stuck`];
  if (node.Source?.Lag) return ['info', `lag ${short(node.Source.Lag)}`];
  if (node.Join?.Waiting) return [gateHolds(node.Join) ? 'warn' : 'plain', `${short(node.Join.Waiting)} held`];
  return ['plain', ''];
}

function box({ x, y, kind, name, rows, remark: [tone, remark], tip, end }) {
  return svg(`g.node.${tone}.${end ? 'end' : ''}`, { transform: `translate(${x} ${y})` },
    svg('title', tip),
    svg('rect', { width, height, rx: 9 }),
    svg('text.kind', { x: 12, y: 19 }, clip(kind, 25)),
    svg('text.name', { x: 12, y: 37 }, clip(name, 19)),
    svg('text.rows', { x: 12, y: 55 }, `${short(rows)} rows`),
    svg('text.remark', { x: width - 10, y: 55 }, remark));
}

function edge(from, to, offset, rate) {
  const group = (...parts) => svg(`g.edge.${rate > 0 ? 'flowing' : ''}`, parts);
  if (from.x === to.x) {
    const [x, top, tip] = [from.x + width / 2, from.y + height, to.y];
    return group(
      svg('path', { d: `M${x} ${top}V${tip - 5}` }),
      svg('polygon', { points: `${x},${tip} ${x - 4},${tip - 7} ${x + 4},${tip - 7}` }),
      svg('text', { x: x + 10, y: top + 18 }, perSecond(rate)));
  }
  const [x1, y1, x2, y2] = [from.x + width, from.y + height / 2, to.x - 5, to.y + height / 2 + offset];
  const middle = (x1 + x2) / 2;
  return group(
    svg('path', { d: `M${x1} ${y1}C${middle} ${y1} ${middle} ${y2} ${x2} ${y2}` }),
    svg('polygon', { points: `${x2 + 5},${y2} ${x2 - 2},${y2 - 4} ${x2 - 2},${y2 + 4}` }),
    svg('text', { x: x1 + 7, y: y1 > y2 + 20 ? y1 + 17 : y1 - 8 }, perSecond(rate)));
}

// layOut places the nodes of a tree. Folded, a filter or a projection goes under its input, and not to its right.
function layOut(nodes, folded) {
  const inputs = nodes.map(() => []);
  const under = (i) => folded && i >= 0 && /^(Filter|Project) /.test(nodes[i].Title);
  const depths = [];
  nodes.forEach(({ Parent: parent }, i) => {
    inputs[parent]?.push(i);
    depths[i] = (depths[parent] ?? 0) + (under(parent) ? 0 : 1);
  });
  const deepest = Math.max(...depths);
  const places = [];
  const free = [];
  const place = (i) => {
    const ys = inputs[i].map(place);
    const wanted = under(i) ? ys[0] + stacked : ((ys[0] ?? 0) + (ys.at(-1) ?? 0)) / 2;
    const y = Math.max(wanted, free[depths[i]] ?? 0);
    free[depths[i]] = y + down;
    places[i] = { x: (deepest - depths[i]) * across, y };
    return y;
  };
  const sink = { x: deepest * across, y: place(0) };
  return folded || deepest < columns ? { inputs, places, sink, deepest } : layOut(nodes, true);
}

// graph draws a job's plan, with the rows flowing to the right.
export function graph(job, rate) {
  const { inputs, places, sink, deepest } = layOut(job.Nodes, false);
  const edges = job.Nodes.map((node, i) => {
    const siblings = inputs[node.Parent]?.length ?? 1;
    return edge(places[i], places[node.Parent] ?? sink, (node.Port - (siblings - 1) / 2) * Math.min(18, 48 / siblings), rate(i, 'rows'));
  });
  const boxes = job.Nodes.map((node, i) => {
    const [kind, name] = label(node);
    const tip = [node.Title, ...(node.Details ?? []), `rows since the job last started: ${count(node.Rows)}`,
      `busy: ${percent(rate(i, 'busy') ?? 0, 1000)} of a core`].join('\n');
    return box({ ...places[i], kind, name, rows: node.Rows, remark: note(node), tip, end: node.Source });
  });
  boxes.push(box({
    ...sink, kind: job.Connector ? `Sink · ${job.Connector}` : 'Materialized view', name: job.Target,
    rows: job.Emitted, remark: ['plain', ''], tip: `${job.Target}\nrows in all: ${count(job.Emitted)}`, end: true,
  }));
  const size = { width: sink.x + width + 4, height: Math.max(...places.map((p) => p.y)) + height + 4 };
  return html('div.scroll', svg(`svg.graph.${deepest <= columns ? 'fitted' : ''}`,
    { ...size, viewBox: `-2 -2 ${size.width} ${size.height}`, role: 'img', 'aria-label': 'The plan of the job' }, edges, boxes));
}
