/** The errors of the SDK, and their stable codes. */

/** Why a call failed. */
export const ErrorCode = Object.freeze({
  REFUSED: "refused",
  INTERNAL: "internal",
  FORBIDDEN: "forbidden",
  NO_TARGET: "no_target",
  WRONG_TARGET: "wrong_target",
  UNKNOWN_CLASS: "unknown_class",
  UNKNOWN_FUNCTION: "unknown_function",
  UNKNOWN_PARAMETER: "unknown_parameter",
  MISSING_PARAMETER: "missing_parameter",
  INVALID_PARAMETER: "invalid_parameter",
  INVALID_RESULT: "invalid_result",
  MALFORMED: "malformed",
  NOT_PROVIDED: "not_provided",
  SUPERSEDED: "superseded",
  CANCELLED: "cancelled",
  OVER_LIMIT: "over_limit",
  UNAVAILABLE: "unavailable",
  TIMEOUT: "timeout",
  DISCONNECTED: "disconnected",
  OUTCOME_UNKNOWN: "outcome_unknown",
});

/** Why a connection ended. */
export const CloseCode = Object.freeze({
  LEFT: "left",
  LOST: "lost",
  VERSION_MISMATCH: "version_mismatch",
  MALFORMED: "malformed",
  UNKNOWN_WORLD: "unknown_world",
  INVALID_OPTIONS: "invalid_options",
  REFUSED: "refused",
  LOCKED: "locked",
  FULL: "full",
  JOIN_FAILED: "join_failed",
  REPLACED: "replaced",
  KICKED: "kicked",
  OVER_LIMIT: "over_limit",
  WORLD_CLOSED: "world_closed",
  MOVED: "moved",
  UNAVAILABLE: "unavailable",
  SHUTDOWN: "shutdown",
});

/** A call was refused. Throw it in a provided function to tell the server why. */
export class RpcError extends Error {
  name = "RpcError";

  /**
   * @param {string} message
   * @param {string} [code]
   */
  constructor(message, code = ErrorCode.REFUSED) {
    super(message);
    this.code = code;
  }
}

/** A FunctionHandler is malformed, or does not fit its target. */
export class HandlerError extends Error {
  name = "HandlerError";

  /**
   * @param {string} code
   * @param {string} title The class and function.
   * @param {string} problem
   * @param {string | null} [parameter]
   */
  constructor(code, title, problem, parameter = null) {
    super(`${title}: ${problem}`);
    this.code = code;
    this.parameter = parameter;
  }
}

/** A value cannot be sent, or cannot be held exactly by its declared type. */
export class BadValue extends TypeError {
  name = "BadValue";
}

/** The connection could not be made, or has ended for good. `code` is a CloseCode. */
export class ConnectionClosed extends Error {
  name = "ConnectionClosed";

  /**
   * @param {string} code
   * @param {string} reason
   */
  constructor(code, reason) {
    super(reason ? `${code}: ${reason}` : code);
    this.code = code;
    this.reason = reason;
  }
}

/** @param {unknown} error Whatever was thrown. */
export function messageOf(error) {
  return error instanceof Error ? error.message : String(error);
}
