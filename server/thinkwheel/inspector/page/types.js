// What the server sends. messages.py has what the page asks.

/**
 * @typedef {object} Shown A value, already spelled out.
 * @property {string} kind
 * @property {string} text
 * @property {number} [size] How many items it holds. `items` may have fewer.
 * @property {[string, Shown][]} [items]
 * @property {number} [id] Of an entity.
 * @property {boolean} [alive]
 * @property {string} [json] Of a handler.
 * @property {"one" | "more" | "keyed"} [takes] It has room for a handler.
 * @property {number[] | null} [path] Where in its field it is, if a handler can be put there.
 */

/** @typedef {{id: number, kind: string, summary: [string, string][]}} Row */
/** @typedef {{rows: Row[], total: number, seconds: number}} Found */
/** @typedef {{name: string, value: Shown, type?: string, visibility?: string}} Field */
/** @typedef {{name: string, runs: string, due: number}} Think `due` is a tick, or 0. */
/** @typedef {{id: number, kinds: string[], fields: Field[], builtIn: Field[], thinks: Think[]}} Entity */
/** @typedef {{roundTrip: number | null, inputs: {buffer: number, corrections: number} | null}} Link */
/** @typedef {{id: number, identity: string, connected: boolean, isBot: boolean, link: Link | null}} Player */
/** @typedef {{mean: number, longest: number, sent: number, received: number}} Point */
/** @typedef {{name: string, share: number, perSecond: number, longest: number, slowest: Shown}} Rank */
/** @typedef {{points: Point[], thinks: Rank[], calls: Rank[], sampled: number}} Costs */

/**
 * @typedef {object} WorldRow
 * @property {string} uid
 * @property {string} kind
 * @property {string} name
 * @property {number} id
 * @property {number} entities
 * @property {number} players
 * @property {number} spectators
 * @property {boolean} paused
 */

/**
 * @typedef {object} WorldView
 * @property {number} tick
 * @property {number} tickRate
 * @property {string} tempo Empty, unless the game has paused it or changed its speed.
 * @property {number} classCount
 * @property {Player[]} players
 * @property {Player[]} spectators Their ids are all 0.
 * @property {Row[]} rows
 * @property {Entity | null} entity
 * @property {Costs} costs
 */

/** @typedef {{worlds: WorldRow[], world: WorldView | null, otherWorkers: number}} Live */

/**
 * @typedef {object} Type Only the properties that suit its kind are there.
 * @property {string} kind
 * @property {string} label
 * @property {string} low
 * @property {string} high
 * @property {string} step
 * @property {number | null} ge
 * @property {number | null} gt
 * @property {number | null} le
 * @property {number | null} lt
 * @property {number | null} grain
 * @property {number} minLength
 * @property {number | null} maxLength
 * @property {[string, string][]} options Names, and values as JSON.
 * @property {Member[]} members
 * @property {Type[]} parts
 */

/** @typedef {{name: string, type: Type, required: boolean, default?: string, defaultText?: string}} Member */

/**
 * @typedef {object} Method
 * @property {string} name
 * @property {string} doc
 * @property {string[]} tags
 * @property {boolean} listed False for hooks and plumbing, which only a pasted handler can name.
 * @property {Member[]} parameters
 * @property {string} result
 * @property {string} [problem] Why no handler can call it.
 */

/** @typedef {{name: string, listed: boolean, runsOnClient: boolean, functions: Method[]}} Class */
/** @typedef {{json?: string, name?: string | null, problem?: string, parameter?: string | null}} Checked */
/** @typedef {{name: string, json: string, problems: string[]}} Entry Of a handler file. */

/**
 * @typedef {object} Outcome
 * @property {number} seconds
 * @property {number} tick
 * @property {Shown} [value]
 * @property {string} [type]
 * @property {string} [warning]
 * @property {string} [error]
 * @property {string} [traceback]
 */

/** @typedef {(op: string, fields?: object) => Promise<any>} Ask A request about the shown world. */

export {};
