import { html, svg } from './dom.js';
import { bytes, count, duration, gateHolds, percent, perSecond, short, tone, unknown } from './format.js';

export const card = (id, title, remark, ...body) =>
  html(`section.card.${id}`, html('header', html('h2', title), html('span.muted', remark)), body);

export const badge = (text, kind = tone(text)) => html(`span.badge.${kind}`, text);

// table takes its headings as text, with a leading > for a column of numbers.
function table(headings, rows) {
  const cell = (tag, value, i) => html(`${tag}.${headings[i][0] === '>' ? 'number' : ''}`, value);
  return html('div.scroll', html('table',
    html('thead', html('tr', headings.map((heading, i) => cell('th', heading.replace('>', ''), i)))),
    html('tbody', rows.map((row) => html('tr', row.map((value, i) => cell('td', value, i)))))));
}

// bar shows [tone, amount] pairs side by side. A part that is not zero never vanishes.
function bar(parts) {
  const whole = parts.reduce((sum, [, n]) => sum + n, 0);
  const widths = parts.map(([, n]) => (n > 0 ? Math.max(n / whole, 0.006) : 0));
  const scale = 100 / (widths.reduce((a, b) => a + b) || 1);
  let x = 0;
  return svg('svg.bar', { viewBox: '0 0 100 1', preserveAspectRatio: 'none', 'aria-hidden': true }, parts.map(([kind], i) => {
    x += widths[i] * scale;
    return svg(`rect.${kind}`, { x: x - widths[i] * scale, width: widths[i] * scale, height: 1 });
  }));
}

// shares is a bar with its legend, of [name, tone, amount].
function shares(parts) {
  const whole = parts.reduce((sum, [, , n]) => sum + n, 0);
  return [bar(parts.map(([, kind, n]) => [kind, n])), html('dl.legend', parts.map(([name, kind, n]) =>
    html(`div.${n ? '' : 'muted'}`, html('dt', html(`i.dot.${kind}`), name), html('dd', count(n)), html('dd.muted', percent(n, whole)))))];
}

function sparkline(values) {
  const most = Math.max(...values, 1e-9);
  const points = values.map((v, i) => `${(100 * i) / Math.max(values.length - 1, 1)},${29 - (24 * v) / most}`).join(' ');
  return svg('svg.spark', { viewBox: '0 0 100 30', preserveAspectRatio: 'none', 'aria-hidden': true },
    values.length > 1 && [svg('polygon', { points: `0,30 ${points} 100,30` }), svg('polyline', { points })]);
}

export function tiles(job, now, rates) {
  const tile = (name, value, under) => html('div.card.tile', html('h2', name), html('b', value), under);
  const flow = (name, values) => tile(name, perSecond(values.at(-1) ?? null), sparkline(values));
  const lags = job.Nodes.filter((n) => n.Source && !n.Source.Dimension && n.Source.Lag !== null).map((n) => n.Source.Lag);
  const last = job.Checkpoints?.[0];
  return html('div.tiles',
    flow('Read', rates('read')), flow('Emitted', rates('emitted')),
    tile('Lag', lags.length ? short(lags.reduce((a, b) => a + b)) : unknown, html('span.muted', 'offsets not yet read')),
    tile('Unpublished', bytes(job.Unpublished), html('span.muted', 'output in the outbox')),
    tile('Last checkpoint', last?.Completed ? `${duration(now - last.Completed)} ago` : unknown, html('span.muted', last && `took ${duration(last.Duration)}`)));
}

export function accounts(job) {
  const parts = [['Emitted', 'good', job.Emitted], ['Waiting', 'info', job.Waiting], ['Filtered', 'plain', job.Filtered],
    ['Unmatched', 'warn', job.Unmatched], ['Late', 'violet', job.Late], ['Skipped', 'teal', job.Skipped], ['Dead letters', 'bad', job.DeadLetters]];
  const rest = parts.reduce((left, [, , n]) => left - n, job.Read);
  if (rest > 0) parts.splice(1, 0, ['Grouped, or held in state', 'pale', rest]);
  return card('accounts', 'Where the facts went', `${count(job.Read)} read`, shares(parts));
}

// dimensionsOf returns the sources that lead to the second port of a node.
function dimensionsOf(nodes, join) {
  const leads = (node) => node.Parent >= 0 && (node.Parent === join ? node.Port === 1 : leads(nodes[node.Parent]));
  return nodes.filter((node) => node.Source && leads(node)).map((node) => node.Source);
}

function gate(join, sources) {
  const read = sources.reduce((sum, s) => sum + s.Position, 0);
  const lag = sources.reduce((sum, s) => sum + (s.Lag ?? 0), 0);
  const known = sources.every((s) => s.Lag !== null);
  const staleness = sources.map((s) => s.Staleness);
  const never = Math.min(...staleness) < 0;
  const closed = gateHolds(join) || never;
  const facts = [
    never ? 'Not yet current' : `Current as of ${duration(Math.max(...staleness))} ago`,
    join.Hold && `${count(join.Waiting - join.Parked)} facts wait for ${join.Hold === 'gate' ? 'it' : 'its watermark'}, the oldest for ${duration(join.Waited)}`,
    join.Parked > 0 && `${count(join.Parked)} wait for their key`,
  ];
  return html('div.gate',
    html('div.line', closed ? badge('gate closed', 'warn') : badge('gate open', 'good'),
      html('span', known ? `${read + lag ? percent(read, read + lag) : 'Nothing'} loaded` : 'End unknown'),
      html('span.muted', known && `offset ${count(read)} of ${count(read + lag)}`)),
    bar(known ? [[closed ? 'warn' : 'good', read], ['track', lag]] : [['track', 1]]),
    html('p.muted', facts.filter(Boolean).join(' · ')));
}

export const joins = (job) => job.Nodes.map(({ Join: join }, i) => join &&
  card('join', `Join with ${join.Dimension}`, `${count(join.Keys)} keys · ${bytes(join.Bytes)} · ${count(join.LateVersions)} late versions`,
    gate(join, dimensionsOf(job.Nodes, i)),
    shares([['Hit', 'good', join.Hits], ['Missed: no version', 'warn', join.Misses.no_version], ['Missed: ON condition', 'plain', join.Misses.condition],
      ['Missed: NULL key', 'violet', join.Misses.null_key], ['Missed: NULL time', 'teal', join.Misses.null_time]])));

export function sources(job) {
  const all = job.Nodes.map((node) => node.Source).filter(Boolean);
  const offset = (text) => (text ? count(BigInt(text)) : unknown);
  const rows = all.flatMap((s) => (s.Partitions ?? []).map((p) =>
    [s.Table, html('code', p.Name), badge(p.State), offset(p.Position), offset(p.End), p.End ? count(p.Lag) : unknown, p.Watermark || unknown]));
  const partitions = all.reduce((sum, s) => sum + s.Count, 0);
  return card('sources', 'Sources', partitions > rows.length && `${rows.length} of ${count(partitions)} partitions; asof.sources has all`,
    rows.length ? table(['Table', 'Partition', 'State', '>Position', '>End', '>Lag', '>Watermark (UTC)'], rows) : html('p.muted', 'No partition is being read.'));
}

export const checkpoints = (job) => card('checkpoints', 'Checkpoints', 'retained',
  job.Checkpoints ? table(['Id', 'Completed (UTC)', '>Took', '>Written', '>Size'], job.Checkpoints.map((c) =>
    [String(c.Number), c.Completed ? new Date(c.Completed).toISOString().slice(0, 19).replace('T', ' ') : unknown,
      duration(c.Duration), bytes(c.Written), bytes(c.Size)])) : html('p.muted', 'None is open.'));

export const letters = (job) => card('letters', 'Dead letters', job.Letters && `the latest ${job.Letters.length}; asof.dead_letters has all`,
  job.Letters?.map((l) => html('article',
    html('div.line', badge(`#${l.Number}`, 'bad'), html('b', l.Source), html('span.muted', l.Position)),
    html('p', l.Reason), l.Payload && html('pre', l.Payload))) ?? html('p.muted', job.LettersError || 'None is kept.'));
