/**
 * Code that is fetched only for a game that uses it. The line holds back the first message that
 * needs a part until that has loaded, so nothing else has to wait for one.
 * @template Module
 */
export class Part {
  #name;
  #fetch;
  /** @type {Module | null} */
  #module = null;

  /**
   * @param {string} name
   * @param {() => Promise<Module>} fetch An `import()` of a literal path, which a bundler can follow.
   */
  constructor(name, fetch) {
    this.#name = name;
    this.#fetch = fetch;
  }

  get isLoaded() {
    return this.#module !== null;
  }

  get module() {
    if (!this.#module) throw new Error(`the code for ${this.#name} has not been loaded`);
    return this.#module;
  }

  async load() {
    try {
      this.#module = await this.#fetch();
    } catch (cause) {
      // A browser remembers that an import failed, so trying again would not help.
      throw new Error(`the code for ${this.#name} did not load; reload the page`, { cause });
    }
  }

  /** @param {Module} module From code that has imported it outright, as it cannot wait. */
  provide(module) {
    this.#module = module;
  }
}
