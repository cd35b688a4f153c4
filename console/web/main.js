import { html, show } from './dom.js';
import { perSecond, tone } from './format.js';
import { graph } from './graph.js';
import { History, key } from './history.js';
import { accounts, badge, card, checkpoints, joins, letters, sources, tiles } from './panels.js';

const every = 1000;
const history = new History();
const byId = (id) => document.getElementById(id);
const wanted = () => new URLSearchParams(location.hash.slice(1)).get('job') ?? '';

function record({ Now, Jobs, Job }) {
  // Restoring a checkpoint makes the counts leap, which is no rate.
  const counting = (job) => job && job.State !== 'starting';
  history.record(Now, [
    ...Jobs.filter(counting).flatMap((job) => [[key(job.Name, 'read'), job.Read], [key(job.Name, 'emitted'), job.Emitted]]),
    ...(counting(Job) ? Job.Nodes : []).flatMap((node, i) => [[key(Job.Name, i, 'rows'), node.Rows], [key(Job.Name, i, 'busy'), node.Busy]]),
  ]);
}

const jobList = ({ Jobs, Job }) => Jobs.map((job) =>
  html('a', { href: `#${new URLSearchParams({ job: job.Name })}`, title: job.Name, 'aria-current': job.Name === Job?.Name },
    html(`i.dot.${tone(job.State)}`), html('span.name', job.Name),
    html('span.muted', job.State === 'running' ? perSecond(history.rate(key(job.Name, 'emitted'))) : job.State)));

function jobPage({ Now, Jobs, Job: job }) {
  if (!job) {
    return html('div.empty', Jobs.length || wanted() ? html('h1', `There is no job named ${wanted()}`) :
      [html('h1', 'No jobs yet'), html('p.muted', 'INSERT INTO a table with a connector, or CREATE MATERIALIZED VIEW, starts one.')]);
  }
  const failing = job.Unreachable || job.State === 'failed' || job.State === 'restarting';
  return [
    html('header.title', html('h1', job.Name), badge(job.State)),
    html(`div.notice.waiting.${failing || job.Unanswered ? 'warn' : 'info'}`, html('b', 'Waiting for:'), html('span', job.WaitingFor || 'nothing')),
    html('div', job.LastError && html(`div.notice.error.${failing ? 'bad' : 'plain'}`, html('b', 'Last error:'), html('span', job.LastError))),
    tiles(job, Now, (name) => history.rates(key(job.Name, name))),
    card('plan', 'Plan', 'rows per second on each edge', graph(job, (...parts) => history.rate(key(job.Name, ...parts)))),
    html('div.pair', joins(job), accounts(job)),
    sources(job),
    html('div.pair', checkpoints(job), letters(job)),
  ];
}

async function load(signal) {
  // A page that was opened with a password in its address cannot fetch relative to that.
  const url = new URL(`api/jobs?${new URLSearchParams({ job: wanted() })}`, location.origin + location.pathname);
  const response = await fetch(url, { signal: AbortSignal.any([signal, AbortSignal.timeout(15000)]) });
  if (!response.ok) throw new Error(await response.text());
  return response.json();
}

let timer;
let request;

async function refresh() {
  clearTimeout(timer);
  request?.abort();
  if (document.hidden) return;
  const { signal } = (request = new AbortController());
  const answer = await load(signal).catch((error) => error);
  if (signal.aborted) return;
  timer = setTimeout(refresh, every);
  const lost = answer instanceof Error;
  document.body.classList.toggle('stale', lost);
  show(byId('link'), lost ? html('span.badge.bad', { title: answer.message }, 'no answer') : badge('live', 'good'));
  if (lost) return;
  record(answer);
  document.title = answer.Job ? `${answer.Job.Name} · asof` : 'asof';
  show(byId('jobs'), jobList(answer));
  show(byId('job'), jobPage(answer));
}

addEventListener('hashchange', refresh);
document.addEventListener('visibilitychange', refresh);
refresh();
