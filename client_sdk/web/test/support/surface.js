/**
 * Prints the package's public names as JSON, read from the declarations that `npm pack` ships.
 *
 * A key is a path, such as `Client.call` or, for an option, `Client.call(timeout)`. Its value is
 * null, or for a function the parameters, where `?` marks an optional one.
 */

import { execFileSync } from "node:child_process";
import { mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { fileURLToPath } from "node:url";
import { API, SignatureKind, SymbolFlags } from "typescript/sync";

const PACKAGE = fileURLToPath(new URL("../..", import.meta.url));
const ENTRIES = { thinkwheel: "index.d.ts", "thinkwheel/browser": "browser.d.ts" };
const OPAQUE = ["ui.item", "ui.this"];

class Surface {
  names = {};

  constructor(checker, folder) {
    this.checker = checker;
    this.folder = folder;
  }

  addExports(prefix, module) {
    const { checker } = this;
    for (const alias of checker.getExportsOfModule(module)) {
      const symbol = alias.flags & SymbolFlags.Alias ? checker.getAliasedSymbol(alias) : alias;
      const path = prefix + alias.name;
      this.names[path] = null;
      if (symbol.flags & SymbolFlags.ValueModule) {
        this.addExports(`${path}.`, symbol);
        continue;
      }
      if (symbol.flags & SymbolFlags.Type) {
        const type = checker.getDeclaredTypeOfSymbol(symbol);
        if (!type.isUnionType()) this.addMembers(path, type);
      }
      if (symbol.flags & SymbolFlags.Value) {
        const type = checker.getTypeOfSymbol(symbol);
        this.addSignature(path, type);
        if (!OPAQUE.includes(path)) this.addMembers(path, type);
      }
    }
  }

  addMembers(path, type) {
    for (const member of this.ownProperties(type)) {
      this.names[`${path}.${member.name}`] = null;
      this.addSignature(`${path}.${member.name}`, this.checker.getTypeOfSymbol(member));
    }
  }

  /** A class whose constructor is internal has a signature with no declaration. */
  addSignature(path, type) {
    const { checker } = this;
    const [signature] = [SignatureKind.Call, SignatureKind.Construct]
      .flatMap((kind) => checker.getSignaturesOfType(type, kind))
      .filter((each) => this.isOurs(each.declaration));
    if (!signature) return;
    this.names[path] = signature.getParameters().map((parameter) => {
      const { dotDotDotToken, questionToken } = parameter.valueDeclaration.resolve();
      for (const option of this.optionsOf(checker.getTypeOfSymbol(parameter))) {
        this.names[`${path}(${option.name})`] = null;
      }
      const name = parameter.name.replace(/^__\d+$/, "options").replace(/^_/, "");
      return dotDotDotToken ? `...${name}` : questionToken ? `${name}?` : name;
    });
  }

  /** An object whose properties are all optional. It may be the last of a rest parameter. */
  optionsOf(type) {
    if (type.isUnionType()) return type.getTypes().flatMap((each) => this.optionsOf(each));
    if (this.checker.isTupleType(type)) {
      return this.optionsOf(this.checker.getTypeArguments(type).at(-1));
    }
    const properties = this.ownProperties(type);
    return properties.every(({ flags }) => flags & SymbolFlags.Optional) ? properties : [];
  }

  /** Without those that come from Array, Error and the like. */
  ownProperties(type) {
    return this.checker
      .getPropertiesOfType(type)
      .filter(({ name, declarations }) => !name.includes("#") && this.isOurs(declarations[0]))
      .map((symbol) => (symbol.name.startsWith("__@iterator") ? iterator(symbol) : symbol));
  }

  isOurs(declaration) {
    return declaration?.path.toLowerCase().startsWith(this.folder.toLowerCase());
  }
}

const iterator = (symbol) => Object.create(symbol, { name: { value: "iterator" } });

const folder = mkdtempSync(join(tmpdir(), "thinkwheel-types-"));
const api = new API({ cwd: folder });
try {
  const tsc = join(PACKAGE, "node_modules/typescript/bin/tsc");
  const emit = ["--noEmit", "false", "--declaration", "--emitDeclarationOnly", "--outDir", folder];
  execFileSync(process.execPath, [tsc, ...emit], { cwd: PACKAGE });
  const config = join(folder, "tsconfig.json");
  writeFileSync(config, JSON.stringify({ compilerOptions: { strict: true, module: "preserve" } }));
  const [{ program, checker }] = api.createSnapshot({ openProjects: [config] }).getProjects();
  const problems = program.getSemanticDiagnostics();
  if (problems.length) throw new Error(`the declarations are broken: ${JSON.stringify(problems)}`);
  const entries = Object.entries(ENTRIES).map(([entry, file]) => {
    const surface = new Surface(checker, folder);
    surface.addExports("", checker.getSymbolAtLocation(program.getSourceFile(join(folder, file))));
    return [entry, surface.names];
  });
  console.log(JSON.stringify(Object.fromEntries(entries)));
} finally {
  api.close();
  rmSync(folder, { recursive: true });
}
