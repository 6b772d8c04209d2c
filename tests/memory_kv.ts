/** An ordered store with versions and atomic commits, for the stand-ins of Deno.Kv. Keys are strings. */
export class MemoryStore {
  #keys = [];
  #entries = new Map();
  #version = 0;

  get(key) {
    return this.#entries.get(key);
  }

  range(start, end, limit, reverse) {
    const keys = this.#keys.slice(this.#place(start), this.#place(end));
    return (reverse ? keys.reverse() : keys).slice(0, limit).map((key) => this.#entries.get(key));
  }

  /** `checks` are keys and versions, `writes` keys and entries or nothing. Gives the new version, or nothing. */
  commit(checks, writes) {
    if (checks.some(([key, version]) => (this.get(key)?.versionstamp ?? null) !== version)) return;
    const versionstamp = (++this.#version).toString(16).padStart(20, "0");
    for (const [key, entry] of writes) {
      this.#keys.splice(this.#place(key), +this.#entries.has(key), ...entry ? [key] : []);
      entry ? this.#entries.set(key, { ...entry, versionstamp }) : this.#entries.delete(key);
    }
    return versionstamp;
  }

  #place(key) {
    let [low, high] = [0, this.#keys.length];
    while (low < high) this.#keys[(low + high) >> 1] < key ? low = ((low + high) >> 1) + 1 : high = (low + high) >> 1;
    return low;
  }
}
