const kept = 90;
const smoothed = 4;

// History turns the readings of counters into rates. A counter that falls has started again.
export class History {
  #series = new Map();

  // record takes the counters that exist now, by key, and forgets all others.
  record(now, counters) {
    this.#series = new Map(counters.map(([key, value]) => {
      const before = this.#series.get(key) ?? [];
      const continues = before.length && before.at(-1).value <= value && before.at(-1).now < now;
      return [key, [...(continues ? before.slice(-kept) : []), { now, value }]];
    }));
  }

  // rates returns the rise per second at each reading but the first.
  rates(key) {
    const readings = this.#series.get(key) ?? [];
    return readings.slice(1).map((to, i) => {
      const from = readings[Math.max(0, i + 1 - smoothed)];
      return (1000 * (to.value - from.value)) / (to.now - from.now);
    });
  }

  rate(key) {
    return this.rates(key).at(-1) ?? null;
  }
}

export const key = (...parts) => JSON.stringify(parts);
