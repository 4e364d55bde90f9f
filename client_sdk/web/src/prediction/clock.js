/** When one entity's next step is, in local time. */

import { OVERDUE_SECONDS, PACE_SLEW } from "../wire/messages.js";

/** It knows nothing of the server's time. The server says only "earlier" or "later". */
export class StepClock {
  due = -Infinity;
  /** The end of the last step that was sent. */
  busyUntil = -Infinity;
  /** Ticks by which it has yet to fall back, or to gain if that is below 0. */
  shift = 0;

  /** @param {number} period */
  constructor(period) {
    this.period = period;
  }

  /**
   * Give up the steps that the server has stopped waiting for, as after a hidden tab.
   * @param {number} now
   */
  skipIfLate(now) {
    const isLate = now - this.due > OVERDUE_SECONDS;
    if (isLate) this.due = now;
    return isLate;
  }

  /** Returns when the step was due. */
  advance() {
    const at = this.due;
    const slew = Math.max(-PACE_SLEW, Math.min(PACE_SLEW, this.shift));
    this.shift -= slew;
    this.due += this.period * (1 + slew);
    return at;
  }
}
