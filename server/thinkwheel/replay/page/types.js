// What the server sends, as visit.py writes it. A position is in seconds of playing time.

/**
 * @typedef {object} Player
 * @property {number} id
 * @property {string} identity
 * @property {string} name
 * @property {boolean} isBot
 * @property {number[]} joins Positions.
 * @property {number[]} leaves
 *
 * @typedef {object} Restart
 * @property {number} position
 * @property {"restart" | "crash"} kind
 * @property {number} tick That the world went on from.
 * @property {number} undone_from
 *
 * @typedef {object} Outline
 * @property {string} token Ties the SDK's socket to these controls.
 * @property {string} world
 * @property {string} name
 * @property {number} length
 * @property {number} shareRead Until it is 1, the outline is of that much, and grows.
 * @property {boolean} hasStart
 * @property {boolean} hasLooks
 * @property {string} assetsProblem
 * @property {Player[]} players
 * @property {Restart[]} restarts
 * @property {Record<"joins" | "leaves" | "calls" | "refusals" | "cuts", number[]>} marks In bins.
 *
 * @typedef {object} Input
 * @property {number} position
 * @property {number} time
 * @property {string} kind
 * @property {number} player
 * @property {string} identity
 * @property {boolean} isSpectator
 * @property {string} target
 * @property {string} name
 * @property {string} arguments
 * @property {string} outcome
 * @property {string} message
 * @property {number} refusals
 *
 * @typedef {object} Status
 * @property {number} position
 * @property {string} moment
 * @property {boolean} isWaiting For the recording to be read up to that moment.
 * @property {boolean} isOutdated At the end, if the files have changed since they were opened.
 * @property {number} tick
 * @property {number} time In seconds since 1970 or, in a Simulation, since its start.
 * @property {boolean} isPlaying
 * @property {number} speed
 * @property {number | null} eyes
 * @property {"here" | "dropped" | "absent"} presence
 * @property {string} tempo The recorded world's own pause or speed, as in "was paused".
 * @property {string} problem
 * @property {string[]} damage
 * @property {{text: string, options: string[]} | null} question That these eyes have open.
 * @property {Input[]} inputs
 * @property {number} inputsPast How many have come by now.
 * @property {number} rowsPast How many of those are among `inputs`.
 */

export {};
