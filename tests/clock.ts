/** Moves `Date` by `clock.shiftMs` until it is disposed of. */
export function shiftedClock() {
  const Real = Date;
  const clock = { shiftMs: 0, [Symbol.dispose]: () => globalThis.Date = Real };
  const now = () => Real.now() + clock.shiftMs;
  globalThis.Date = new Proxy(Real, {
    construct: (_, args) => args.length ? new Real(...args) : new Real(now()),
    get: (_, name) => name === "now" ? now : Real[name],
  });
  return clock;
}
