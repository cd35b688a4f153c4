export const unknown = '–';

export const count = (n) => n.toLocaleString('en-US');

const compact = new Intl.NumberFormat('en-US', { notation: 'compact', maximumSignificantDigits: 3 });
export const short = (n) => (n === null ? unknown : compact.format(n < 100 ? Math.round(n * 10) / 10 : n));
export const perSecond = (n) => (n === null ? unknown : `${short(n)}/s`);

export function bytes(n) {
  const power = Math.min(4, Math.floor(Math.log2(Math.max(n, 1)) / 10));
  return `${(n / 1024 ** power).toFixed(power ? 1 : 0)} ${['B', 'KiB', 'MiB', 'GiB', 'TiB'][power]}`;
}

export function duration(ms) {
  if (ms < 1000) return `${Math.round(Math.max(ms, 0))} ms`;
  if (ms < 120e3) return `${(ms / 1e3).toFixed(ms < 10e3 ? 1 : 0)} s`;
  return ms < 7200e3 ? `${Math.round(ms / 60e3)} min` : `${Math.round(ms / 3600e3)} h`;
}

export function percent(part, whole) {
  const share = whole ? (100 * part) / whole : 0;
  return share > 0 && share < 0.1 ? '<0.1%' : `${Math.floor(share * 10) / 10}%`;
}

const tones = {
  running: 'good', 'caught up': 'good', finished: 'info', behind: 'info', starting: 'info',
  restarting: 'warn', uncommitted: 'warn', unknown: 'warn', failed: 'bad', stuck: 'bad',
};
export const tone = (state) => tones[state] ?? 'plain';

// Every fact stops at the gate for a round trip to the dimension's source. Only a longer stop is worth showing.
export const gateHolds = (join) => join.Hold === 'gate' && join.Waited >= 1000;
