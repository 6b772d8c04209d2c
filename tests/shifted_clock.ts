/** For `deno run --preload`: moves the clock of a process by the milliseconds in `SHIFT_MS`. */
import { shiftedClock } from "./clock.ts";

shiftedClock().shiftMs = Number(Deno.env.get("SHIFT_MS"));
